"""The functions behind `whykt report`, and the report of `whykt demo`."""

import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ...graph.cluster import Workers
from ...graph.estimate import Approval
from ...graph.pages import write_html
from ...graph.pipeline import Pipeline
from ...graph.settings import Settings
from ...graph.whole_class import ClassTracer
from ...models import Predictor
from ...records import InputError, Log, LogSource, Source, read_log
from ...records.demo import demo_class
from ...records.errors import unknown
from ...records.export import Destination
from ...records.output import check_writable
from ..class_filter import ClassFilter
from ..classwork import classwork, is_one_test
from ..review import review
from ..trust import trust
from .document import Document
from .files import free, key_path, write_for_excel, write_sheet
from .handouts import EVERYONE, write_handouts
from .names import by_name, hidden
from .outlook import outlooks, wordless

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
    avoid: Sequence[str] = (),
    approve: Approval | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Write the report to `out`, and return its findings and the paths written, in JSON's types.

    `handouts` is a folder for a page per student. Exercises to `avoid` are set as practice only if
    there is no other. `settings` are those of `Settings` that leave each whole history in use.
    """
    chosen, out = _settings(settings), Path(out)
    if out.suffix.lower() not in (".html", ".htm"):
        cause = "the report is a web page, so end its name in .html. Its Print button makes a PDF"
        raise InputError(f"{out}: {cause}.")
    read, key_file = read_log(log, exercises), key_path(out) if hide_names else None
    check_writable(out, key_file, handouts and Path(handouts) / EVERYONE)
    shown, key = hidden(read) if hide_names else (read, None)
    work = by_name(classwork(shown))
    pipeline, tracker = Pipeline(chosen, work.bank), ClassFilter().fit(work)
    scored = trust(wordless(read), model=chosen.model, seed=chosen.seed)
    state = tracker.state(work)
    found = review(work, state)
    real_ids = dict(zip(shown.students, read.students, strict=True))  # which folds go by
    models = _held_out(read, [real_ids[each] for each in work.students], chosen)
    ahead, stopped = outlooks(work, pipeline, tracker, models, [*found.doubted, *avoid], approve)
    document = Document(work, state, tracker.track(work), found, ahead)
    sheet = write_sheet(read.bank, out)
    about = {
        "title": title or ("Class report" if hide_names else _title(read)),
        "llm": pipeline.chat.name if pipeline.chat else None,
        "llm_failures": sum(bool(each.failures) for each in ahead),
        "stopped": stopped,
        "untagged": sum(not each.concepts for each in read.bank),
        "one_test": is_one_test(read),
    }
    html = document.html(scored, **about, sheet=sheet and sheet.name, hidden=hide_names)
    if key is not None and key_file:
        write_for_excel(key, key_file)
    write_html(html, out)
    if handouts is not None:
        write_handouts(Path(handouts), document.handouts)
    paths = {"out": out, "handouts": handouts, "key": key_file, "sheet": sheet}
    return {
        **{name: path and str(path) for name, path in paths.items()},
        **about,
        "students": len(work.students),
        "answers": len(work),
        "quizzes": list(dict.fromkeys(each.quiz for each in work.bank if each.quiz)),
        **asdict(found),
        "trust": asdict(scored),
    }


def demo_report(out: Destination | None = None) -> dict[str, Any]:
    """Of the simulated demo class; by default as whykt-demo.html, if no other file is."""
    out = out or free(Path("whykt-demo.html"), f'content="whykt"><title>{_DEMO_TITLE}<')
    return class_report(demo_class(), out, title=_DEMO_TITLE)


def _held_out(log: Log, students: list[str], chosen: Settings) -> list[Predictor]:
    fitting = {"model": chosen.model, "seed": chosen.seed, "embedder": chosen.embedder}
    tracer = ClassTracer(wordless(classwork(log)), store=False, **fitting)
    tracer.fit(Workers())
    return list(map(tracer.model_for, students))


def _settings(given: dict[str, Any]) -> Settings:
    """Retrieval would download a model, so it is used only when asked for."""
    for name in given.keys() - _SETTINGS:
        raise unknown("report option", name, _SETTINGS)
    chosen = Settings(**given, store=False)
    return replace(chosen, select=chosen.select or "similar")


def _title(log: Log) -> str:
    """From the names of one to three files or folders, without the folders that they are in."""
    if re.search(r"DataFrame|[*?]| and \d+ more$", log.source):
        return "Class report"
    paths = (Path(name).resolve() for name in log.source.split(", "))
    return f"Class report: {', '.join(p.name if p.is_dir() else p.stem for p in paths)}"
