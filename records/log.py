"""The log: every student's answers in order, held as columns."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .arrays import Floats, Ints, Mask, offsets, ranges
from .cell_text import to_half_width
from .errors import unknown
from .exercise import Bank, Exercise
from .other_columns import OtherColumns
from .read_summary import ReadSummary
from .verdicts import Verdicts

# What the `time` column holds. "order": numbers that only sort, or nothing. "answered" and
# "shown": epoch seconds at which the answer came in, or at which the exercise appeared.
Clock = Literal["order", "answered", "shown"]

_COLUMNS = ("exercise", "correct", "time", "score", "duration", "response")


@dataclass(frozen=True, slots=True)
class Answer:
    """A past answer. `number` counts from 1 in the student's history; explanations cite it.

    `columns` holds the cells of the log's other columns, by header, without the blank ones.
    """

    number: int
    exercise: Exercise
    correct: bool
    time: float | None = None
    score: float | None = None
    duration: float | None = None
    response: str | None = None
    verdicts: Verdicts | None = None  # of a program, which is the response
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, eq=False, repr=False)
class Log:
    """One row an answer. Student `s` owns rows `starts[s]:starts[s + 1]`, oldest first.

    Students are in order of first appearance in the input. A missing time, score or duration
    is NaN, and a missing response is -1.
    """

    students: NDArray[np.object_]
    starts: Ints
    bank: Bank
    exercise: Ints  # codes into `bank`
    correct: Ints  # 0 or 1
    time: Floats
    score: Floats  # 0 to 1
    duration: Floats  # seconds
    response: Ints  # codes into `responses`
    responses: tuple[str, ...] = ()
    clock: Clock = "order"
    source: str = "the log"
    names: Mapping[str, str] = field(default_factory=dict)  # to display, by student id
    reading: ReadSummary = field(default_factory=ReadSummary)
    verdicts: NDArray[np.object_] | None = None  # a `Verdicts` or None a row, in a log of programs
    other_columns: OtherColumns | None = None  # what `Answer.columns` is filled from

    def __len__(self) -> int:
        return len(self.exercise)

    def __repr__(self) -> str:
        return f"<Log of {self.source}: {len(self.students)} students, {len(self)} answers>"

    @property
    def lengths(self) -> Ints:
        """How many answers each student has."""
        return np.diff(self.starts)

    @property
    def student(self) -> Ints:
        """Each row's student, as a position in `students`."""
        return np.repeat(np.arange(len(self.students), dtype=np.int32), self.lengths)

    @property
    def position(self) -> Ints:
        """How many answers of the same student come before each row."""
        return np.arange(len(self)) - np.repeat(self.starts[:-1], self.lengths)

    @property
    def again(self) -> Mask:
        """Whether each row's student had answered its exercise before."""
        return pd.Index(self.student.astype(np.int64) * len(self.bank) + self.exercise).duplicated()

    def student_code(self, student: str) -> int:
        student = student if student in self._student_codes else to_half_width(str(student))
        if student not in self._student_codes:
            raise unknown("student", student, self.students, self.source)
        return self._student_codes[student]

    def exercise_code(self, exercise: str) -> int:
        if exercise not in self.bank.codes:
            raise unknown("exercise", exercise, self.bank.codes, self.source)
        return self.bank.codes[exercise]

    def of_students(self, students: ArrayLike) -> "Log":
        """The log of these students (positions or a mask), in the order given."""
        chosen = np.arange(len(self.students))[np.asarray(students)]
        lengths = self.lengths[chosen]
        return self.regroup(ranges(self.starts[chosen], lengths), lengths, self.students[chosen])

    def regroup(self, rows: Ints, lengths: ArrayLike, students: NDArray[np.object_]) -> "Log":
        """A log of `rows`, cut into histories of these `lengths` (0 is allowed)."""
        columns = {name: getattr(self, name)[rows] for name in _COLUMNS}
        verdicts = None if self.verdicts is None else self.verdicts[rows]
        return replace(
            self,
            students=students,
            starts=offsets(lengths),
            verdicts=verdicts,
            other_columns=self.other_columns and self.other_columns.take(rows),
            **columns,
        )

    def answers(self, student: int = 0) -> list[Answer]:
        """One student's history as objects."""
        return self.answers_at(np.arange(*self.starts[student : student + 2]))

    def answers_at(self, rows: Ints) -> list[Answer]:
        numbers = rows + 1 - self.starts[np.searchsorted(self.starts, rows, side="right") - 1]
        columns = (getattr(self, name)[rows].tolist() for name in _COLUMNS)
        graded = [None] * len(rows) if self.verdicts is None else self.verdicts[rows]
        others = self.other_columns.take(rows).cells() if self.other_columns else [{} for _ in rows]
        return [
            Answer(
                number,
                self.bank[exercise],
                bool(correct),
                *(None if value != value else value for value in (time, score, duration)),
                response=self.responses[response] if response >= 0 else None,
                verdicts=verdicts,
                columns=other,
            )
            for number, verdicts, other, exercise, correct, time, score, duration, response in zip(
                numbers.tolist(), graded, others, *columns, strict=True
            )
        ]

    def digest(self, *, other_columns: bool = False) -> str:
        """A hash of the students, their answers and the exercises. Comparison configs store it.

        Args:
            other_columns: Also hash the cells of `Answer.columns`, for work that may read them.
        """
        content = hashlib.sha256(repr((self.students.tolist(), self.responses)).encode())
        content.update(repr((self.bank.exercises, self.clock)).encode())
        for name in ("starts", *_COLUMNS):
            content.update(pd.util.hash_array(getattr(self, name).astype(float)).tobytes())
        verdicts: list[Verdicts | None] = [] if self.verdicts is None else self.verdicts.tolist()
        content.update(repr(verdicts).encode())
        if other_columns and self.other_columns:
            for header, texts in sorted(self.other_columns.texts().items()):
                if texts.any():
                    content.update(repr((header, texts.tolist())).encode())
        return content.hexdigest()

    @cached_property
    def _student_codes(self) -> dict[str, int]:
        return {student: code for code, student in enumerate(self.students)}
