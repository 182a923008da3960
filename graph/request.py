"""Making the graph's input from a caller's arguments."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, Unpack

import numpy as np
from typing_extensions import TypedDict

from ..models.mastery.ratings import RatingSpec, as_texts
from ..nodes.types import outcome
from ..records import InputError, Log
from ..records.moments import Moment
from ..utils.errors import unknown
from .state import TraceRequest

Id = str | int
Supposed = str | Sequence[str] | Mapping[Any, str | bool]  # as "12=right", or {12: "right"}


class RequestOptions(TypedDict, total=False):
    at: int | None
    rate: RatingSpec | None
    now: Moment | None
    suppose: Supposed | None


def sample_requests(log: Log, count: int, seed: int) -> list[TraceRequest]:
    """Replays of `count` answers, drawn by the seed from those that have an earlier one."""
    rows = np.flatnonzero(log.position > 0)
    if count < 1 or not len(rows):
        raise InputError(f"{log.source}: a sample needs a size, and a student with two answers.")
    drawn = np.random.default_rng(seed).permutation(rows)[:count]
    places = zip(log.students[log.student[drawn]], log.position[drawn].tolist(), strict=True)
    return [{"student": student, "at": position + 1} for student, position in places]


def trace_request(
    student: Id, exercise: Id | None, **request: Unpack[RequestOptions]
) -> TraceRequest:
    """The graph's input, in JSON's types."""
    for name in request.keys() - RequestOptions.__annotations__.keys():
        raise unknown("option", name, RequestOptions.__annotations__)
    now = request.get("now")
    return {
        "student": str(student),
        "exercise": None if exercise is None else str(exercise),
        "at": request.get("at"),
        "rate": as_texts(request.get("rate") or ()) or None,
        "now": now.isoformat() if isinstance(now, date) else now,
        "suppose": supposed_texts(request.get("suppose") or ()) or None,
    }


def supposed_texts(supposed: Supposed) -> list[str]:
    """Supposed answers as texts such as `12=right`."""
    if isinstance(supposed, Mapping):
        words = (each if isinstance(each, str) else outcome(each) for each in supposed.values())
        return [f"{exercise}={word}" for exercise, word in zip(supposed, words, strict=True)]
    return [supposed] if isinstance(supposed, str) else list(supposed)
