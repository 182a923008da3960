"""The functions behind `whykt report`, and the report of `whykt demo`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Unpack

from ...graph import Tracer
from ...graph.cluster import Workers
from ...graph.estimate import Approval
from ...graph.held_out import CohortModels, HeldOutModels
from ...graph.settings import ExplainOptions, Settings
from ...models.sittings import is_one_test
from ...records import InputError, Log, LogSource, Source, read_log
from ...records.demo import demo_class
from ...records.export import write_csv_for_excel
from ...records.moments import Moment, epoch_seconds_of
from ...utils.errors import unknown
from ...utils.output import FileKind, FilePath, check_outputs, free_name, write_text
from ..calibration import held_out_accuracy
from ..class_analysis import analyse_class
from ..classwork import classwork
from ..period_change import format_day
from ..ratings import Ratings, with_ratings
from .class_page import ClassPage
from .handouts import EVERYONE, HANDOUT, handout_paths, write_handouts
from .names import KEY_FILE, aliases_in, by_name, extended_key, hidden, key_path, read_key
from .next_steps import next_steps, without_texts
from .tag_sheet import write_tag_sheet

_DEMO_TITLE = "Demo class (simulated)"
_HEAD = r'\s*<!doctype html>.*<meta name="generator" content="whykt"><title>'
_REPORT = FileKind.with_signature("a class report", _HEAD)
_DEMO_REPORT = FileKind.with_signature("the demo's report", f"{_HEAD}{re.escape(_DEMO_TITLE)}<")
_NUMBERED_REPORT = FileKind.with_signature(
    "a report with hidden names", f'{_HEAD}.*<meta name="students" content="numbered">'
)


@dataclass(frozen=True)
class RenderedReport:
    html: str
    findings: dict[str, Any]  # in JSON's types
    document: ClassPage


def class_report(
    log: LogSource,
    out: FilePath,
    *,
    exercises: Source | None = None,
    title: str | None = None,
    handouts: FilePath | None = None,
    hide_names: bool = False,
    now: Moment | None = None,
    avoid: Sequence[str] = (),
    force: bool = False,
    approve: Approval | None = None,
    **options: Unpack[ExplainOptions],
) -> dict[str, Any]:
    """Write a teacher's report on a class, as one HTML file.

    Args:
        log: The class's records: files, a folder, a DataFrame or a `Log`.
        out: The page to write.
        exercises: A table of exercises, as for `read_log`.
        title: The heading. By default it names the input.
        handouts: A folder for a page for each student.
        hide_names: Number the students, and keep the key in a file beside the page.
        now: The date up to which mastery fades. By default that of each student's latest answer.
        avoid: Exercises to set as practice only if there is no other.
        force: Allows replacing files that whykt did not write for the same purpose.
        approve: Is given an estimate of the LLM's cost before any call, and may raise to stop.
        options: The fields of `Settings` that leave each whole history in use.

    Returns:
        The findings and the paths written, in JSON's types.

    Example:
        >>> class_report("demo", "report.html")["stuck"]  # doctest: +SKIP
    """
    chosen, out = _settings(options), Path(out)
    if out.suffix.lower() not in (".html", ".htm"):
        cause = "the report is a web page, so end its name in .html. Its Print button makes a PDF"
        raise InputError(f"{out}: {cause}.")
    shown = read = read_log(log, exercises=exercises)
    key_file, key, files = None, None, {}
    outputs: list[tuple[FilePath, FileKind]] = [(out, _REPORT)]
    if hide_names:
        key_file = key_path(out)
        if not (key_file.exists() or force) and _NUMBERED_REPORT.recognises(out):
            raise InputError(
                f"{out}: its key, {key_file}, is missing. Put it back so that the students keep "
                "their numbers, or add --force to number them afresh."
            )
        key = extended_key(read_key(key_file), read)
        shown = hidden(read, aliases_in(key, read))
        outputs.append((key_file, KEY_FILE))
    if handouts is not None:
        files = handout_paths(Path(handouts), shown, key_file.name if key_file else "")
        outputs += [(path, HANDOUT) for path in (*files.values(), Path(handouts, EVERYONE))]
    check_outputs(*outputs, force=force, inputs=read.reading.paths)

    report = _render(read, shown, chosen, title, now, avoid, approve, beside=out)
    if key is not None and key_file:
        write_csv_for_excel(key, key_file)
    write_text(report.html, out)
    if handouts is not None:
        write_handouts(Path(handouts), files, report.document.names, report.document.handouts)
    paths = {"out": out, "handouts": handouts, "key": key_file}
    return {name: path and str(path) for name, path in paths.items()} | report.findings


def render_report(
    log: LogSource,
    *,
    title: str | None = None,
    numbers: Mapping[str, int] | None = None,
    now: Moment | None = None,
    avoid: Sequence[str] = (),
    ratings: Ratings | None = None,
    app: str | None = None,
    fits: dict[object, Any] | None = None,
    **options: Unpack[ExplainOptions],
) -> RenderedReport:
    """The page and the findings of `class_report`, without their files.

    Args:
        log: As for `class_report`, and so are `title`, `now`, `avoid` and `options`.
        numbers: Hides the names, and gives the number to show for each student's id.
        ratings: The levels that a teacher has corrected, by student's id.
        app: The address of the class in `whykt app`, for the page to link to.
        fits: Keeps the fitted models, for another call with the same log and options.

    Example:
        >>> render_report("demo", model="irt").findings["students"]
        30
    """
    shown = read = read_log(log)
    if numbers is not None:
        shown = hidden(read, {student: f"Student {n}" for student, n in numbers.items()})
    return _render(
        read, shown, _settings(options), title, now, avoid, ratings=ratings, app=app, fits=fits
    )


def demo_report(out: FilePath | None = None, *, force: bool = False) -> dict[str, Any]:
    """Write the report on the simulated demo class: by default to an unused whykt-demo.html."""
    out = demo_path(out, force=force)
    return class_report(demo_class(), out, title=_DEMO_TITLE, force=force)


def demo_path(out: FilePath | None, *, force: bool = False) -> Path:
    """Where the demo's report goes, once it is clear that it may be written there."""
    out = Path(out or free_name(Path("whykt-demo.html"), _DEMO_REPORT))
    check_outputs((out, _DEMO_REPORT), force=force)
    return out


def _render(
    read: Log,
    shown: Log,
    chosen: Settings,
    title: str | None,
    now: Moment | None,
    avoid: Sequence[str] = (),
    approve: Approval | None = None,
    beside: Path | None = None,
    ratings: Ratings | None = None,
    app: str | None = None,
    fits: dict[object, Any] | None = None,
) -> RenderedReport:
    """`shown` is `read`, or the same with hidden names. A sheet to tag goes `beside` that path."""
    work, hide_names = by_name(classwork(shown)), shown is not read
    today = None if now is None else epoch_seconds_of(now, work)
    aliases = dict(zip(read.students, shown.students, strict=True))
    ratings = {aliases[student]: own for student, own in (ratings or {}).items()}
    fits = {} if fits is None else fits
    held_out = HeldOutModels.of_class(without_texts(classwork(read)), chosen, fits)
    tracer, filter = _tracer(work, read, shown, chosen, held_out), held_out.class_filter
    scored = held_out_accuracy(held_out.folds, chosen, fits)
    estimated = filter.state(work, today)
    state = with_ratings(estimated, work, ratings)
    found = analyse_class(work, state, filter.tags_help)
    avoid = [*found.suspect_keys, *avoid]
    ahead, stopped = next_steps(tracer, filter, estimated, today, avoid, ratings, approve)
    document = ClassPage(work, state, filter.track(work), found, ahead)
    sheet = beside and write_tag_sheet(read, beside)
    about = {
        "title": title or ("Class report" if hide_names else _title(read)),
        "llm": tracer.chat.name if tracer.chat else None,
        "llm_failures": sum(bool(each.failures) for each in ahead),
        "stopped": stopped,
        "now": today and format_day(today),
        "untagged": sum(not each.concepts for each in read.bank),
        "one_test": is_one_test(read),
    }
    corrections = [
        (document.names[student], each.concept, each.level)
        for student, own in ratings.items()
        for each in own
    ]
    html = document.html(
        scored,
        **about,
        sheet=sheet and sheet.name,
        hidden=hide_names,
        app=app,
        corrections=corrections,
    )
    findings = {
        "sheet": sheet and str(sheet),
        **about,
        "students": len(work.students),
        "answers": len(work),
        "quizzes": list(dict.fromkeys(each.quiz for each in work.bank if each.quiz)),
        **asdict(found),
        "trust": asdict(scored),
    }
    return RenderedReport(html, findings, document)


def _tracer(work: Log, read: Log, shown: Log, chosen: Settings, held_out: HeldOutModels) -> Tracer:
    """For the students of `work`. Their models are fitted by their real ids, which folds go by."""
    real_ids = dict(zip(shown.students, read.students, strict=True))

    def models(student: str, _: bool) -> CohortModels:
        others = held_out.cohort_for(real_ids[student])
        return CohortModels(held_out.model_for(real_ids[student]), held_out.class_filter, others)

    tracer = Tracer(work, models=models, **vars(chosen))  # which checks the settings before any fit
    held_out.fit_all(Workers())
    return tracer


def _settings(given: Mapping[str, Any]) -> Settings:
    """Retrieval would download a model, so it is used only when asked for."""
    for name in given.keys() - ExplainOptions.__annotations__:
        raise unknown("report option", name, ExplainOptions.__annotations__)
    chosen = Settings(**given, store=False)
    return replace(chosen, select=chosen.select or "similar")


def _title(log: Log) -> str:
    """From the names of one to three files or folders, without the folders that they are in."""
    if re.search(r"DataFrame|[*?]| and \d+ more$", log.source):
        return "Class report"
    paths = (Path(name).resolve() for name in log.source.split(", "))
    return f"Class report: {', '.join(p.name if p.is_dir() else p.stem for p in paths)}"
