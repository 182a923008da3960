"""The answers to predict, under each protocol."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..records import Log, Queries
from ..records.arrays import Ints
from ..records.folds import student_folds
from .design import Design


@dataclass(frozen=True, eq=False)
class Targets:
    """Rows of `log` in order, repeat by repeat. Each may use its student's first `seen` answers."""

    log: Log
    row: Ints
    student: Ints
    seen: Ints
    repeat: Ints

    def __len__(self) -> int:
        return len(self.row)

    @classmethod
    def draw(cls, log: Log, design: Design, seed: int) -> "Targets":
        student, position = log.student, log.position.astype(np.int32)
        seen = (log.lengths * 4 // 5)[student] if design.protocol == "paper" else position
        eligible = np.flatnonzero(position >= seen)
        draws = [_sample(log, eligible, design, seed, repeat) for repeat in range(design.repeats)]
        row = np.concatenate(draws)
        repeat = np.repeat(np.arange(design.repeats, dtype=np.int8), list(map(len, draws)))
        return cls(log, row, student[row], seen[row], repeat)

    @property
    def correct(self) -> Ints:
        return self.log.correct[self.row]

    @property
    def number(self) -> Ints:
        """Each target's place in its student's history, from 1."""
        return self.row - self.log.starts[self.student] + 1

    def take(self, index: Ints) -> "Targets":
        parts = (self.row, self.student, self.seen, self.repeat)
        return Targets(self.log, *(part[index] for part in parts))

    def queries(self, index: Ints) -> Queries:
        """Some targets of one repeat, over the histories of their own students alone."""
        student, students = pd.factorize(self.student[index])
        log = self.log.of_students(students)
        rows = self.row[index] + (log.starts[:-1] - self.log.starts[students])[student]
        return Queries.at_rows(log, rows, self.seen[index])

    def frame(self) -> pd.DataFrame:
        """Who answered what, and how it went; with the repeat, if there are several."""
        exercises = pd.array(list(self.log.bank.codes), dtype="str")
        frame = pd.DataFrame(
            {
                "student": pd.array(self.log.students, dtype="str").take(self.student),
                "exercise": exercises.take(self.log.exercise[self.row]),
                "correct": self.correct,
            }
        )
        return frame.assign(repeat=self.repeat + 1) if self.repeat.any() else frame


def _sample(log: Log, rows: Ints, design: Design, seed: int, repeat: int) -> Ints:
    """A smaller sample of either kind lies within a larger one, so cached replies carry over."""
    random = np.random.default_rng([seed, repeat])
    if design.sample is not None:
        rank = student_folds(log, len(log.students), int(random.integers(2**31)))
        rows = rows[rank[log.student[rows]] < design.sample]
    if design.max_targets is not None:
        rows = np.sort(random.permutation(rows)[: design.max_targets])
    return rows
