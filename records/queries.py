"""Many predictions asked at once, each with the part of a history that it may use."""

from dataclasses import dataclass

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
    """

    exercise: Exercise
    shown_at: float | None = None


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
        return cls(log, student, seen, log.exercise[rows], shown_at)

    @classmethod
    def after(cls, past: Log, *targets: Target) -> "Queries":
        """Queries for the `targets`, each after all of `past`, which is a log of one student."""
        codes = [past.exercise_code(target.exercise.id) for target in targets]
        times = np.array([target.shown_at for target in targets], dtype=float)
        zeros = np.zeros(len(targets), dtype=np.int64)
        return cls(
            past, zeros, zeros + len(past), np.array(codes, dtype=past.exercise.dtype), times
        )

    def take(self, chosen: Ints | slice) -> "Queries":
        """Some of the queries, in ascending order, over the same history."""
        student, seen = self.student[chosen], self.seen[chosen]
        return Queries(self.history, student, seen, self.exercise[chosen], self.shown_at[chosen])

    def limited_to(self, shots: Ints) -> "Queries":
        """The same queries, each with a history of its own that holds its shots and no more.

        `shots` has a row a query: ascending positions in the student's history, padded with -1.
        """
        kept = shots >= 0
        rows = (shots + self.history.starts[self.student, None])[kept]
        counts = kept.sum(axis=1)
        history = self.history.regroup(rows, counts, self.history.students[self.student])
        return Queries(history, np.arange(len(self)), counts, self.exercise, self.shown_at)

    def past(self, query: int) -> Log:
        """A log of the answers that one query may use, and nothing else."""
        student, seen = self.student[query], self.seen[query]
        rows = self.history.starts[student] + np.arange(seen)
        return self.history.regroup(rows, [seen], self.history.students[[student]])

    def target(self, query: int) -> Target:
        """What one query asks about."""
        shown_at = float(self.shown_at[query])
        exercise = self.history.bank[self.exercise[query]]
        return Target(exercise, None if np.isnan(shown_at) else shown_at)
