"""Rewriting any input in whykt's columns."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from .errors import InputError
from .export import Destination, check_destination, write_table
from .frames import answers_frame, exercises_frame, links_frame
from .log import Log
from .output import check_not_input
from .read import LogSource, Source, read_log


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
        (out, lambda: answers_frame(read)),
        (exercises_out, lambda: exercises_frame(read.bank)),
        (links_out, lambda: links_frame(read.bank)),
    ]
    outputs = [(path, frame) for path, frame in wanted if path is not None]
    paths = [path for path, _ in outputs]
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise InputError("give each output a file of its own.")
    for path in paths:
        check_destination(path)
        check_not_input(path)
    for path, frame in outputs:
        write_table(frame(), path)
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
