"""A ProgSnap2 data set, in a folder or a zip: its submissions with their code, and its prompts."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile

from ...utils.errors import InputError
from ...utils.progress import progress
from ..cell_text import escape_formula
from ..read_summary import ReadNote
from ..text import as_input_errors, as_text_file, detect_encoding
from . import progsnap_events
from .arrow import to_arrow
from .file_tree import FileTree, FolderTree, ZipTree, is_safe_path
from .files import text_table
from .headers import EXERCISES, header_key
from .options import ReadOptions
from .table import InputTable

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
                return bool(_main_tables(packed))
        if main := _main_table(path):
            with main.open("rb") as file:
                return b"eventtype" in file.read(4096).replace(b"\0", b"").lower()
    return False


def read_progsnap(path: Path, options: ReadOptions) -> list[InputTable]:
    """The table of submissions, followed by any of exercises."""
    with _opened(path) as tree:
        data = _ProgSnapReader(tree, options)
        return [data.submissions(), *data.exercises()]


def _main_table(path: Path) -> Path | None:
    places = [path] if path.name == _MAIN else [path / _MAIN, path / "Data" / _MAIN]
    return next(filter(Path.is_file, places), None)


def _main_tables(packed: ZipFile) -> list[str]:
    return [n for n in packed.namelist() if is_safe_path(n) and PurePosixPath(n).name == _MAIN]


@contextmanager
def _opened(path: Path) -> Iterator[FileTree]:
    if main := _main_table(path):
        yield FolderTree(main.parent)
        return
    with as_input_errors(path):
        packed = ZipFile(path)
    with packed:
        first, *others = _main_tables(packed)
        if others:
            raise InputError(f"{path}: it holds both {first} and {others[0]}. Unpack it first.")
        yield ZipTree(path, packed, first.rpartition("/")[0])


class _ProgSnapReader:
    def __init__(self, tree: FileTree, options: ReadOptions) -> None:
        self.tree, self.options, self.metadata = tree, options, dict[str, str]()
        if name := tree.find("DatasetMetadata.csv", "Metadata.csv"):
            self.metadata = {k: v[-1].strip() for k, v in self._cells(name, "Property", "Value")}

    def submissions(self) -> InputTable:
        code = self._code_states()
        table = self._table(_MAIN, "SubjectID", "EventType")
        for header in ("SubjectID", "EventType"):
            if not table.has(header_key(header)):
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
        cells = states.map(
            lambda state: escape_formula(programs[state] or "")
        )  # as a CSV's cells are
        return table.added("Code", to_arrow(cells.tolist()))

    def exercises(self) -> list[InputTable]:
        """From each link table that describes problems."""
        tables = []
        for name in self.tree.names("LinkTables"):
            if header_key(PurePosixPath(name).stem) in ("problem", "problems", "problemid"):
                tables += self._prompts(self._table(name))
        return tables

    def _prompts(self, table: InputTable) -> list[InputTable]:
        roles = {"id": "problemid", "title": "title name", "text": _PROMPTS, "url": "url"}
        roles["concepts"] = EXERCISES["concepts"]
        found = table.find_columns({role: _with_custom(keys) for role, keys in roles.items()})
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

    def _resource(self, url: str, table: InputTable) -> str:
        """A file of the data set's own. Nothing is fetched."""
        if not url.startswith("file:"):
            return ""
        if name := self.tree.find(url.removeprefix("file:")):
            return self._text(name) or ""
        table.notes.append(
            ReadNote(table.source, f"set aside {url[:80]!r}, no file of the data set")
        )
        return ""

    def _is_ordered(self) -> bool:
        """Whether Order may be compared across one student's problems."""
        scope = self.metadata.get("EventOrderScope", "Global")
        within = set(self.metadata.get("EventOrderScopeColumns", "").replace(" ", "").split(";"))
        return scope == "Global" or (scope == "Restricted" and within <= {"SubjectID"})

    def _code_states(self) -> Callable[[str], str | None]:
        form = self.metadata.get("CodeStateRepresentation") or "InputTable"
        if form not in ("InputTable", "Directory"):
            raise InputError(
                f"{self.tree.root}: its code states are in the {form} form, which whykt can't "
                "read. Export them in the Table or the Directory form."
            )
        if form == "Directory" or not (name := self.tree.find(*_CODE_TABLES)):
            return self._files
        sections = self._cells(name, "CodeStateID", "Code")  # a state has a row for each file
        return {state: "\n".join(dict.fromkeys(texts)) for state, texts in sections}.get

    def _files(self, state: str) -> str | None:
        """A code state's text files, end to end in the order of their names."""
        names = self.tree.names(f"CodeStates/{state}", deep=True)
        texts = [text for text in map(self._text, names) if text is not None]
        return "\n".join(texts) if texts else None

    def _text(self, name: str) -> str | None:
        content = self.tree.read(name)
        if b"\0" in content:
            return None
        encoding = self.options.encoding or detect_encoding(content, ("utf-8", "cp1252"))
        return content.decode(encoding, "replace")

    def _cells(self, name: str, left: str, right: str) -> Iterable[tuple[str, list[str]]]:
        """Each text of one column, with the other's cells beside it exactly as written."""
        table = self._table(name, left, right)
        keys, values = table.find(f"{header_key(left)} id"), table.find(header_key(right))
        if not (keys and values):
            raise table.missing(right if keys else left)
        texts, found = values.verbatim(), defaultdict(list)
        for each, code in zip(keys.texts(), values.distinct[0].tolist(), strict=True):
            found[each].append(texts[code])
        return found.items()

    def _table(self, name: str, *headers: str) -> InputTable:
        file = as_text_file(self.tree.root / name, self.tree.read(name), self.options.encoding)
        return text_table(file, self.options, headers)


def _with_custom(keys: str) -> str:
    """These keys, and the same with the X- that marks a data set's own columns."""
    return " ".join(f"{name} x{name}" for name in keys.split())
