"""Stored answers as a `Log`.

The order of answers and their repeats follow the rules for files. But a file's reader judges the
whole time column, and here each student is read from their own rows alone, so that no student's
row changes another's history.
"""

from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum
from time import time as wall_clock
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..records import Bank, Log
from ..records.arrays import Mask, offsets
from ..records.cell_text import join_concepts
from ..records.readers.repeats import find_repeats
from ..records.readers.times import EPOCH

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
    log = replace(empty_log(bank), source=f"course {course!r}")
    students = np.array(list(histories), object)
    if not any(histories.values()):
        return log.regroup(np.arange(0), [0] * len(students), students)
    frame = _counted_answers(histories)
    dated = frame["kind"].to_numpy() == TimeKind.DATE
    time = frame["time"].to_numpy(float, copy=True)
    if dated.any():
        time[~dated] = np.nan  # one log can't hold both dates and numbers that only sort
    exercise = frame["exercise"].cat
    exercise_codes = np.array([bank.codes[name] for name in exercise.categories], np.int32)
    responses = frame["response"].cat.remove_unused_categories().cat
    texts = pd.Index([text for text in responses.categories if text], dtype=object)
    return replace(
        log,
        students=students,
        starts=offsets(np.bincount(frame["student"], minlength=len(students))),
        exercise=exercise_codes[exercise.codes],
        correct=frame["correct"].to_numpy(np.int8, copy=True),
        time=time,
        score=frame["score"].to_numpy(float, copy=True),
        duration=frame["duration"].to_numpy(float, copy=True),
        response=texts.get_indexer(responses.categories).astype(np.int32)[responses.codes],
        responses=tuple(texts),
        clock="answered" if dated.any() else "order",
    )


def as_file_rows(histories: Histories, bank: Bank) -> list[dict[str, Any]]:
    """Rows that a file's reader will read as `as_log` does.

    A file has one kind of time, so the students who lack the course's best kind are given without
    times, already in order and without repeats. A row with concepts gets those of its exercise.
    """
    kinds = {student: student_kind(answers) for student, answers in histories.items()}
    best_kind = max(kinds.values(), default=TimeKind.NONE)
    timed = {student for student, kind in kinds.items() if kind == best_kind != TimeKind.NONE}
    others = {student: answers for student, answers in histories.items() if student not in timed}
    histories = histories | _in_order(others)
    concepts = {exercise.id: join_concepts(exercise.concepts) for exercise in bank}
    return [
        answer._asdict()
        | {
            "student": student,
            "concepts": concepts[answer.exercise] if answer.concepts else "",
            "time": usable_time(answer.time, best_kind) if student in timed else None,
        }
        for student, answers in histories.items()
        for answer in answers
    ]


def empty_log(bank: Bank) -> Log:
    """A log with no students."""
    codes, numbers = np.zeros(0, np.int32), np.zeros(0)
    return Log(
        students=np.zeros(0, object),
        starts=np.zeros(1, np.int64),
        bank=bank,
        exercise=codes,
        correct=np.zeros(0, np.int8),
        time=numbers,
        score=numbers,
        duration=numbers,
        response=codes,
    )


def student_kind(answers: Sequence[StoredAnswer]) -> TimeKind:
    """The kind of time that a student's history is ordered by."""
    return max((kind_of(answer.time) for answer in answers), default=TimeKind.NONE)


def _in_order(histories: Histories) -> Histories:
    """The same histories, each in order and without repeats."""
    ordered: Histories = {student: [] for student in histories}
    rows = [(student, answer) for student, answers in histories.items() for answer in answers]
    if rows:
        for position in _counted_answers(histories).index:
            student, answer = rows[position]
            ordered[student].append(answer)
    return ordered


def _counted_answers(histories: Histories) -> pd.DataFrame:
    """The answers in order and without repeats, indexed by their position in `histories`.

    The columns are those of a stored answer, with `student` as a code, that student's `kind` of
    time, and `guessed` for an answer that took its time from a neighbour.
    """
    answers = [answer for own in histories.values() for answer in own]
    lengths = [len(own) for own in histories.values()]
    kinds = [student_kind(own) for own in histories.values()]
    student = np.repeat(np.arange(len(histories)), lengths)
    times = pd.Series(
        [
            usable_time(answer.time, kind)
            for own, kind in zip(histories.values(), kinds, strict=True)
            for answer in own
        ],
        dtype=float,
    )
    guessed = times.isna()
    if guessed.any():
        times = times.groupby(student).ffill().groupby(student).bfill()
    cells = dict(zip(StoredAnswer._fields, zip(*answers, strict=True), strict=True))
    columns: dict[str, Any] = {"student": student, "time": times, "guessed": guessed}
    columns["kind"] = np.repeat(kinds, lengths)
    for name in ("correct", "score", "duration"):
        columns[name] = np.array(cells[name], float)
    for name in ("exercise", "concepts", "response", "attempt"):
        codes, texts = pd.factorize(np.array(cells[name], object), sort=True)
        columns[name] = pd.Categorical.from_codes(codes, pd.Index(texts, dtype=object))
    frame = pd.DataFrame(columns).take(np.lexsort((times.fillna(0), student)))
    return frame.loc[~_repeats(frame)]


def _repeats(frame: pd.DataFrame) -> Mask:
    """The rows that repeat an answer. The rule differs for a student with no times."""
    repeats = np.zeros(len(frame), bool)
    timed = frame["kind"].to_numpy() != TimeKind.NONE
    if timed.any():
        repeats[timed] = np.logical_or(*find_repeats(frame.loc[timed]))
    if not timed.all():
        repeats[~timed] = np.logical_or(*find_repeats(frame.loc[~timed].drop(columns="time")))
    return repeats


class HistoryEnd:
    """The end of one student's history, to tell whether a new answer simply comes after it.

    Attributes:
        time: The time that the last answer to arrive has, or takes from the one before it.
    """

    def __init__(self, answers: Sequence[StoredAnswer]) -> None:
        self.time: float | None = None
        self._kind = student_kind(answers)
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
