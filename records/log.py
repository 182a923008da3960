"""The log, which holds every student's answers in order as columns, and one answer of it."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import starmap
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..utils.arrays import Floats, Ints, Mask, offsets, ranges
from ..utils.errors import unknown
from .cell_text import to_half_width
from .exercise import Bank, Exercise
from .other_columns import SKIPPED, OtherColumns
from .read_summary import ReadSummary
from .verdicts import Verdicts

# What the `time` column holds. "order": numbers that only sort, or nothing. "answered" and
# "shown": epoch seconds at which the answer came in, or at which the exercise appeared.
Clock = Literal["order", "answered", "shown"]

_COLUMNS = ("exercise", "correct", "time", "score", "duration", "response")


@dataclass(frozen=True, slots=True)
class Answer:
    """One answer that a student has given.

    Attributes:
        number: Its place in the student's history, from 1. Explanations cite it.
        exercise: The exercise answered.
        correct: Whether it was right.
        time: Epoch seconds, or a number that only sorts, as the log's `clock` says.
        score: The share of full marks, from 0 to 1, where the log has scores.
        duration: The seconds that it took.
        response: What the student chose or wrote.
        verdicts: The grader's verdicts, if the response is a program.
        columns: The cells of its row in the log's other columns, by header, without blank ones.
    """

    number: int
    exercise: Exercise
    correct: bool
    time: float | None = None
    score: float | None = None
    duration: float | None = None
    response: str | None = None
    verdicts: Verdicts | None = None
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)

    @property
    def skipped(self) -> bool:
        """Whether it was left blank in a finished attempt, and so is wrong."""
        return not self.correct and self.columns.get(SKIPPED) == "1"


@dataclass(frozen=True, eq=False, repr=False)
class Log:
    """Every student's answers, as arrays with a row an answer. `read_log` makes one.

    Student `s` has the rows `starts[s]:starts[s + 1]`, oldest first. A missing time, score or
    duration is NaN, and a missing response is -1.

    Attributes:
        students: The ids, in order of first appearance in the input.
        starts: Each student's first row, and then the number of rows.
        bank: The exercises and their concepts.
        exercise: Each row's exercise, as a position in `bank`.
        correct: 1 for a right answer, and 0 for a wrong one.
        time: Epoch seconds, or numbers that only sort, as `clock` says.
        score: The share of full marks, from 0 to 1.
        duration: The seconds that the answer took.
        response: What the student chose or wrote, as a position in `responses`.
        responses: The distinct responses.
        clock: Whether times say when an exercise was `"answered"` or `"shown"`, or only `"order"`.
        source: What messages call the input.
        names: The students' names, by id.
        reading: How the input was read, and what was set aside.
        verdicts: In a log of programs, each row's `Verdicts` or None.
        other_columns: The cells that `Answer.columns` is filled from.

    Example:
        >>> from whykt.records import read_log
        >>> log = read_log("demo")
        >>> log.answers(log.student_code("s2"))[0].number
        1
        >>> log.of_students([0, 1]).students.tolist()
        ['s1', 's2']
    """

    students: NDArray[np.object_]
    starts: Ints
    bank: Bank
    exercise: Ints
    correct: Ints
    time: Floats
    score: Floats
    duration: Floats
    response: Ints
    responses: tuple[str, ...] = ()
    clock: Clock = "order"
    source: str = "the log"
    names: Mapping[str, str] = field(default_factory=dict)
    reading: ReadSummary = field(default_factory=ReadSummary)
    verdicts: NDArray[np.object_] | None = None
    other_columns: OtherColumns | None = None

    @classmethod
    def of_bank(cls, bank: Bank) -> "Log":
        """A log of these exercises, with no student."""
        codes, numbers = np.zeros(0, np.int32), np.zeros(0)
        rows = codes, np.zeros(0, np.int8), numbers, numbers, numbers, codes
        return cls(np.zeros(0, object), np.zeros(1, np.int64), bank, *rows)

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

    @property
    def credit(self) -> Floats:
        """Each row's score, or else its outcome."""
        return np.where(np.isnan(self.score), self.correct, self.score).astype(float)

    def student_code(self, student: str) -> int:
        """The position in `students` of the student with this id."""
        student = student if student in self._student_codes else to_half_width(str(student))
        if student not in self._student_codes:
            raise unknown("student", student, self.students, self.source)
        return self._student_codes[student]

    def exercise_code(self, exercise: str) -> int:
        """The position in `bank` of the exercise with this id."""
        if exercise not in self.bank.codes:
            raise unknown("exercise", exercise, self.bank.codes, self.source)
        return self.bank.codes[exercise]

    def of_students(self, students: ArrayLike) -> "Log":
        """The log of these students (positions or a mask), in the order given."""
        chosen = np.arange(len(self.students))[np.asarray(students)]
        lengths = self.lengths[chosen]
        return self.regroup(ranges(self.starts[chosen], lengths), lengths, self.students[chosen])

    def regroup(self, rows: Ints, lengths: ArrayLike, students: NDArray[np.object_]) -> "Log":
        """A log of some rows, cut into new histories.

        Args:
            rows: The rows to take, in order. A row may be taken more than once.
            lengths: How many of them each history has, which may be 0.
            students: The id for each history.
        """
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

    def extended(self, exercises: Ints, **given: float | None) -> "Log":
        """A log of one student, with a further answer to each of `exercises`.

        `given` is their `correct`, and any `time` or `score`. They have no response.
        """
        count, blank = len(exercises), {"time": np.nan, "score": np.nan, "duration": np.nan}
        added = blank | {"response": -1, "exercise": exercises}
        added |= {name: value for name, value in given.items() if value is not None}
        columns = {
            name: np.append(old, np.full(count, added[name], old.dtype))
            for name in _COLUMNS
            for old in [getattr(self, name)]
        }
        return replace(
            self,
            starts=np.array([0, len(self) + count]),
            verdicts=None
            if self.verdicts is None
            else np.append(self.verdicts, np.full(count, None)),
            other_columns=self.other_columns and self.other_columns.extended(count),
            **columns,
        )

    def with_answers(self, student: str, answers: Sequence[Answer]) -> "Log":
        """A log of one student's `answers`, on this log's exercises. It inverts `answers`."""
        texts = pd.Series([each.response for each in answers], dtype=object)
        response, responses = texts.factorize()
        values = {
            "exercise": [self.bank.codes[each.exercise.id] for each in answers],
            "response": response,
            **{
                name: [getattr(each, name) for each in answers]
                for name in ("correct", "time", "score", "duration")
            },
        }
        verdicts = np.fromiter((each.verdicts for each in answers), object, len(answers))
        log = replace(
            self,
            students=np.array([student], object),
            starts=offsets([len(answers)]),
            responses=tuple(responses),
            names={},
            verdicts=None if self.verdicts is None else verdicts,
            other_columns=OtherColumns.of_cells([each.columns for each in answers]),
            **{name: np.array(values[name], getattr(self, name).dtype) for name in _COLUMNS},
        )
        if all(each.number == number for number, each in enumerate(answers, 1)):
            log._known_answers.extend(answers)
        return log

    def answers(self, student: int = 0) -> list[Answer]:
        """The answers of the student at this position in `students`, oldest first."""
        if self._known_answers:
            return list(self._known_answers)
        return self.answers_at(np.arange(*self.starts[student : student + 2]))

    def answers_at(self, rows: Ints) -> list[Answer]:
        """The answers in these rows."""
        numbers = rows + 1 - self.starts[np.searchsorted(self.starts, rows, side="right") - 1]
        measures = (
            [None if value != value else value for value in column[rows].tolist()]
            for column in (self.time, self.score, self.duration)
        )
        fields = (
            numbers.tolist(),
            map(self.bank.exercises.__getitem__, self.exercise[rows].tolist()),
            (self.correct[rows] != 0).tolist(),
            *measures,
            [self.responses[code] if code >= 0 else None for code in self.response[rows].tolist()],
            [None] * len(rows) if self.verdicts is None else self.verdicts[rows],
            self.other_columns.take(rows).cells() if self.other_columns else [{} for _ in rows],
        )
        return list(starmap(Answer, zip(*fields, strict=True)))

    def digest(self, *, other_columns: bool = False) -> str:
        """A hash of the students, their answers and the exercises. Comparison configs store it.

        Args:
            other_columns: Also hash the cells of `Answer.columns`, for work that may read them.
        """
        content = hashlib.sha256(repr((self.students.tolist(), self.responses)).encode())
        content.update(repr((self.bank.exercises, self.clock)).encode())
        if any(annotations := [exercise.annotations for exercise in self.bank]):
            content.update(repr(annotations).encode())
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
    def _known_answers(self) -> list[Answer]:
        """Those that a log of one student was made from, so that they needn't be built again."""
        return []

    @cached_property
    def _student_codes(self) -> dict[str, int]:
        return {student: code for code, student in enumerate(self.students)}
