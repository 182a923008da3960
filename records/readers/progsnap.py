"""A ProgSnap2 data set, in a folder or a zip: its submissions with their code, and its prompts."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile

from ..cell_text import guard
from ..errors import InputError
from ..progress import progress
from ..read_summary import Note
from ..text import as_input_errors, as_text_file, detect_encoding
from . import progsnap_events
from .arrow import to_arrow
from .file_tree import Bundle, Folder, Zip, is_plain
from .files import text_table
from .headers import EXERCISES, key
from .options import ReadOptions
from .table import Table

_MAIN = "MainTable.csv"
_CODE_TABLES = (
    "CodeStates/CodeStates.csv",
    "CodeStates/CodeState.csv",
    "LinkTables/CodeStates.csv",
    "CodeStates.csv",
    "CodeState.csv",
)
_PROMPTS = f"{EXERCISES['text']} description instructions statement"


def is_progsnap(path: Path) -> bool:
    """Whether this is a data set's folder, its zip, or its main table."""
    with suppress(OSError, BadZipFile):
        if path.suffix.lower() == ".zip" and path.is_file():
            with ZipFile(path) as packed:
                return bool(_mains(packed))
        if main := _main(path):
            with main.open("rb") as file:
                return b"eventtype" in file.read(4096).replace(b"\0", b"").lower()
    return False


def read_progsnap(path: Path, options: ReadOptions) -> list[Table]:
    """The table of submissions, followed by any of exercises."""
    with _opened(path) as bundle:
        data = _DataSet(bundle, options)
        return [data.submissions(), *data.exercises()]


def _main(path: Path) -> Path | None:
    places = [path] if path.name == _MAIN else [path / _MAIN, path / "Data" / _MAIN]
    return next(filter(Path.is_file, places), None)


def _mains(packed: ZipFile) -> list[str]:
    return [n for n in packed.namelist() if is_plain(n) and PurePosixPath(n).name == _MAIN]


@contextmanager
def _opened(path: Path) -> Iterator[Bundle]:
    if main := _main(path):
        yield Folder(main.parent)
        return
    with as_input_errors(path):
        packed = ZipFile(path)
    with packed:
        first, *others = _mains(packed)
        if others:
            raise InputError(f"{path}: it holds both {first} and {others[0]}. Unpack it first.")
        yield Zip(path, packed, first.rpartition("/")[0])


class _DataSet:
    def __init__(self, bundle: Bundle, options: ReadOptions) -> None:
        self.bundle, self.options, self.metadata = bundle, options, dict[str, str]()
        if name := bundle.find("DatasetMetadata.csv", "Metadata.csv"):
            self.metadata = {k: v[-1].strip() for k, v in self._cells(name, "Property", "Value")}

    def submissions(self) -> Table:
        code = self._code_states()
        table = self._table(_MAIN, "SubjectID", "EventType")
        for header in ("SubjectID", "EventType"):
            if not table.has(key(header)):
                raise table.missing(header)
        table = progsnap_events.submissions(table)
        if not self._is_ordered() and not table.has(progsnap_events.ROLES["time"]):
            table = table.select([column for column in table.columns if column.key != "order"])
        if table.has("code") or not (states := table.find("codestateid")):
            return table
        programs = {state: code(state) for state in progress(states.distinct[1], "Reading code")}
        lost = states.where(lambda state: programs[state] is None)
        table.note(lost, "took the program for empty where CodeStates lacks it")
        if lost.all():
            return table
        cells = states.map(lambda state: guard(programs[state] or ""))  # as a CSV's cells are
        return table.added("Code", to_arrow(cells.tolist()))

    def exercises(self) -> list[Table]:
        """From each link table that describes problems."""
        tables = []
        for name in self.bundle.names("LinkTables"):
            if key(PurePosixPath(name).stem) in ("problem", "problems", "problemid"):
                tables += self._prompts(self._table(name))
        return tables

    def _prompts(self, table: Table) -> list[Table]:
        roles = {"id": "problemid", "title": "title name", "text": _PROMPTS, "url": "url"}
        roles["concepts"] = EXERCISES["concepts"]
        found = table.cast({role: _with_custom(keys) for role, keys in roles.items()})
        if "id" not in found or len(found) == 1:
            return []
        blank = [""] * len(table)
        titles, texts, urls = (
            found[role].texts() if role in found else blank for role in ("title", "text", "url")
        )
        prompts = [
            f"{title}\n\n{text or self._resource(url, table)}".strip()
            for title, text, url in zip(titles, texts, urls, strict=True)
        ]
        described = table.select([found["id"]]).added("text", to_arrow(prompts))
        tags = found.get("concepts")
        return [described.added("concepts", tags.data) if tags else described]

    def _resource(self, url: str, table: Table) -> str:
        """A file of the data set's own. Nothing is fetched."""
        if not url.startswith("file:"):
            return ""
        if name := self.bundle.find(url.removeprefix("file:")):
            return self._text(name) or ""
        table.notes.append(Note(table.source, f"set aside {url[:80]!r}, no file of the data set"))
        return ""

    def _is_ordered(self) -> bool:
        """Whether Order may be compared across one student's problems."""
        scope = self.metadata.get("EventOrderScope", "Global")
        within = set(self.metadata.get("EventOrderScopeColumns", "").replace(" ", "").split(";"))
        return scope == "Global" or (scope == "Restricted" and within <= {"SubjectID"})

    def _code_states(self) -> Callable[[str], str | None]:
        form = self.metadata.get("CodeStateRepresentation") or "Table"
        if form not in ("Table", "Directory"):
            raise InputError(
                f"{self.bundle.root}: its code states are in the {form} form, which whykt can't "
                "read. Export them in the Table or the Directory form."
            )
        if form == "Directory" or not (name := self.bundle.find(*_CODE_TABLES)):
            return self._files
        sections = self._cells(name, "CodeStateID", "Code")  # a state has a row for each file
        return {state: "\n".join(dict.fromkeys(texts)) for state, texts in sections}.get

    def _files(self, state: str) -> str | None:
        """A code state's text files, end to end in the order of their names."""
        names = self.bundle.names(f"CodeStates/{state}", deep=True)
        texts = [text for text in map(self._text, names) if text is not None]
        return "\n".join(texts) if texts else None

    def _text(self, name: str) -> str | None:
        content = self.bundle.read(name)
        if b"\0" in content:
            return None
        encoding = self.options.encoding or detect_encoding(content, ("utf-8", "cp1252"))
        return content.decode(encoding, "replace")

    def _cells(self, name: str, left: str, right: str) -> Iterable[tuple[str, list[str]]]:
        """Each text of one column, with the other's cells beside it exactly as written."""
        table = self._table(name, left, right)
        keys, values = table.find(f"{key(left)} id"), table.find(key(right))
        if not (keys and values):
            raise table.missing(right if keys else left)
        texts, found = values.verbatim(), defaultdict(list)
        for each, code in zip(keys.texts(), values.distinct[0].tolist(), strict=True):
            found[each].append(texts[code])
        return found.items()

    def _table(self, name: str, *headers: str) -> Table:
        file = as_text_file(self.bundle.root / name, self.bundle.read(name), self.options.encoding)
        return text_table(file, self.options, headers)


def _with_custom(keys: str) -> str:
    """These keys, and the same with the X- that marks a data set's own columns."""
    return " ".join(f"{name} x{name}" for name in keys.split())
