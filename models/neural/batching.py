"""Queries in batches: a row is a stretch of one history, and the queries that read it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...records import Queries
from ...records.arrays import Ints, ranges
from .exercise_encoder import Catalogue, Exercises

BLANK = 2  # the outcome of the start marker, and of padding
_QUERIES = 1024  # a row, at most
_FILL = 0.7  # once a batch is half full, it takes no row shorter than this share of its first


class Batch(NamedTuple):
    """Column 0 of the past is a start marker, so a query may read columns 0 to `seen`."""

    past: Exercises  # [row, step]
    outcome: Tensor
    duration: Tensor  # seconds, or NaN
    asked: Exercises  # [row, query]
    seen: Tensor
    query: Tensor  # its position among all the queries, or -1 for padding


class Batcher:
    """A query sees its whole history if that is shorter than `window`.

    Longer histories are cut into stretches that start every `stride` answers, and a query reads
    the longest that it can. So what it sees depends on its own `seen` and on no other query.
    """

    def __init__(
        self, queries: Queries, catalogue: Catalogue, window: int, stride: int, device: torch.device
    ) -> None:
        log, self.device = queries.history, device
        skipped = np.maximum((queries.seen - window) // stride + 1, 0) * stride
        origin, self._seen = log.starts[queries.student] + skipped, queries.seen - skipped
        self._first = _first_of_rows(origin)
        self._asks = np.diff(self._first, append=len(queries))
        self._steps = np.maximum.reduceat(self._seen, self._first)
        rows = ranges(origin[self._first], self._steps)
        self._start = np.cumsum(self._steps) - self._steps
        codes, index = np.unique(np.r_[log.exercise[rows], queries.exercise], return_inverse=True)
        self._table = catalogue.table(log.bank, codes, device)
        self._past, self._asked = np.split(index, [len(rows)])
        self._outcome, self._duration = log.correct[rows].astype(int), log.duration[rows]

    def batches(self, size: int, random: np.random.Generator | None = None) -> Iterator[Batch]:
        """Rows of like length, about `size` places a batch; shuffled if there is a generator."""
        lengths = np.maximum(self._steps + 1, self._asks)
        jitter = random.uniform(1, 1.2, len(lengths)) if random else 1
        order = np.argsort(-lengths * jitter, kind="stable")
        groups = np.split(order, _cuts(lengths[order], size))
        for group in random.permutation(len(groups)) if random else range(len(groups)):
            yield self._batch(groups[group])

    def _batch(self, rows: Ints) -> Batch:
        def pick(values: np.ndarray, index: Ints, blank: float) -> Tensor:
            picked = np.full(index.shape, blank, values.dtype)
            picked[index >= 0] = values[index[index >= 0]]
            return torch.as_tensor(picked, device=self.device)

        steps = _padded(self._start[rows], self._steps[rows])
        steps = np.pad(steps, ((0, 0), (1, 0)), constant_values=-1)
        asks = _padded(self._first[rows], self._asks[rows])
        return Batch(
            past=self._table.at(pick(self._past, steps, -1)),
            outcome=pick(self._outcome, steps, BLANK),
            duration=pick(self._duration, steps, np.nan).float(),
            asked=self._table.at(pick(self._asked, asks, -1)),
            seen=pick(self._seen, asks, 0).long(),
            query=torch.as_tensor(asks, device=self.device),
        )


def _first_of_rows(origin: Ints) -> Ints:
    """Neighbouring queries whose stretches start at the same answer share a row."""
    index, new = np.arange(len(origin)), np.diff(origin, prepend=-1) != 0
    rank = index - np.maximum.accumulate(np.where(new, index, 0))
    return np.flatnonzero(rank % _QUERIES == 0)


def _cuts(lengths: Ints, size: int) -> list[int]:
    """Where batches end, among rows that run from long to short."""
    cuts, first = [], 0
    while True:
        rest = lengths[first : first + max(1, size // int(lengths[first]))]
        alike = int((rest >= _FILL * rest[0]).sum())
        first += max(alike, len(rest) // 2)
        if first >= len(lengths):
            return cuts
        cuts.append(first)


def _padded(starts: Ints, lengths: Ints) -> Ints:
    """A row for each range, padded with -1."""
    steps = np.arange(lengths.max())
    return np.where(steps < lengths[:, None], starts[:, None] + steps, -1)
