"""Queries in batches. A row of a batch is a segment of one history, and the queries on it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...records import Queries
from ...utils.arrays import Ints, Mask, ranges
from .exercise_encoder import ExerciseEncoder, ExerciseTensors

BLANK = 2  # the outcome of the start marker, and of padding
_MAX_QUERIES_A_ROW = 1024
# To limit padding, a batch that is half full takes no row shorter than this share of its first.
_MIN_LENGTH_SHARE = 0.7


class SequenceBatch(NamedTuple):
    """A network's input. Step 0 is a start marker, so a query may read the steps 0 to `seen`.

    Attributes:
        past: The answered exercises, by row and step.
        outcome: 0, 1 or `BLANK`, by row and step.
        duration: Seconds or NaN, by row and step.
        targets: The exercises to predict, by row and query; or in sequence, by row and step.
        seen: How many of the row's answers each query may read.
        query: Each query's position among all the queries, or -1 for padding.
    """

    past: ExerciseTensors
    outcome: Tensor
    duration: Tensor
    targets: ExerciseTensors
    seen: Tensor
    query: Tensor


class Batcher:
    """Cuts histories into segments, and groups those into batches.

    A query sees its whole history if that is shorter than `window`. Otherwise it reads the longest
    segment that it can. So what it sees depends on its own `seen`, and on no other query.

    Args:
        queries: The queries.
        encoder: The encoder of their exercises.
        window: A segment has fewer answers than this.
        stride: The number of answers from the start of one segment to the start of the next.
        device: Where the tensors go.
        in_sequence: Give each step the exercise that follows it as its target. A query about
            any other exercise then ends its row.
    """

    def __init__(
        self,
        queries: Queries,
        encoder: ExerciseEncoder,
        window: int,
        stride: int,
        device: torch.device,
        in_sequence: bool = False,
    ) -> None:
        log, self.device, self._in_sequence = queries.history, device, in_sequence
        skipped = np.maximum((queries.seen - window) // stride + 1, 0) * stride
        segment_start, self._seen = log.starts[queries.student] + skipped, queries.seen - skipped
        new_row = np.diff(segment_start, prepend=-1) != 0
        if in_sequence:
            new_row[1:] |= _leaves_the_sequence(queries)
        self._first_query = _first_query_of_rows(new_row)
        self._query_counts = np.diff(self._first_query, append=len(queries))
        self._step_counts = np.maximum.reduceat(self._seen, self._first_query)
        rows = ranges(segment_start[self._first_query], self._step_counts)
        self._first_step = np.cumsum(self._step_counts) - self._step_counts
        codes, index = np.unique(np.r_[log.exercise[rows], queries.exercise], return_inverse=True)
        self._table = encoder.table(log.bank, codes, device)
        self._past, self._targets = np.split(index, [len(rows)])
        self._outcome, self._duration = log.correct[rows].astype(int), log.duration[rows]

    def batches(
        self, size: int, random: np.random.Generator | None = None
    ) -> Iterator[SequenceBatch]:
        """Rows of similar length, about `size` steps a batch; shuffled if `random` is given."""
        lengths = np.maximum(self._step_counts + 1, self._query_counts)
        jitter = random.uniform(1, 1.2, len(lengths)) if random else 1
        order = np.argsort(-lengths * jitter, kind="stable")
        groups = np.split(order, _batch_ends(lengths[order], size))
        for group in random.permutation(len(groups)) if random else range(len(groups)):
            yield self._batch(groups[group])

    def _batch(self, rows: Ints) -> SequenceBatch:
        def pick(values: np.ndarray, index: Ints, blank: float) -> Tensor:
            picked = np.full(index.shape, blank, values.dtype)
            picked[index >= 0] = values[index[index >= 0]]
            return torch.as_tensor(picked, device=self.device)

        steps = _padded_ranges(self._first_step[rows], self._step_counts[rows])
        steps = np.pad(steps, ((0, 0), (1, 0)), constant_values=-1)
        queries = _padded_ranges(self._first_query[rows], self._query_counts[rows])
        past, targets = pick(self._past, steps, -1), pick(self._targets, queries, -1)
        if self._in_sequence:
            each, last = np.arange(len(rows)), self._query_counts[rows] - 1
            targets, final = past.roll(-1, 1), targets[each, last]
            targets[each, self._step_counts[rows]] = final
        return SequenceBatch(
            past=self._table.at(past),
            outcome=pick(self._outcome, steps, BLANK),
            duration=pick(self._duration, steps, np.nan).float(),
            targets=self._table.at(targets),
            seen=pick(self._seen, queries, 0).long(),
            query=torch.as_tensor(queries, device=self.device),
        )


def _leaves_the_sequence(queries: Queries) -> Mask:
    """For each query but the last, whether the next one doesn't see an answer to its target."""
    log, goes_on = queries.history, (np.diff(queries.student) == 0) & (np.diff(queries.seen) > 0)
    rows = (log.starts[queries.student] + queries.seen)[:-1][goes_on]
    goes_on[goes_on] = log.exercise[rows] == queries.exercise[:-1][goes_on]
    return ~goes_on


def _first_query_of_rows(new: Mask) -> Ints:
    """Neighbouring queries share a row, until one needs a `new` one or it is full."""
    index = np.arange(len(new))
    rank = index - np.maximum.accumulate(np.where(new, index, 0))
    return np.flatnonzero(rank % _MAX_QUERIES_A_ROW == 0)


def _batch_ends(lengths: Ints, size: int) -> list[int]:
    """Where batches end, among rows that run from long to short."""
    cuts, first = [], 0
    while True:
        rest = lengths[first : first + max(1, size // int(lengths[first]))]
        alike = int((rest >= _MIN_LENGTH_SHARE * rest[0]).sum())
        first += max(alike, len(rest) // 2)
        if first >= len(lengths):
            return cuts
        cuts.append(first)


def _padded_ranges(starts: Ints, lengths: Ints) -> Ints:
    """A row for each range, padded with -1."""
    steps = np.arange(lengths.max())
    return np.where(steps < lengths[:, None], starts[:, None] + steps, -1)
