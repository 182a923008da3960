"""Rewriting any input in whykt's columns."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from . import lineage
from .errors import InputError
from .export import Destination, check_destination, write_table
from .frames import answers_frame, exercises_frame, links_frame
from .log import Log
from .output import check_not_input
from .read import LogSource, Source, read_log
from .reading import file_of


def convert(
    log: LogSource,
    out: Destination | None = None,
    exercises: Source | None = None,
    *,
    exercises_out: Destination | None = None,
    links_out: Destination | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Write the answers to `out`, and return an account of how they were read.

    Texts, answer keys and unanswered exercises go to `exercises_out`. The options are `read_log`'s.
    """
    read = read_log(log, exercises, **options)
    wanted = [
        (out, lambda: answers_frame(read), True),
        (exercises_out, lambda: exercises_frame(read.bank), False),
        (links_out, lambda: links_frame(read.bank), False),
    ]
    outputs = [(Path(path), frame, kind) for path, frame, kind in wanted if path is not None]
    paths = [path for path, *_ in outputs]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("give each output a file of its own.")
    for path in paths:
        check_destination(path)
        check_not_input(path)
    for path, frame, answers in outputs:
        write_table(frame(), path)
        files = (file_of(each.source) for each in read.reading.files if each.answers or not answers)
        lineage.record(path, filter(Path.exists, files), answers)
    return account(read) | {"written": list(map(str, paths))}


def account(log: Log) -> dict[str, Any]:
    """What a log holds and how it was read, in JSON's types."""
    return {
        "students": len(log.students),
        "answers": len(log),
        "right": int(log.correct.sum()),
        "exercises": len(log.bank),
        "concepts": sum(concept.tagged for concept in log.bank.concepts),
        "links": len(log.bank.links),
        "order": "time"
        if log.clock != "order"
        else "file"
        if np.isnan(log.time).all()
        else "number",
        **asdict(log.reading),
    }
