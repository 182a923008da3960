"""Shot selectors: which of a student's earlier answers to show for each target."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from ..records import Answer, Bank, InputError, Queries, Target
from ..utils.arrays import Floats, Ints, ranges
from .index import ExerciseIndex, document

SelectFunction = Callable[[Sequence[Answer], Target, int], Iterable[Answer]]

_SCORES_AT_ONCE = 2_000_000  # scores held at once, however long a history is


class Selector(ABC):
    """Picks shots for many queries at once. A function is simpler: see `Custom`."""

    name: str

    @abstractmethod
    def pick(self, queries: Queries, k: int) -> Ints:
        """A row a query: up to `k` ascending positions in the student's past, padded with -1."""

    def for_one_trace(self) -> "Selector":
        """The form to use outside bulk work. It makes the same picks."""
        return self


class Ranking(Selector):
    """Takes the `k` answers that score highest, and the later of two that tie."""

    @abstractmethod
    def scores(self, queries: Queries, past: Ints) -> Floats:
        """A row for each query of one student, and a column for each exercise code in `past`."""

    def prepare(self, queries: Queries) -> None:
        """Do once what would be slow to do student by student."""

    def pick(self, queries: Queries, k: int) -> Ints:
        first = np.arange(min(k, queries.seen.max(initial=0)))
        shots = np.where(first < queries.seen[:, None], first, -1)
        to_rank = np.flatnonzero(queries.seen > k)  # the other queries take their whole past
        if k and len(to_rank):
            self.prepare(queries.take(to_rank))
            for block in _blocks(queries, to_rank):
                shots[block] = self._best(queries.take(block), k)
        return shots

    def _best(self, queries: Queries, k: int) -> Ints:
        position = np.arange(queries.seen[-1])
        past = queries.history.exercise[queries.history.starts[queries.student[0]] + position]
        # Whole numbers, so that rounding in a matrix product of another shape can't change a pick.
        rank = np.rint(self.scores(queries, past) * 1e6).astype(np.int64) * len(past) + position
        rank = np.where(position < queries.seen[:, None], rank, np.iinfo(np.int64).min)
        return np.sort(np.argpartition(rank, -k, axis=1)[:, -k:], axis=1)


def _blocks(queries: Queries, chosen: Ints) -> Iterator[Ints]:
    """The `chosen` queries in groups, each of one student and with a bounded number of scores."""
    edges = np.flatnonzero(np.diff(queries.student[chosen], prepend=-1, append=-1))
    for start, end in pairwise(edges):
        step = max(1, _SCORES_AT_ONCE // queries.seen[chosen[end - 1]])
        yield from (chosen[at : min(at + step, end)] for at in range(start, end, step))


class First(Ranking):
    name = "first"

    def scores(self, queries: Queries, past: Ints) -> Floats:
        return -np.arange(len(past), dtype=float)


class Recent(Ranking):
    name = "recent"

    def scores(self, queries: Queries, past: Ints) -> Floats:
        return np.zeros(len(past))


@dataclass
class Random(Ranking):
    """A draw that depends on the seed, the student and the target, and on no other query."""

    seed: int = 0
    name = "random"

    def scores(self, queries: Queries, past: Ints) -> Floats:
        log = queries.history
        prefix = f"{self.seed}|{log.students[queries.student[0]]}"
        draws = [
            zlib.crc32(f"{prefix}|{seen}|{log.bank[code].id}".encode())
            for seen, code in zip(queries.seen.tolist(), queries.exercise.tolist(), strict=True)
        ]
        cells = (np.array(draws)[:, None] << 31) + np.arange(len(past))
        return pd.util.hash_array(cells.ravel()).reshape(cells.shape) / 2.0**64


class Similar(Ranking):
    """The answers that share most concepts with the target."""

    name = "similar"

    def scores(self, queries: Queries, past: Ints) -> Floats:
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
    half_life: float = 32
    queries_chroma: bool = False
    name = "retrieval"

    def for_one_trace(self) -> "Retrieval":
        return replace(self, queries_chroma=True)

    def prepare(self, queries: Queries) -> None:
        if self.queries_chroma:
            return
        log = queries.history
        last = np.flatnonzero(np.diff(queries.student, append=-1))
        rows = ranges(log.starts[queries.student[last]], queries.seen[last])
        self._vectors(log.bank, np.concatenate([log.exercise[rows], queries.exercise]))

    def scores(self, queries: Queries, past: Ints) -> Floats:
        similarity = (
            self._cosines_from_chroma if self.queries_chroma else self._cosines_from_vectors
        )
        cosine = similarity(queries.history.bank, queries.exercise, past)
        age = np.maximum(queries.seen[:, None] - 1 - np.arange(len(past)), 0)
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


class Custom(Selector):
    """A user's `function(past, target, k)` that returns some of the answers in `past`."""

    def __init__(self, function: SelectFunction) -> None:
        self.function = function
        self.name = getattr(function, "__name__", type(function).__name__)

    def pick(self, queries: Queries, k: int) -> Ints:
        shots = np.full((len(queries), min(k, queries.seen.max(initial=0))), -1)
        student, answers = -1, []
        for query in range(len(queries)):
            if queries.student[query] != student:
                student = queries.student[query]
                answers = queries.history.answers(student)
            past = answers[: queries.seen[query]]
            chosen = self._positions(past, queries.target(query), k)
            shots[query, : len(chosen)] = chosen
        return shots

    def _positions(self, past: list[Answer], target: Target, k: int) -> list[int]:
        given = self.function(tuple(past), target, k)
        chosen = list(given) if isinstance(given, Iterable) else [given]
        for shot in chosen:
            if not isinstance(shot, Answer) or past[shot.number - 1 : shot.number] != [shot]:
                raise InputError(f"The selector {self.name} returned {shot!r}, no past answer.")
        positions = sorted({shot.number - 1 for shot in chosen})
        if len(positions) > k:
            raise InputError(f"The selector {self.name} returned {len(positions)} shots, not {k}.")
        return positions
