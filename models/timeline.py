"""Links from each query to the earlier answers that it may see.

The statistical models read a student's history only through these links, which is why no feature
can reach the target's outcome or a later one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from ..records import Log, Queries
from ..utils.arrays import Floats, Ints, offsets, ranges
from .running_statistics import (
    LAST,
    TOTAL,
    Columns,
    OnlineStatistics,
    Statistic,
    StatisticReader,
    running,
)
from .vocabulary import tags_of


@dataclass(frozen=True, eq=False)
class Chain:
    """Linked lists through a log: one for each student and key, such as a concept or an exercise.

    An *entry* is an answer under one key, so an answer on two concepts is two entries. A query has
    a *link* to the latest visible entry of each key that it concerns. Where there is none the link
    is -1, so an array of state by entry has one more value at its end: the initial state.

    Attributes:
        row: For each entry, its row in the log.
        previous: For each entry, the student's previous one with the same key, or -1.
        latest: For each link, the entry that it leads to, or -1.
        query: For each link, the query that it belongs to. Ascending.
    """

    row: Ints
    previous: Ints
    latest: Ints
    query: Ints

    def read(self, state: Floats) -> Floats:
        """For each query, the mean over its links of a `state` by entry."""
        return self.mean(state[self.latest])

    def mean(self, by_link: Floats) -> Floats:
        """For each query, the mean of its values in `by_link`."""
        one_link_each = not len(self.query) or self.query[-1] + 1 == len(self.query)
        if one_link_each:
            return by_link
        return np.bincount(self.query, by_link) / np.bincount(self.query)

    def running(self, rule: int, constant: float, values: Floats) -> Floats:
        """A running statistic of `values`, which are by row of the log, as a state by entry."""
        return running(rule, constant, values, self.row, self.previous)

    def read_last(self, values: Floats, default: float) -> Floats:
        """For each query, the latest of `values`, which are by row of the log, or `default`."""
        found, linked = np.full(len(self.latest), default, float), self.latest >= 0
        found[linked] = values[self.row[self.latest[linked]]]
        return self.mean(found)

    def running_total(self, values: Floats, decay: float = 1.0) -> Floats:
        """The running sum of `values`, each multiplied by `decay` for every later one."""
        return self.running(TOTAL, decay, values)

    def last_entries(self) -> Ints:
        """The entry at the end of each list."""
        followed = np.zeros(len(self.row) + 1, bool)
        followed[self.previous] = True
        return np.flatnonzero(~followed[:-1])


class BatchStatistics(StatisticReader):
    """The running statistics of many queries, computed when they are read.

    Args:
        chain: The answers that each query's statistics run over.
        signals: A value for each row of the log, by the signal's name.
    """

    def __init__(self, chain: Chain, signals: Columns) -> None:
        self._chain, self._signals = chain, signals

    def read(self, statistic: Statistic) -> Floats:
        rule, signal, constant = statistic
        if rule == LAST:  # which needs no pass over the log
            return self._chain.read_last(self._signals[signal], constant)
        return self._chain.read(self._by_entry(statistic))

    def to_online(
        self, statistics: Sequence[Statistic], latest: dict[str, int]
    ) -> OnlineStatistics:
        """Carry on with one student's `statistics` from the `latest` entry of each key."""
        entries = np.array(list(latest.values()), int)
        rows = np.column_stack([self._by_entry(each)[entries] for each in statistics]).tolist()
        return OnlineStatistics(statistics, dict(zip(latest, rows, strict=True)))

    def _by_entry(self, statistic: Statistic) -> Floats:
        rule, signal, constant = statistic
        return self._chain.running(rule, constant, self._signals[signal])


class Timeline:
    """Queries, linked to their students' earlier answers in three ways.

    Args:
        queries: The queries, sorted by student and then by how many answers they see.

    Attributes:
        log: The queries' history.
        correct: The outcome of each row of the log, as a float.
        answers: The chain of all of a student's answers.
        concepts: The chain of their answers on each concept.
        attempts: The chain of their attempts at each exercise.
        concept: The concept code of each entry of `concepts`.
        entry_starts: Row `i` has the entries `entry_starts[i]:entry_starts[i + 1]` of `concepts`.

    Example:
        >>> import pandas as pd
        >>> from whykt.records import read_log
        >>> frame = pd.DataFrame({"student": "s", "exercise": list("aba"), "correct": [1, 0, 1]})
        >>> timeline = Timeline.of(read_log(frame))
        >>> timeline.answers.latest.tolist(), timeline.attempts.latest.tolist()
        ([-1, 0, 1], [-1, -1, 0])
    """

    def __init__(self, queries: Queries) -> None:
        log = queries.history
        self.queries, self.log = queries, log
        self.correct = log.correct.astype(float)
        self._first_hidden_row = hidden = log.starts[queries.student] + queries.seen

        rows, each_query = np.arange(len(log)), np.arange(len(queries))
        previous = np.where(log.position > 0, rows - 1, -1)
        latest = np.where(queries.seen > 0, hidden - 1, -1)
        self.answers = Chain(rows, previous, latest, each_query)

        previous, latest = _link(
            log.starts, log.exercise, queries.student, hidden, queries.exercise
        )
        self.attempts = Chain(rows, previous, latest, each_query)

        self._entry_row, self.concept = tags_of(log.bank, log.exercise)
        self.entry_starts = offsets(np.bincount(self._entry_row, minlength=len(log)))
        self.concepts = self.on_concepts(*tags_of(log.bank, queries.exercise))

    @classmethod
    def of(cls, log: Log) -> "Timeline":
        """With a query for every answer of `log`, which sees all the answers before it."""
        return cls(Queries.at_rows(log, np.arange(len(log))))

    @property
    def chains(self) -> tuple[Chain, Chain, Chain]:
        """`answers`, `concepts` and `attempts`."""
        return self.answers, self.concepts, self.attempts

    def on_concepts(self, query: Ints, concept: Ints) -> Chain:
        """The chain of concepts, with a link from each `query`, ascending, to each `concept`."""
        student = self.queries.student[query]
        first_hidden = self.entry_starts[self._first_hidden_row[query]]
        starts = self.entry_starts[self.log.starts]
        previous, latest = _link(starts, self.concept, student, first_hidden, concept)
        return Chain(self._entry_row, previous, latest, query)

    def latest_by_concept(self) -> dict[str, int]:
        """In a log of one student: the last entry of each concept, by its name."""
        entries, concepts = self.concepts.last_entries().tolist(), self.log.bank.concepts
        return {concepts[self.concept[entry]].name: entry for entry in entries}

    def latest_by_exercise(self) -> dict[str, int]:
        """In a log of one student: the row of the last attempt at each exercise, by its id."""
        rows, bank = self.attempts.last_entries(), self.log.bank
        codes = self.log.exercise[rows].tolist()
        return {bank[code].id: row for code, row in zip(codes, rows.tolist(), strict=True)}


def without_hidden_rows(queries: Queries) -> Queries:
    """The same `queries`, over a history of only the rows that at least one of them may see."""
    log = queries.history
    present, student = np.unique(queries.student, return_inverse=True)
    lengths = np.zeros(len(present), np.int64)
    np.maximum.at(lengths, student, queries.seen)
    if len(present) == len(log.students) and lengths.sum() == len(log):
        return queries
    history = log.regroup(ranges(log.starts[present], lengths), lengths, log.students[present])
    return replace(queries, history=history, student=student)


def _link(*arrays: Ints) -> tuple[Ints, Ints]:
    """Call `_link_entries` with one type of array, so that it is compiled only once."""
    return _link_entries(*(np.ascontiguousarray(array, np.int64) for array in arrays))


@njit(cache=True, nogil=True)
def _link_entries(
    starts: Ints, keys: Ints, link_student: Ints, first_hidden: Ints, link_key: Ints
) -> tuple[Ints, Ints]:
    """A chain's `previous` and `latest`, in one pass.

    Student `s` has the entries `starts[s]:starts[s + 1]`. Link `k` leads to the last entry with the
    key `link_key[k]` that `link_student[k]` has before the entry `first_hidden[k]`.
    """
    links = len(link_key)
    previous, latest = np.empty(len(keys), np.int64), np.empty(links, np.int64)
    last_of_key = np.full(np.append(np.append(keys, link_key), 0).max() + 1, -1)
    link = 0
    for student in range(len(starts) - 1):
        first, end = starts[student], starts[student + 1]
        for entry in range(first, end + 1):
            while link < links and link_student[link] == student and first_hidden[link] == entry:
                latest[link] = last_of_key[link_key[link]]
                link += 1
            if entry < end:
                previous[entry] = last_of_key[keys[entry]]
                last_of_key[keys[entry]] = entry
        last_of_key[keys[first:end]] = -1
    if link < links:
        raise ValueError("queries must be sorted by student and `seen`, within their histories")
    return previous, latest
