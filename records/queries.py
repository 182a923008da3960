"""Many predictions asked at once, each with the part of a history that it may use."""

from dataclasses import dataclass, replace

import numpy as np

from ..utils.arrays import Floats, Ints
from .exercise import Exercise
from .log import Log


@dataclass(frozen=True, slots=True)
class Target:
    """The exercise to predict. It has no field that could give its outcome away.

    Attributes:
        exercise: The exercise.
        shown_at: When it appeared, in epoch seconds, if the log's times say that.
        number: Its place in the student's history, from 1. By default it directly follows the past.
    """

    exercise: Exercise
    shown_at: float | None = None
    number: int | None = None


@dataclass(frozen=True, eq=False)
class Queries:
    """A batch of predictions to make, each for one student and one exercise.

    Queries are sorted by student, and then by `seen`. They hold no outcome of their own.

    Attributes:
        history: The log that the students' answers come from.
        student: Positions in `history.students`.
        seen: How many of the student's answers each query may use.
        exercise: Positions in `history.bank`.
        shown_at: When the exercise appeared, if the log's times say that, and else NaN.
        withheld: How many of the student's earlier answers the query may not use.
        ahead: How many of those come after the latest that it may use.

    Example:
        >>> from whykt.records import read_log
        >>> queries = Queries.at_rows(read_log("demo"), np.array([0, 3]))
        >>> len(queries.past(1))
        3
    """

    history: Log
    student: Ints
    seen: Ints
    exercise: Ints
    shown_at: Floats
    withheld: Ints
    ahead: Ints

    def __len__(self) -> int:
        return len(self.student)

    @classmethod
    def at_rows(cls, log: Log, rows: Ints, seen: Ints | None = None) -> "Queries":
        """Queries for the answers in some rows of a log.

        Args:
            log: The log.
            rows: The rows to predict, ascending.
            seen: The most answers that each query may use. By default, all before its row.
        """
        student = np.searchsorted(log.starts, rows, side="right") - 1
        earlier = rows - log.starts[student]
        shown_at = log.time[rows] if log.clock == "shown" else np.full(len(rows), np.nan)
        seen = earlier if seen is None else np.minimum(seen, earlier)
        return cls(log, student, seen, log.exercise[rows], shown_at, earlier - seen, earlier - seen)

    @classmethod
    def at_ends(cls, log: Log, student: Ints, exercise: Ints) -> "Queries":
        """Queries for each `exercise`, directly after all the answers of each `student`."""
        no_time, none = np.full(len(student), np.nan), np.zeros(len(student), np.int64)
        return cls(log, student, log.lengths[student], exercise, no_time, none, none)

    @classmethod
    def after(cls, past: Log, *targets: Target, latest: int | None = None) -> "Queries":
        """Queries for the `targets`, each after all of `past`, which is a log of one student.

        If `past` is a selection of the student's answers, `latest` is the number of its last.
        """
        codes = [past.exercise_code(target.exercise.id) for target in targets]
        earlier = np.array([(each.number or len(past) + 1) - 1 for each in targets], np.int64)
        return cls(
            history=past,
            student=np.zeros(len(targets), np.int64),
            seen=np.full(len(targets), len(past)),
            exercise=np.array(codes, past.exercise.dtype),
            shown_at=np.array([target.shown_at for target in targets], float),
            withheld=earlier - len(past),
            ahead=earlier - (len(past) if latest is None else latest),
        )

    def take(self, chosen: Ints | slice) -> "Queries":
        """Some of the queries, in ascending order, over the same history."""
        names = ("student", "seen", "exercise", "shown_at", "withheld", "ahead")
        return replace(self, **{name: getattr(self, name)[chosen] for name in names})

    def limited_to(self, shots: Ints) -> "Queries":
        """The same queries, each with a history of its own that holds its shots and no more.

        `shots` has a row a query: ascending positions in the student's history, padded with -1.
        """
        kept = shots >= 0
        rows = (shots + self.history.starts[self.student, None])[kept]
        counts = kept.sum(axis=1)
        history = self.history.regroup(rows, counts, self.history.students[self.student])
        earlier, latest = self.seen + self.withheld, shots.max(axis=1, initial=-1) + 1
        return replace(
            self,
            history=history,
            student=np.arange(len(self)),
            seen=counts,
            withheld=earlier - counts,
            ahead=self.ahead + self.seen - latest,
        )

    def past(self, query: int) -> Log:
        """A log of the answers that one query may use, and nothing else."""
        student, seen = self.student[query], self.seen[query]
        rows = self.history.starts[student] + np.arange(seen)
        return self.history.regroup(rows, [seen], self.history.students[[student]])

    def target(self, query: int) -> Target:
        """What one query asks about."""
        shown_at = float(self.shown_at[query])
        exercise = self.history.bank[self.exercise[query]]
        number = int(self.seen[query] + self.withheld[query]) + 1
        return Target(exercise, None if np.isnan(shown_at) else shown_at, number)
