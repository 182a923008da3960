"""Which answers are predicted, and which students are learnt from. No student is in both."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import pandas as pd

from ..graph.held_out import Folds
from ..graph.state import TraceRequest
from ..models.deduplicate import copies_among
from ..records import Answer, Bank, Log, LogSource, Queries, Source, read_log
from ..records.folds import student_folds
from ..records.moments import Moment
from ..utils.arrays import Ints
from ..utils.errors import InputError, unknown, whole_number
from .time_split import split_by_time

ProtocolName = Literal["next", "paper"]
SplitName = Literal["students", "time"]

_LEAST = {"cohort": 0, "folds": 2, "sample": 1, "repeats": 1, "max_targets": 1}
_MOST_REPEATS = 100
HISTORY_BINS = (0, 1, 5, 10, 20, 50, 100, 200, 2**31 - 1)  # of earlier answers, in breakdowns


@dataclass(frozen=True)
class Design:
    """Each field is the command-line option of the same name. `None` means all.

    Attributes:
        protocol: `next` predicts each answer from the earlier ones. `paper` predicts a student's
            last 20% from their first 80%.
        cohort: Learn from only the first N training students.
        folds: Folds of students, where there is no test log.
        sample: Test students drawn in each repeat.
        repeats: How many draws are pooled.
        max_targets: Answers drawn in each repeat.
    """

    protocol: ProtocolName = "next"
    cohort: int | None = None
    folds: int = 5
    sample: int | None = None
    repeats: int = 1
    max_targets: int | None = None

    def __post_init__(self) -> None:
        if self.protocol not in get_args(ProtocolName):
            raise unknown("protocol", self.protocol, get_args(ProtocolName))
        for name, least in _LEAST.items():
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, whole_number(name, value, least))
        if self.repeats > _MOST_REPEATS:
            raise InputError(f"repeats can be {_MOST_REPEATS} at most, not {self.repeats}.")

    @property
    def sampling(self) -> "Design":
        """The part that decides the targets. Designs that share it can be compared in pairs."""
        return replace(self, cohort=None, folds=Design.folds)


@dataclass(frozen=True, eq=False)
class Targets:
    """The answers to predict: rows of `log` in order, repeat by repeat.

    Each prediction may use its student's first `seen` answers.
    """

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

    @cached_property
    def answers(self) -> list[Answer]:
        return self.log.answers_at(self.row)

    def requests(self, index: Ints) -> list[TraceRequest]:
        """Some targets, as input for the graph."""
        some = self.take(index)
        parts = self.log.students[some.student], some.number.tolist(), some.seen.tolist()
        return [{"student": s, "at": at, "seen": seen} for s, at, seen in zip(*parts, strict=True)]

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
    """The design's draw of `rows`. A smaller draw is part of a larger, so replies are reused."""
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
    """The training log and the test log. With one log as both, it is cross-validated."""

    train: Log
    test: Log
    seed: int
    note: str = ""  # on how it was made
    _folds: dict[object, Folds] = field(default_factory=dict, repr=False)

    @classmethod
    def read(
        cls,
        log: LogSource,
        test: LogSource | None,
        exercises: Source | None,
        seed: int,
        split: SplitName | None = None,
        cut: Moment | None = None,
    ) -> "Split":
        """Read the logs. The last two arguments are those of `evaluate`."""
        if split not in (None, *get_args(SplitName)):
            raise unknown("split", str(split), get_args(SplitName))
        if cut is not None and split != "time":
            raise InputError("--cut is the date for --split time. Give both.")
        train = later = read_log(log, exercises=exercises)
        if test is not None:
            later = _with_known_exercises(read_log(test, exercises=exercises), train.bank)
        if split != "time":
            return cls(train, later, seed)
        train, later, note = split_by_time(train, later, cut)
        return cls(train, later, seed, note)

    def folds(self, design: Design) -> Folds:
        folds = Folds(self.train, self.test, design.folds, self.seed, design.cohort, self.copies)
        return self._folds.setdefault((design.folds, design.cohort), folds)

    @cached_property
    def copies(self) -> tuple[Ints, Ints]:
        """Test students, and the training students who have their records under another id."""
        if self.test is self.train:
            return copies_among(self.train)
        test, train = copies_among(_joined(self.train, self.test))
        test, count = test - len(self.train.students), len(self.train.students)
        kept = (test >= 0) & (train < count)
        test, train = test[kept], train[kept]
        other_id = self.test.students[test] != self.train.students[train]
        return test[other_id], train[other_id]

    def batches(self, design: Design, targets: Targets, size: int) -> list[Batch]:
        """At most `size` targets at a time."""
        fold = self.folds(design).of_student[targets.student]
        group, batches = fold * design.repeats + targets.repeat, []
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
        count = len(np.unique(self.copies[0]))
        copied = (
            f"{count:,} of the students predicted have a copy of their records under another id. "
            "No model that predicts one has learnt from the copy."
        )
        return [*self._notes_on_folds(), *([copied] if count else [])]

    def _notes_on_folds(self) -> list[str]:
        if len(self.train.students) == 1 and self.test is self.train:
            return ["The log has one student, so there is nobody to learn from."]
        if self.test is self.train:
            return ["Folds of students are pooled, which costs the weakest predictors a little."]
        shared = int((self.folds(Design()).in_train >= 0).sum())
        note = (
            f"{shared:,} of the test students have an id that is also in the training log. They "
            "are predicted in folds, each by a model that learnt from none of the fold's ids."
        )
        return [each for each in (self.note, shared and note) if each]

    @cached_property
    def digests(self) -> dict[str, str | None]:
        test = None if self.test is self.train else self.test.digest()
        return {"log": self.train.digest(), "test": test}


def _joined(train: Log, test: Log) -> Log:
    """Both logs' students, with their exercises and outcomes alone."""
    bank = Bank([*train.bank, *(each for each in test.bank if each.id not in train.bank.codes)])
    codes = np.array([bank.codes[each.id] for each in test.bank])
    lengths, students = np.r_[train.lengths, test.lengths], np.r_[train.students, test.students]
    both = train.regroup(np.zeros(lengths.sum(), np.int32), lengths, students)
    exercise = np.r_[train.exercise, codes[test.exercise]]
    return replace(both, bank=bank, exercise=exercise, correct=np.r_[train.correct, test.correct])


def _with_known_exercises(test: Log, known: Bank) -> Log:
    """Where the test log leaves out an exercise's concepts or text, take the training log's."""
    exercises = list(test.bank)
    for code, own in enumerate(exercises):
        if own.id in known.codes:
            other = known[known.codes[own.id]]
            concepts, text = own.concepts or other.concepts, own.text or other.text
            answer, tests = own.answer or other.answer, own.tests or other.tests
            exercises[code] = replace(own, concepts=concepts, text=text, answer=answer, tests=tests)
    return replace(test, bank=Bank(exercises, test.bank.links or known.links))
