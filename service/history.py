"""Stored answers as a `Log`, by the rules that files are read by."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..records import Bank, Log
from ..records.readers.assembly import assemble
from ..records.readers.part import Part
from .course import Course, Span
from .rows import Entry

_TEXTS = ("student", "exercise", "concepts", "response", "attempt")
_NUMBERS = ("time", "score", "duration")


def as_log(course: Course, rows: Sequence[Sequence[object]], bank: Bank) -> Log:
    """Each row is an `Entry` and then its student. A student's come in order of arrival."""
    source, span = f"course {course.name!r}", course.span
    if not rows:
        return replace(empty_log(bank), source=source, clock="answered" if span.dated else "order")
    # The reader judges a clock by all times, so those of the span stand in for the rest.
    stand_ins = [(rows[0][0], 0, "", time, None, None, "", "", "") for time in span if span.timed]
    frame = pd.DataFrame([*rows, *stand_ins], columns=[*Entry._fields, "student"], dtype=object)
    frame = frame.astype({"correct": np.int8, **dict.fromkeys(_NUMBERS, float)})
    for name in _TEXTS:
        frame[name] = pd.Categorical.from_codes(*pd.factorize(frame[name]))  # pyright: ignore
    frame = frame if span.timed else frame.drop(columns="time")
    log = assemble(frame, [Part(source, frame, span.dated)], bank, False, [])
    return replace(log.of_students(log.students != ""), source=source)


def own_log(course: Course, student: str, entries: Sequence[Entry], bank: Bank) -> Log:
    """The log of one student, who may have no answers."""
    log = as_log(course, [(*entry, student) for entry in entries], bank)
    return log if entries else log.regroup(np.arange(0), [0], np.array([student], object))


def empty_log(bank: Bank) -> Log:
    codes, numbers, starts = np.zeros(0, np.int32), np.zeros(0), np.zeros(1, np.int64)
    columns = (codes, codes.astype(np.int8), numbers, numbers, numbers, codes)
    return Log(np.zeros(0, object), starts, bank, *columns)


class Tail:
    """The end of a student's history, to tell whether an answer simply comes after it.

    One that may sort earlier, repeat another or give earlier ones a time is for `as_log` to place.
    """

    def __init__(self, span: Span) -> None:
        self._span, self._empty, self._timed = span, True, False
        self.time = span.earliest if span.timed else None  # that which the last answer takes
        self._latest = -np.inf
        self._seen: set[str] = set()  # exercises at the latest time; with no clock, concept cells
        self._repeats, self._exercise = False, ""

    def follows(self, entry: Entry) -> bool:
        """Take in the next answer to arrive."""
        found = self._by_time(entry) if self._span.timed else self._by_arrival(entry)
        self._empty = False
        return found

    def _by_arrival(self, entry: Entry) -> bool:
        """Rows in a run that differ in their concepts may be one answer."""
        if entry.exercise != self._exercise:
            self._exercise, self._seen = entry.exercise, set()
        self._seen.add(entry.concepts)
        return len(self._seen) == 1

    def _by_time(self, entry: Entry) -> bool:
        if entry.time is None:
            return self.time is not None and self.time >= self._latest
        first = not (self._timed or self._empty)
        self.time, self._timed = entry.time, True
        if entry.time < self._latest:
            return False
        if entry.time > self._latest:
            self._latest, self._seen, self._repeats = entry.time, set(), False
        self._repeats |= entry.exercise in self._seen
        self._seen.add(entry.exercise)
        return not (first or self._repeats)
