"""Rewriting any input in whykt's columns."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from ..utils.errors import InputError
from ..utils.output import FileKind, FilePath, check_outputs
from . import lineage
from .export import check_destination, write_table
from .frames import answers_frame, exercises_frame, links_frame
from .log import Log
from .read import LogSource, read_log, read_table
from .read_summary import file_of
from .readers.gradebook import Unreadable
from .readers.options import ReadKeywords
from .readers.saved_plan import write_plans
from .readers.sources import Source

_EXAMPLE = 12  # answers
_ANSWERS = FileKind("an unedited log", lambda path: lineage.is_conversion(path, answers=True))
_EXERCISES = FileKind(
    "an unedited table of exercises", lambda path: _is_side_table(path, "exercise")
)
_LINKS = FileKind("an unedited table of links", lambda path: _is_side_table(path, "from"))


def convert(
    log: LogSource,
    out: FilePath | None = None,
    *,
    exercises: Source | None = None,
    exercises_out: FilePath | None = None,
    links_out: FilePath | None = None,
    force: bool = False,
    **options: Unpack[ReadKeywords],
) -> dict[str, Any]:
    """Read a log, write it in whykt's columns, and say how it was read.

    Args:
        log: Anything that `read_log` takes.
        out: The file for the answers, in the format that its suffix names. None writes nothing.
        exercises_out: The file for the exercises, with their texts and keys, answered or not.
        links_out: The file for the links between concepts.
        exercises: A table of the exercises, as for `read_log`.
        force: Replace files that are not unedited earlier conversions.
        **options: The other keywords of `read_log`. A `layout` that doesn't exist is written.

    Returns:
        In JSON's types: the counts `students`, `exercises`, `answers`, `right`, `concepts` and
        `links`, one student's answers as `example`, the fields of the log's `reading`, and the
        paths `written`.

    Example:
        >>> convert("demo")["students"]
        30
    """
    read = read_saving_layout(log, exercises, **options)
    wanted = [
        (out, _ANSWERS, lambda: answers_frame(read, other_columns=True)),
        (exercises_out, _EXERCISES, lambda: exercises_frame(read.bank)),
        (links_out, _LINKS, lambda: links_frame(read.bank)),
    ]
    outputs = [(Path(path), kind, frame) for path, kind, frame in wanted if path is not None]
    for path, _, _ in outputs:
        check_destination(path)
    check_outputs(*(each[:2] for each in outputs), force=force, inputs=read.reading.paths)
    for path, kind, frame in outputs:
        write_table(frame(), path)
        answers = kind is _ANSWERS
        # A file of answers repeats only the files of answers that were read.
        files = (file_of(each.source) for each in read.reading.files if each.answers or not answers)
        lineage.record_conversion(path, filter(Path.exists, files), answers)
    return describe(read) | {"written": [str(path) for path, _, _ in outputs]}


def read_saving_layout(
    log: LogSource, exercises: Source | None = None, **options: Unpack[ReadKeywords]
) -> Log:
    """As `read_log`. A `layout` that doesn't exist yet is written, even if the log is refused."""
    path = options.get("layout")
    if path is None or Path(path).exists():
        return read_log(log, exercises, **options)
    del options["layout"]
    try:
        read = read_log(log, exercises, **options)
    except Unreadable as error:
        write_plans(filter(None, [error.summary]), path)
        raise InputError(
            f"{error} The plan is in {path}: correct it, and run this again."
        ) from error
    write_plans((each for each in read.reading.files if each.answers), path)
    return read


def _is_side_table(path: Path, first_column: str) -> bool:
    converted = lineage.is_conversion(path, answers=False)
    return converted and read_table(path).headers[0] == first_column


def describe(log: Log) -> dict[str, Any]:
    """What a log holds and how it was read, in JSON's types."""
    return {
        "students": len(log.students),
        "answers": len(log),
        "right": int(log.correct.sum()),
        "exercises": len(log.bank),
        "concepts": sum(concept.tagged for concept in log.bank.concepts),
        "links": len(log.bank.links),
        "order": _order(log),
        "example": _example(log),
        **asdict(log.reading),
    }


def _example(log: Log) -> dict[str, Any]:
    """The first answers of the first student who has both outcomes, or else of the first."""
    right = np.bincount(log.student, log.correct, len(log.students))
    student = int(np.argmax((right > 0) & (right < log.lengths)))
    first = log.answers_at(log.starts[student] + np.arange(min(log.lengths[student], _EXAMPLE)))
    fields = ("correct", "score", "response", "skipped")
    answers = [
        {"exercise": a.exercise.id} | {name: getattr(a, name) for name in fields} for a in first
    ]
    return {"student": log.students[student], "answers": answers}


def _order(log: Log) -> str:
    """What the answers were put in order by."""
    if log.clock != "order":
        return "time"
    return "file" if np.isnan(log.time).all() else "number"
