"""The functions behind `whykt report`, and the report of `whykt demo`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ...graph.estimate import Approval
from ...graph.pipeline import Pipeline
from ...graph.settings import Settings
from ...records import InputError, Log, LogSource, Source, read_log
from ...records.demo import demo_class
from ...records.errors import unknown
from ...records.export import Destination, write_csv
from ...records.output import check_writable
from ...records.progress import progress
from ..advice import held_out
from ..classwork import classwork, is_one_test
from ..mastery import ClassFilter
from ..review import review
from ..trust import trust
from .document import Document
from .handouts import EVERYONE, write_handouts
from .names import by_name, hidden
from .outlook import outlooks, wordless
from .pages import write_html
from .sheet import names_like, write_sheet

_SETTINGS = (
    "model",
    "seed",
    "select",
    "embedder",
    "chroma",
    "mode",
    "llm",
    "llm_options",
    "prompts",
    "language",
)
_DEMO_TITLE = "Demo class (simulated)"


def class_report(
    log: LogSource,
    out: Destination,
    exercises: Source | None = None,
    *,
    title: str | None = None,
    handouts: Destination | None = None,
    hide_names: bool = False,
    approve: Approval | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Write the report to `out`, and return its findings and the paths written, in JSON's types.

    `handouts` is a folder for a page per student. `settings` are those of `Settings` that leave
    each student's whole history in use.
    """
    chosen, out, read = _settings(settings), Path(out), read_log(log, exercises)
    key_path = _free(_beside(out, "key"), "shown_as,id,name") if hide_names else None
    _check_outputs(out, key_path, handouts)
    shown, key = hidden(read) if hide_names else (read, None)
    work = by_name(classwork(shown))
    pipeline, tracker = Pipeline(chosen, work.bank), ClassFilter().fit(work)
    scored = trust(wordless(read), model=chosen.model, seed=chosen.seed)
    state = tracker.state(work)
    found = review(work, state)
    doubted = [each.exercise for each in found.exercises if each.wrong_key]
    ids = dict(zip(shown.students, read.students, strict=True))  # folds go by the real ids
    fitting = {"model": chosen.model, "seed": chosen.seed, "embedder": chosen.embedder}
    fits = held_out(wordless(classwork(read)), (ids[each] for each in work.students), **fitting)
    models = list(progress(fits, "Fitting", len(work.students)))
    ahead, stopped = outlooks(work, pipeline, tracker, models, doubted, approve)
    document = Document(work, state, tracker.track(work), found, ahead)
    sheet = write_sheet(read.bank, _beside(out, "questions"))
    about = {
        "title": title or ("Class report" if hide_names else _title(read)),
        "llm": pipeline.chat.name if pipeline.chat else None,
        "llm_failures": sum(bool(each.failures) for each in ahead),
        "stopped": stopped,
        "untagged": sum(not each.concepts for each in read.bank),
        "one_test": is_one_test(read),
    }
    html = document.html(scored, **about, sheet=sheet and sheet.name, hidden=hide_names)
    if key is not None and key_path:
        write_csv(key, key_path)
    write_html(html, out)
    if handouts is not None:
        write_handouts(Path(handouts), document.handouts)
    paths = {"out": out, "handouts": handouts, "key": key_path, "sheet": sheet}
    return {
        **{name: path and str(path) for name, path in paths.items()},
        **about,
        "students": len(work.students),
        "answers": len(work),
        **asdict(found),
        "trust": asdict(scored),
    }


def demo_report(out: Destination | None = None) -> dict[str, Any]:
    """Of the simulated demo class; by default as whykt-demo.html, if no other file is."""
    out = out or _free(Path("whykt-demo.html"), f'content="whykt"><title>{_DEMO_TITLE}<')
    return class_report(demo_class(), out, title=_DEMO_TITLE)


def _free(path: Path, mark: str) -> Path:
    """The first name like `path` that is unused, or whose file has whykt's `mark` near its top."""

    def usable(each: Path) -> bool:
        if not each.is_file():
            return not each.exists()
        with each.open("rb") as file:
            return mark.encode() in file.read(1000)

    return next(filter(usable, names_like(path)))


def _settings(given: dict[str, Any]) -> Settings:
    """Retrieval would download a model, so it is used only when asked for."""
    for name in given.keys() - _SETTINGS:
        raise unknown("report option", name, _SETTINGS)
    chosen = Settings(**given, store=False)
    return replace(chosen, select=chosen.select or "similar")


def _check_outputs(out: Path, key: Path | None, handouts: Destination | None) -> None:
    check_writable(out, key, handouts and Path(handouts) / EVERYONE)
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{out}: the report is a web page, so end its name in .html.")


def _beside(out: Path, what: str) -> Path:
    return out.parent / f"{out.stem}-{what}.csv"


def _title(log: Log) -> str:
    """From the input's names, without the folders that they are in."""
    names = (Path(name).stem for name in log.source.split(", "))
    return "Class report" + (f": {', '.join(names)}" if "DataFrame" not in log.source else "")
