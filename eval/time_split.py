"""The split that a school faces: learn from the past, and predict the students who come next."""

import numpy as np
import pandas as pd

from ..records import InputError, Log
from ..records.moments import Moment, epoch_seconds_of
from ..utils.arrays import Floats

_EARLIER_SHARES = 2 / 3, 0.85  # of the students, between which the default cut is looked for


def split_by_time(train: Log, test: Log, cut: Moment | None) -> tuple[Log, Log, str]:
    """The answers of `train` before the `cut`, the students of `test` who start after, and a note.

    By default the cut ends the longest wait for a new student, with 15% to a third yet to start.
    """
    for log in (train, test):
        if log.clock == "order":
            raise InputError(f"{log.source}: --split time needs dates, and the answers have none.")
    starts = _first_times(test)
    moment = _after_longest_gap(starts) if cut is None else epoch_seconds_of(cut, train)
    date = f"{pd.to_datetime(moment, unit='s'):%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    before = train.time < moment
    counts = np.bincount(train.student[before], minlength=len(train.students))
    past = train.regroup(np.flatnonzero(before), counts[counts > 0], train.students[counts > 0])
    later = test.of_students(starts >= moment)
    if not (len(past) and len(later)):
        lack = "no student starts after" if len(past) else "there is no answer before"
        raise InputError(f"{test.source}: {lack} {date}. Give another --cut, or split by students.")
    return (
        past,
        later,
        (
            f"Split at {date} UTC: fitted on the {len(past):,} earlier answers of "
            f"{len(past.students):,} students, and tested on the {len(later.students):,} who "
            "start later."
        ),
    )


def _first_times(log: Log) -> Floats:
    """Each student's earliest time; NaN if any answer has none, as it may be older."""
    return np.minimum.reduceat(log.time, log.starts[:-1])


def _after_longest_gap(starts: Floats) -> float:
    ordered = np.sort(starts[~np.isnan(starts)])
    if len(ordered) < 2:
        raise InputError("--split time needs at least two students with a date on every answer.")
    first, last = (max(int(share * len(ordered)), 1) for share in _EARLIER_SHARES)
    return float(ordered[first + np.diff(ordered[first - 1 : last + 1]).argmax()])
