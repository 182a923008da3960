"""Stored answers as a `Log`.

The order of answers and their repeats follow the rules for files. But a file's reader judges the
whole time column, and here each student is read from their own rows alone, so that no student's
row changes another's history.
"""

from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise
from time import time as wall_clock
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..records import Bank, Log
from ..records.cell_text import join_concepts
from ..records.readers.repeats import find_repeats
from ..records.readers.times import EPOCH
from ..utils.arrays import Mask, offsets

FIRST_DATE, LAST_DATE = EPOCH  # the epoch seconds that a file's reader takes for dates
_CLOCK_TOLERANCE = 86_400  # seconds; it covers a local time that was sent as UTC


class StoredAnswer(NamedTuple):
    """An answer as the database has it. Stored idempotency records hash it in this order."""

    exercise: str
    correct: int
    concepts: str
    time: float | None
    score: float | None
    duration: float | None
    response: str
    attempt: str


# The stored answers that are not void, by student id, each student's in order of arrival.
Histories = dict[str, list[StoredAnswer]]


class TimeKind(IntEnum):
    """A student's kind is the highest among their answers."""

    NONE = 0  # also the time 0, which is what many programs send for a missing one
    NUMBER = 1  # it only sorts
    DATE = 2


def latest_date() -> float:
    """The latest time, in epoch seconds, at which an answer can have been given."""
    return wall_clock() + _CLOCK_TOLERANCE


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


def as_log(course: str, histories: Histories, bank: Bank) -> Log:
    """The log of these students, with each one's answers in order and without repeats.

    Args:
        course: The course's name, for messages.
        histories: The students' answers. A student may have none.
        bank: Exercises that include all those answered.
    """
    counted = _counted_answers(histories)
    answers = [answer for history in counted for answer in history.answers]
    is_dated = any(history.kind == TimeKind.DATE for history in counted)
    times: list[float | None] = []
    for history in counted:
        # One log can't hold both dates and numbers that only sort.
        fits_clock = history.kind == TimeKind.DATE or not is_dated
        times += history.times if fits_clock else [None] * len(history.answers)
    responses = sorted({answer.response for answer in answers} - {""})
    response_codes = {"": -1} | {text: code for code, text in enumerate(responses)}
    return Log(
        students=np.array(list(histories), object),
        starts=offsets([len(history.answers) for history in counted]),
        bank=bank,
        exercise=np.array([bank.codes[answer.exercise] for answer in answers], np.int32),
        correct=np.array([answer.correct for answer in answers], np.int8),
        time=np.array(times, float),
        score=np.array([answer.score for answer in answers], float),
        duration=np.array([answer.duration for answer in answers], float),
        response=np.array([response_codes[answer.response] for answer in answers], np.int32),
        responses=tuple(responses),
        clock="answered" if is_dated else "order",
        source=f"course {course!r}",
    )


def as_file_rows(histories: Histories, bank: Bank) -> list[dict[str, Any]]:
    """Rows that a file's reader will read as `as_log` does.

    A file has one kind of time, so the students who lack the course's best kind are given without
    times, already in order and without repeats. A row with concepts gets those of its exercise.
    """
    counted = _counted_answers(histories)
    best_kind = max((history.kind for history in counted), default=TimeKind.NONE)
    concepts = {exercise.id: join_concepts(exercise.concepts) for exercise in bank}
    rows = []
    for (student, as_sent), history in zip(histories.items(), counted, strict=True):
        has_times = history.kind == best_kind != TimeKind.NONE
        for answer in as_sent if has_times else history.answers:
            row = answer._asdict() | {"student": student}
            row["concepts"] = concepts[answer.exercise] if answer.concepts else ""
            row["time"] = usable_time(answer.time, best_kind) if has_times else None
            rows.append(row)
    return rows


def empty_log(bank: Bank) -> Log:
    """A log with no students."""
    return as_log("", {}, bank)


class _OrderedHistory(NamedTuple):
    """One student's answers in order, with the time that each has or takes from a neighbour."""

    kind: TimeKind
    answers: Sequence[StoredAnswer]
    times: Sequence[Any]  # floats, or all None

    def take(self, positions: Sequence[int]) -> "_OrderedHistory":
        answers = [self.answers[position] for position in positions]
        return self._replace(answers=answers, times=[self.times[each] for each in positions])

    def may_have_repeats(self) -> bool:
        """A quick test, which spares most histories the reader's slower search."""
        if self.kind == TimeKind.NONE:
            pairs = pairwise(self.answers)
            return any(a.exercise == b.exercise and a.concepts != b.concepts for a, b in pairs)
        exercises = (answer.exercise for answer in self.answers)
        return len(set(zip(self.times, exercises, strict=True))) < len(self.answers)


def _counted_answers(histories: Histories) -> list[_OrderedHistory]:
    """Each student's answers, in order and without repeats."""
    ordered = [_in_order(answers) for answers in histories.values()]
    suspects = [index for index, history in enumerate(ordered) if history.may_have_repeats()]
    for timed in (True, False):  # the rule for repeats differs
        group = [index for index in suspects if (ordered[index].kind != TimeKind.NONE) == timed]
        repeats = _find_repeats([ordered[index] for index in group], timed) if group else []
        for index, is_repeat in zip(group, repeats, strict=True):
            ordered[index] = ordered[index].take(np.flatnonzero(~is_repeat).tolist())
    return ordered


def _in_order(answers: Sequence[StoredAnswer]) -> _OrderedHistory:
    """An answer with no time takes that of the previous arrival, or else of the first with one."""
    kind = _student_kind(answers)
    if kind == TimeKind.NONE:
        return _OrderedHistory(kind, answers, [None] * len(answers))
    given: list[Any] = [answer.time for answer in answers]
    all_dates = None not in given and kind_of(min(given)) == kind_of(max(given)) == TimeKind.DATE
    if not all_dates:
        given = [usable_time(time, kind) for time in given]
    previous, times = next(time for time in given if time is not None), []
    for time in given:
        previous = previous if time is None else time
        times.append(previous)
    return _OrderedHistory(kind, answers, times).take(
        sorted(range(len(times)), key=times.__getitem__)
    )


def _student_kind(answers: Sequence[StoredAnswer]) -> TimeKind:
    kind = TimeKind.NONE
    for answer in answers:
        kind = max(kind, kind_of(answer.time))
        if kind == TimeKind.DATE:
            break
    return kind


def _find_repeats(histories: Sequence[_OrderedHistory], timed: bool) -> list[Mask]:
    """For each history, which of its answers repeat another, by the rule for files."""
    answers = [answer for history in histories for answer in history.answers]
    lengths = [len(history.answers) for history in histories]
    frame = pd.DataFrame(answers, dtype=object).drop(columns="time")
    frame = frame.astype({"correct": int, "score": float, "duration": float})
    frame = frame.astype(dict.fromkeys(("exercise", "concepts", "response", "attempt"), "category"))
    frame["student"] = np.repeat(np.arange(len(histories)), lengths)
    if timed:
        frame["time"] = [time for history in histories for time in history.times]
        frame["guessed"] = [
            usable_time(answer.time, history.kind) is None
            for history in histories
            for answer in history.answers
        ]
    exact_duplicates, per_concept = find_repeats(frame)
    return np.split(exact_duplicates | per_concept, np.cumsum(lengths)[:-1])


class HistoryEnd:
    """The end of one student's history, to tell whether a new answer simply comes after it.

    Attributes:
        time: The time that the last answer to arrive has, or takes from the one before it.
    """

    def __init__(self, answers: Sequence[StoredAnswer]) -> None:
        self.time: float | None = None
        self._kind = _student_kind(answers)
        self._latest_time = -np.inf
        self._exercises_at_latest_time: set[str] = set()
        self._repeated_at_latest_time = False
        self._last_exercise = ""
        self._concepts_of_last_exercise: set[str] = set()
        for answer in answers:
            self.append(answer)

    def append(self, answer: StoredAnswer) -> bool:
        """Take in the next answer to arrive.

        Returns:
            False if the history must be read again: the answer may sort earlier, repeat another,
            or be the student's first with a better kind of time.
        """
        if kind_of(answer.time) > self._kind:
            return False
        if self._kind == TimeKind.NONE:
            return self._append_untimed(answer)
        return self._append_timed(answer)

    def _append_untimed(self, answer: StoredAnswer) -> bool:
        """Consecutive rows of one exercise that differ in their concepts may be one answer."""
        if answer.exercise != self._last_exercise:
            self._last_exercise, self._concepts_of_last_exercise = answer.exercise, set()
        self._concepts_of_last_exercise.add(answer.concepts)
        return len(self._concepts_of_last_exercise) == 1

    def _append_timed(self, answer: StoredAnswer) -> bool:
        time = usable_time(answer.time, self._kind)
        if time is None:
            return self.time is not None and self.time >= self._latest_time
        self.time = time
        if time < self._latest_time:
            return False
        if time > self._latest_time:
            self._latest_time = time
            self._exercises_at_latest_time, self._repeated_at_latest_time = set(), False
        self._repeated_at_latest_time |= answer.exercise in self._exercises_at_latest_time
        self._exercises_at_latest_time.add(answer.exercise)
        return not self._repeated_at_latest_time
