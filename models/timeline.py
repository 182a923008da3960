"""Each query's links into its own visible past. Every feature reads history through them."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from ..records import Log, Queries
from ..records.arrays import Floats, Ints, offsets, ranges
from .running_statistics import TOTAL, running
from .vocabulary import tags_of


@dataclass(frozen=True, eq=False)
class Chain:
    """Entries of a log, each linked to the student's previous entry of the same kind.

    A query has a link to the latest visible entry of each kind that it concerns, and takes the
    mean over its links. A link to nothing is -1, so per-entry state ends with a default.
    """

    row: Ints  # by entry: its row in the log
    previous: Ints  # by entry
    latest: Ints  # by link: an entry
    query: Ints  # by link

    def read(self, state: Floats) -> Floats:
        """Each query's view of a value per entry that ends with a default."""
        return self.mean(state[self.latest])

    def mean(self, by_link: Floats) -> Floats:
        if not len(self.query) or self.query[-1] + 1 == len(self.query):
            return by_link
        return np.bincount(self.query, by_link) / np.bincount(self.query)

    def running_total(self, values: Floats, decay: float = 1.0) -> Floats:
        """After each entry, the sum of values so far, each times `decay` for every later one."""
        return self.running(TOTAL, decay, values)

    def running(self, rule: int, constant: float, values: Floats) -> Floats:
        """A tally of values, given by row, just after each entry, followed by that of none."""
        return running(rule, constant, values[self.row], self.previous)

    def ends(self) -> Ints:
        """The entries that no other follows."""
        followed = np.zeros(len(self.row) + 1, bool)
        followed[self.previous] = True
        return np.flatnonzero(~followed[:-1])


class Timeline:
    """Queries with three chains: all answers, those by concept, and attempts by exercise."""

    def __init__(self, queries: Queries) -> None:
        self.log = log = queries.history
        self.queries, self.correct = queries, log.correct.astype(float)
        self._end = end = log.starts[queries.student] + queries.seen
        rows, asked = np.arange(len(log)), np.arange(len(queries))
        previous = np.where(log.position > 0, rows - 1, -1)
        self.answers = Chain(rows, previous, np.where(queries.seen > 0, end - 1, -1), asked)
        links = _link(log.starts, log.exercise, queries.student, end, queries.exercise)
        self.attempts = Chain(rows, *links, asked)
        self._row, self.concept = tags_of(log.bank, log.exercise)
        # Row `i` has the entries `edges[i]:edges[i + 1]` of the chain of concepts.
        self.edges = offsets(np.bincount(self._row, minlength=len(log)))
        self.concepts = self.on_concepts(*tags_of(log.bank, queries.exercise))

    @property
    def chains(self) -> tuple[Chain, Chain, Chain]:
        return self.answers, self.concepts, self.attempts

    def latest_by_concept(self) -> dict[str, int]:
        """In a log of one student: the last entry of each concept, by its name."""
        ends, concepts = self.concepts.ends().tolist(), self.log.bank.concepts
        return {concepts[self.concept[entry]].name: entry for entry in ends}

    def latest_by_exercise(self) -> dict[str, int]:
        """Likewise the last attempt at each exercise, by its id."""
        ends, bank = self.attempts.ends(), self.log.bank
        codes = self.log.exercise[ends].tolist()
        return {bank[code].id: row for code, row in zip(codes, ends.tolist(), strict=True)}

    def on_concepts(self, query: Ints, wanted: Ints) -> Chain:
        """The chain of concepts, with a link from each ascending `query` to a concept `wanted`."""
        owner, stop = self.queries.student[query], self.edges[self._end[query]]
        links = _link(self.edges[self.log.starts], self.concept, owner, stop, wanted)
        return Chain(self._row, *links, query)

    @classmethod
    def of(cls, log: Log) -> "Timeline":
        """With a query for every answer, from the answers before it."""
        return cls(Queries.at_rows(log, np.arange(len(log))))


def trimmed(queries: Queries) -> Queries:
    """The same queries over only those rows that one of them may see."""
    log = queries.history
    present, student = np.unique(queries.student, return_inverse=True)
    lengths = np.zeros(len(present), np.int64)
    np.maximum.at(lengths, student, queries.seen)
    history = log.regroup(ranges(log.starts[present], lengths), lengths, log.students[present])
    return Queries(history, student, queries.seen, queries.exercise, queries.shown_at)


def _link(*arrays: Ints) -> tuple[Ints, Ints]:
    return _link_entries(*(np.ascontiguousarray(array, np.int64) for array in arrays))


@njit(cache=True, nogil=True)
def _link_entries(
    starts: Ints, kinds: Ints, owner: Ints, stop: Ints, wanted: Ints
) -> tuple[Ints, Ints]:
    """Link `k` is to the last entry of kind `wanted[k]` that `owner[k]` has before `stop[k]`."""
    previous, latest = np.empty(len(kinds), np.int64), np.empty(len(wanted), np.int64)
    last = np.full(np.append(np.append(kinds, wanted), 0).max() + 1, -1)
    link = 0
    for student in range(len(starts) - 1):
        first, end = starts[student], starts[student + 1]
        for entry in range(first, end + 1):
            while link < len(wanted) and owner[link] == student and stop[link] == entry:
                latest[link] = last[wanted[link]]
                link += 1
            if entry < end:
                previous[entry], last[kinds[entry]] = last[kinds[entry]], entry
        last[kinds[first:end]] = -1
    if link < len(wanted):
        raise ValueError("queries must be sorted by student and `seen`, within their histories")
    return previous, latest
