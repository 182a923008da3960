"""What other students did: on one exercise, and among those most like this student."""

from collections import Counter
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field

import numpy as np

from ..records import Answer, Exercise, Log
from ..utils.arrays import Floats, Ints

_FEWEST = 3  # students, behind a share or a response


@dataclass(frozen=True)
class Peer:
    """Another student, who matched this one's outcome on `agreed` of `shared` exercises."""

    agreed: int
    shared: int
    correct: bool  # on the target
    student: str = field(default="", repr=False, compare=False)  # for erasure; never shown


class Cohort:
    """The first attempts of students other than the one being traced."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._student = log.student
        rows = np.flatnonzero(~log.again)
        self._rows = rows[np.argsort(log.exercise[rows], kind="stable")]
        self._starts = np.searchsorted(log.exercise[self._rows], np.arange(len(log.bank) + 1))
        self._left_out = -1
        self._tallies = self._count(self._rows)

    def without(self, student: int) -> "Cohort":
        """The same cohort less one student, at no cost."""
        others = copy(self)
        others._left_out = student
        return others

    @property
    def log(self) -> Log:
        """All their answers."""
        if self._left_out < 0:
            return self._log
        return self._log.of_students(np.arange(len(self._log.students)) != self._left_out)

    def tally(self, exercise: Exercise) -> tuple[int, int]:
        """How many got it right at their first attempt, and how many tried it."""
        rows = self._first_attempts(exercise)
        return int(self._log.correct[rows].sum()), len(rows)

    def shares(self, log: Log, exercises: Ints | None = None) -> Floats:
        """The share right at a first attempt, for each row of `log` or for some of its exercises.

        It is NaN where fewer than three have tried.
        """
        codes, own = log.exercise if exercises is None else exercises, self._log
        if log.bank is not own.bank:
            used, inverse = np.unique(codes, return_inverse=True)
            known = [own.bank.codes.get(log.bank[code].id, -1) for code in used.tolist()]
            codes = np.array(known, int)[inverse]
        right, tried = self._tallies[:, codes]
        if self._left_out >= 0:
            rows = np.arange(*own.starts[self._left_out : self._left_out + 2])
            first = rows[np.unique(own.exercise[rows], return_index=True)[1]]
            right, tried = np.array([right, tried]) - self._count(first)[:, codes]
        return np.where(tried >= _FEWEST, right / np.maximum(tried, 1), np.nan)

    def wrong_responses(self, exercise: Exercise, most: int = 4) -> list[tuple[str, int]]:
        """The commonest wrong first responses, with their counts. A rare one is left out."""
        rows = self._first_attempts(exercise)
        given = self._log.response[rows[self._log.correct[rows] == 0]]
        common = Counter(given[given >= 0].tolist()).most_common(most)
        return [(self._log.responses[code], count) for code, count in common if count >= _FEWEST]

    def peers(self, answers: Sequence[Answer], target: Exercise, count: int) -> list[Peer]:
        """Of those who tried the target, the `count` whose outcomes agree most with `answers`."""
        if not count:
            return []
        agreed, shared = np.zeros((2, len(self._log.students)), dtype=int)
        for answer in {answer.exercise.id: answer for answer in reversed(answers)}.values():
            if answer.exercise.id != target.id:
                rows = self._first_attempts(answer.exercise)
                shared[self._student[rows]] += 1
                agreed[self._student[rows]] += self._log.correct[rows] == answer.correct
        rows = self._first_attempts(target)
        rows = rows[shared[self._student[rows]] > 0]
        who = self._student[rows]
        likeness = (agreed[who] + 1) / (shared[who] + 2)  # smoothed, so one match counts little
        ids, correct = self._log.students[who], self._log.correct[rows]
        return [
            Peer(int(agreed[who[i]]), int(shared[who[i]]), bool(correct[i]), str(ids[i]))
            for i in np.lexsort((ids, -likeness))[:count]
        ]

    def _count(self, rows: Ints) -> Floats:
        """By exercise, and 0 for an unknown one: how many of these rows are right, and in all."""
        exercise, size = self._log.exercise[rows], len(self._log.bank) + 1
        right = np.bincount(exercise, self._log.correct[rows], size)
        return np.array([right, np.bincount(exercise, minlength=size)], float)

    def _first_attempts(self, exercise: Exercise) -> Ints:
        code = self._log.bank.codes.get(exercise.id)
        rows = self._rows[slice(0) if code is None else slice(*self._starts[code : code + 2])]
        return rows[self._student[rows] != self._left_out]
