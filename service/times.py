"""The kinds of time that an answer can have. Each student's times are judged on their own."""

import time
from enum import IntEnum

from ..records.readers.times import EPOCH

FIRST_DATE, LAST_DATE = EPOCH  # the epoch seconds that a file's reader takes for dates
_CLOCK_TOLERANCE = 86_400  # seconds; it covers a local time that was sent as UTC


class TimeKind(IntEnum):
    """A student's kind is the highest among their answers."""

    NONE = 0  # also the time 0, which is what many programs send for a missing one
    NUMBER = 1  # it only sorts
    DATE = 2


def latest_date() -> float:
    """The latest time, in epoch seconds, at which an answer can have been given."""
    return time.time() + _CLOCK_TOLERANCE


def is_future(value: float) -> bool:
    """Whether a time is a date that has not come yet."""
    return latest_date() < value <= LAST_DATE


def kind_of(value: float | None) -> TimeKind:
    """The kind of one time. A future date, which an earlier whykt may have stored, is no time."""
    if not value or is_future(value):
        return TimeKind.NONE
    return TimeKind.DATE if FIRST_DATE <= value <= LAST_DATE else TimeKind.NUMBER


def usable_time(value: float | None, student_kind: TimeKind) -> float | None:
    """An answer's time, or None if it is not of the kind that its student's times are."""
    kind = TimeKind.NUMBER if value == 0 else kind_of(value)
    return value if kind == student_kind != TimeKind.NONE else None
