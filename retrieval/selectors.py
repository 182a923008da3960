"""whykt's selectors that read no outcome. Each takes time in proportion to a history's length."""

import zlib
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from ..records import Bank, InputError, Queries
from ..utils.arrays import Floats, Ints, ranges
from .base import Selector
from .index import ExerciseIndex, document

_SCORES_AT_ONCE = 2_000_000  # however long a history is
_QUERIES_AT_ONCE = 256  # of one student
_DRAWN_FROM = 512  # evenly spaced answers, of a history that is longer


class First(Selector):
    name = "first"

    def pick(self, queries: Queries, k: int) -> Ints:
        first = np.arange(min(k, queries.seen.max(initial=0)))
        return np.where(first < queries.seen[:, None], first, -1)


class Recent(Selector):
    name = "recent"

    def pick(self, queries: Queries, k: int) -> Ints:
        first = First().pick(queries, k)
        return np.where(first < 0, -1, first + np.maximum(queries.seen[:, None] - k, 0))


@dataclass
class Random(Selector):
    """A draw that depends on the seed, the student and the target, and on no other query."""

    seed: int = 0
    name = "random"

    def pick(self, queries: Queries, k: int) -> Ints:
        shots, to_draw = First().pick(queries, k), np.flatnonzero(queries.seen > k)
        for block in _blocks(queries, to_draw) if k else ():
            shots[block] = self._draw(queries.take(block), k)
        return shots

    def _draw(self, queries: Queries, k: int) -> Ints:
        log, seen = queries.history, queries.seen[:, None].astype(np.int64)
        prefix = f"{self.seed}|{log.students[queries.student[0]]}"
        draws = [
            [zlib.crc32(f"{prefix}|{count}|{log.bank[code].id}".encode())]
            for count, code in zip(queries.seen.tolist(), queries.exercise.tolist(), strict=True)
        ]
        slots = np.minimum(seen, max(_DRAWN_FROM, 4 * k))
        slot = np.arange(slots.max())
        cells = (np.array(draws) << 31) + slot
        scores = pd.util.hash_array(cells.ravel()).reshape(cells.shape) / 2.0**64
        drawn, offset = _highest(scores, slot < slots, k), np.where(seen > slots, draws, 0)
        return np.sort((drawn * seen // slots + offset) % seen, axis=1)


class Ranking(Selector):
    """Takes the `k` answers that score highest, and the later of two that tie."""

    @abstractmethod
    def scores(self, queries: Queries, past: Ints, position: Ints) -> Floats:
        """A row for each query of one student, and a column for each of some of their answers.

        Those have the exercise codes `past`, and these ascending positions in the history.
        """

    def prepare(self, queries: Queries) -> None:
        """Do once what would be slow to do student by student."""

    def groups(self, bank: Bank) -> Ints | None:
        """A group for each exercise, within which no answer scores above a later one; or None.

        Only a group's latest `k` answers are then scored.
        """
        return None

    def pick(self, queries: Queries, k: int) -> Ints:
        shots, to_rank = First().pick(queries, k), np.flatnonzero(queries.seen > k)
        if not (k and len(to_rank)):
            return shots
        self.prepare(queries.take(to_rank))
        log, student, position, reached = queries.history, -1, np.arange(0), 0
        groups = self.groups(log.bank) if queries.seen.max() > _QUERIES_AT_ONCE else None
        for block in _blocks(queries, to_rank):
            some = queries.take(block)
            if some.student[0] != student:
                student, position, reached = some.student[0], np.arange(0), 0
            own = log.exercise[log.starts[student] :]
            position, reached = np.r_[position, reached : some.seen[0]], some.seen[0]
            if groups is not None:
                position = position[_is_among_latest(groups[own[position]], k)]
            scored = np.r_[position, reached : some.seen[-1]]
            visible = scored < some.seen[:, None]
            shots[block] = scored[_highest(self.scores(some, own[scored], scored), visible, k)]
        return shots


def _highest(scores: Floats, allowed: np.ndarray, k: int) -> Ints:
    """Each row's `k` highest columns, ascending. Of two that tie, the later is the higher."""
    columns = allowed.shape[1]
    # Whole numbers, so that rounding in a matrix product of another shape can't change a pick.
    rank = np.rint(scores * 1e6).astype(np.int64) * columns + np.arange(columns)
    rank = np.where(allowed, rank, np.iinfo(np.int64).min)
    return np.sort(np.argpartition(rank, -k, axis=1)[:, -k:], axis=1)


def _is_among_latest(groups: Ints, k: int) -> np.ndarray:
    """For each item, whether it is one of the last `k` of its group."""
    order = np.argsort(groups, kind="stable")
    kept = np.empty(len(groups), bool)
    kept[order] = (
        np.searchsorted(groups[order], groups[order], "right") - np.arange(len(order)) <= k
    )
    return kept


def _blocks(queries: Queries, chosen: Ints) -> Iterator[Ints]:
    """The `chosen` queries in groups, each of one student and with a bounded number of scores."""
    edges = np.flatnonzero(np.diff(queries.student[chosen], prepend=-1, append=-1))
    for start, end in pairwise(edges):
        step = int(np.clip(_SCORES_AT_ONCE // queries.seen[chosen[end - 1]], 64, _QUERIES_AT_ONCE))
        yield from (chosen[at : min(at + step, end)] for at in range(start, end, step))


class Similar(Ranking):
    """The answers that share most concepts with the target."""

    name = "similar"

    def groups(self, bank: Bank) -> Ints:
        starts, codes = bank.q_matrix
        numbers: dict[bytes, int] = {}
        sets = (codes[start:end].tobytes() for start, end in pairwise(starts.tolist()))
        return np.array([numbers.setdefault(each, len(numbers)) for each in sets])

    def scores(self, queries: Queries, past: Ints, position: Ints) -> Floats:
        bank = queries.history.bank
        wanted = np.unique(_concept_pairs(bank, queries.exercise)[1])
        return _indicator(bank, queries.exercise, wanted) @ _indicator(bank, past, wanted).T


def _concept_pairs(bank: Bank, exercises: Ints) -> tuple[Ints, Ints]:
    starts, codes = bank.q_matrix
    counts = starts[exercises + 1] - starts[exercises]
    return np.repeat(np.arange(len(exercises)), counts), codes[ranges(starts[exercises], counts)]


def _indicator(bank: Bank, exercises: Ints, concepts: Ints) -> Floats:
    row, concept = _concept_pairs(bank, exercises)
    kept = np.isin(concept, concepts)
    matrix = np.zeros((len(exercises), len(concepts)))
    matrix[row[kept], np.searchsorted(concepts, concept[kept])] = 1
    return matrix


@dataclass
class Retrieval(Ranking):
    """Cosine similarity of the exercises' words, plus a bonus that halves with age in answers.

    A single trace asks Chroma, through an `ExerciseRetriever`. A query costs a hundred times as
    much as a product of stored vectors, so bulk work uses those.
    """

    index: ExerciseIndex
    recency: float = 0.5
    half_life: float = 32.0
    queries_chroma: bool = False
    name = "retrieval"

    def __post_init__(self) -> None:
        if not (0 <= self.recency <= 1000 and self.half_life > 0):
            raise InputError("Retrieval's recency is from 0 to 1,000, and its half_life above 0.")

    def for_one_trace(self) -> "Retrieval":
        return replace(self, queries_chroma=True)

    def groups(self, bank: Bank) -> Ints:
        return np.arange(len(bank))

    def prepare(self, queries: Queries) -> None:
        if self.queries_chroma:
            return
        log = queries.history
        last = np.flatnonzero(np.diff(queries.student, append=-1))
        rows = ranges(log.starts[queries.student[last]], queries.seen[last])
        self._vectors(log.bank, np.concatenate([log.exercise[rows], queries.exercise]))

    def scores(self, queries: Queries, past: Ints, position: Ints) -> Floats:
        similarity = (
            self._cosines_from_chroma if self.queries_chroma else self._cosines_from_vectors
        )
        cosine = similarity(queries.history.bank, queries.exercise, past)
        age = np.maximum(queries.seen[:, None] - 1 - position, 0)
        return cosine + self.recency * np.exp2(-age / self.half_life)

    def _cosines_from_chroma(self, bank: Bank, targets: Ints, past: Ints) -> Floats:
        from .retriever import ExerciseRetriever  # LangChain takes a while to import

        column, codes = pd.factorize(past)
        answered = [bank[code] for code in codes]
        retriever, rows = ExerciseRetriever(index=self.index, exercises=answered), []
        for target in targets:
            found = retriever.invoke(document(bank[target]))
            cosines = {each.metadata["exercise"]: each.metadata["similarity"] for each in found}
            rows.append([cosines.get(each.id, 0.0) for each in answered])
        return np.array(rows)[:, column]

    def _cosines_from_vectors(self, bank: Bank, targets: Ints, past: Ints) -> Floats:
        vectors, row = self._vectors(bank, np.concatenate([targets, past]))
        return (vectors[row[: len(targets)]] @ vectors.T)[:, row[len(targets) :]]

    def _vectors(self, bank: Bank, exercises: Ints) -> tuple[Floats, Ints]:
        row, codes = pd.factorize(exercises)
        return self.index.vectors([bank[code] for code in codes]).astype(float), row
