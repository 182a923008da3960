"""Who is learnt from and who is predicted. Nobody is both, for their own predictions."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from ..records import Bank, Log, LogSource, Queries, Source, read_log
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


@dataclass(frozen=True)
class Batch:
    """Targets of one fold and one repeat. `index` says where they are among all the targets."""

    fold: int
    repeat: int
    index: Ints


@dataclass(frozen=True, eq=False)
class Split:
    """Test students whose id is also in `train` are dealt into folds; the rest join the first.

    A fold learns from every training student but its own. With one log, that is cross-validation.
    """

    train: Log
    test: Log
    seed: int

    @classmethod
    def read(
        cls, log: LogSource, test: LogSource | None, exercises: Source | None, seed: int
    ) -> "Split":
        train = read_log(log, exercises)
        if test is None:
            return cls(train, train, seed)
        return cls(train, _described(read_log(test, exercises), train.bank), seed)

    def folds(self, design: Design) -> Ints:
        """Each test student's fold."""
        shared, folds = self._namesake >= 0, np.zeros(len(self.test.students), np.int32)
        names = replace(self.test, students=self.test.students[shared])
        folds[shared] = student_folds(names, design.folds, self.seed)
        return folds

    def learners(self, design: Design, fold: int) -> Ints:
        """The training students of a fold, in file order."""
        own = self._namesake[self.folds(design) == fold]
        return np.setdiff1d(np.arange(len(self.train.students)), own)[: design.cohort]

    def cohort(self, design: Design, fold: int) -> Log:
        return self.train.of_students(self.learners(design, fold))

    def batches(self, design: Design, targets: Targets, size: int) -> list[Batch]:
        """At most `size` targets at a time."""
        group, batches = self.folds(design)[targets.student] * design.repeats + targets.repeat, []
        for key in np.flatnonzero(np.bincount(group)).tolist():
            members = np.flatnonzero(group == key)
            pieces = np.split(members, range(size, len(members), size))
            batches += [Batch(*divmod(key, design.repeats), index) for index in pieces]
        return batches

    @property
    def paths(self) -> list[Path]:
        """The files that the logs were read from."""
        return [*self.train.reading.paths, *self.test.reading.paths]

    def notes(self) -> list[str]:
        if len(self.train.students) == 1 and self.test is self.train:
            return ["The log has one student, so there is nobody to learn from."]
        if self.test is self.train:
            return ["Folds of students are pooled, which costs the weakest predictors a little."]
        shared = int((self._namesake >= 0).sum())
        note = (
            f"{shared:,} of the test students have an id that is also in the training log. They "
            "are predicted in folds, each by a model that learnt from none of the fold's ids."
        )
        return [note] if shared else []

    @cached_property
    def digests(self) -> dict[str, str | None]:
        test = None if self.test is self.train else self.test.digest()
        return {"log": self.train.digest(), "test": test}

    @cached_property
    def _namesake(self) -> Ints:
        """For each test student, the training student with that id, or -1."""
        return pd.Index(self.train.students).get_indexer(pd.Index(self.test.students))


def _described(test: Log, known: Bank) -> Log:
    """Where the test log leaves out an exercise's concepts or text, the training log's stand."""
    exercises = list(test.bank)
    for code, own in enumerate(exercises):
        if own.id in known.codes:
            other = known[known.codes[own.id]]
            concepts, text = own.concepts or other.concepts, own.text or other.text
            answer, tests = own.answer or other.answer, own.tests or other.tests
            exercises[code] = replace(own, concepts=concepts, text=text, answer=answer, tests=tests)
    return replace(test, bank=Bank(exercises, test.bank.links or known.links))
