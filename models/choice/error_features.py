"""What each query's visible past says about how the student goes wrong."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ...records import Log, Queries
from ...records.arrays import Floats, Ints, offsets, ranges
from .candidate_options import Slate, Slots, cells, one_hot
from .options import Options

WINDOW = 256  # the latest answers that a query looks at
PERIODS, _PERIOD_SECONDS = 4096, 45 * 86_400
_HASTY_SECONDS = 5


class Habits(NamedTuple):
    traits: dict[str, Floats]  # by query, each about 0 give or take 1
    leanings: dict[str, Floats]  # by entry of the slate: the student's own pull to that option
    mistakes: sparse.csr_array  # queries by slots: wrong choices on other exercises
    period: Ints  # by query: the part of the calendar of the latest answer, or 0


def habits(queries: Queries, slate: Slate, options: Options, slots: Slots) -> Habits:
    """The history must be marked by the key, and hold few rows that no query sees."""
    log, past = queries.history, _Past(queries)
    wrong = (log.correct == 0) & (log.response >= 0)
    usual = _Usual(log, slate, options, slots)
    margin = log.correct - usual.right[log.exercise]
    unusual = sparse.diags_array(wrong.astype(float)) @ (usual.chosen - usual.shares[log.exercise])
    typical = (usual.shares**2).sum(axis=1)[log.exercise]
    conformity = wrong * (cells(usual.shares, log.exercise, usual.label_of_row) - typical)
    whole, lately, latest, here = past.decayed(1), past.decayed(0.9), past.decayed(0.7), past.here()
    errors = whole @ wrong.astype(float) + 10
    traits = {
        "ability": 10 * (whole @ margin) / (past.sizes + 8),
        "form": latest @ margin,
        "haste": latest @ (log.duration < _HASTY_SECONDS).astype(float),
        "pace": latest @ np.nan_to_num(np.log1p(log.duration.clip(0, 600)) - 3) / 3,
        "conformity": 30 * (whole @ conformity) / errors,
    }

    def leaning(matrix: sparse.csr_array) -> Floats:
        return cells(matrix, slate.query, usual.label_of_entry)

    leanings = {
        "habit": 5 * leaning(whole @ unusual) / errors[slate.query],
        "lately": leaning(lately @ unusual),
        "run": leaning(latest @ usual.chosen) / 2,
        "was_wrong": np.minimum(leaning(here.multiply(wrong).tocsr() @ usual.chosen), 1),
        "was_right": np.minimum(leaning(here.multiply(~wrong).tocsr() @ usual.chosen), 1),
        "last_time": leaning(past.last_of(here) @ usual.chosen),
    }
    mistakes = sparse.csr_array((whole - here) @ one_hot(slots.of_rows(log), slots.size, wrong))
    mistakes.data = np.minimum(mistakes.data, 1)
    time = np.append(log.time if log.clock != "order" else np.full(len(log), np.nan), np.nan)
    period = np.nan_to_num(time[past.latest] // _PERIOD_SECONDS % (PERIODS - 1) + 1).astype(int)
    return Habits(traits, leanings, mistakes, period)


class _Past:
    """Matrices of queries by rows, with a weight for each row that the query may see."""

    def __init__(self, queries: Queries) -> None:
        self.queries, self.sizes = queries, np.minimum(queries.seen, WINDOW)
        ends = queries.history.starts[queries.student] + queries.seen
        self.rows, self.latest = ranges(ends - self.sizes, self.sizes), ends - 1
        self.latest[queries.seen == 0] = -1
        self._age = np.repeat(ends - 1, self.sizes) - self.rows

    def decayed(self, decay: float) -> sparse.csr_array:
        weights = decay ** np.arange(WINDOW, dtype=float)
        return self._matrix(np.where(weights > 0.01, weights, 0)[self._age])

    def here(self) -> sparse.csr_array:
        """The earlier attempts at the exercise that is asked about."""
        asked = np.repeat(self.queries.exercise, self.sizes)
        return self._matrix((self.queries.history.exercise[self.rows] == asked).astype(float))

    def last_of(self, matrix: sparse.csr_array) -> sparse.csr_array:
        some = np.diff(matrix.indptr) > 0
        rows = matrix.indices[matrix.indptr[1:][some] - 1]
        return sparse.csr_array((np.ones(len(rows)), rows, offsets(some)), matrix.shape)

    def _matrix(self, weights: Floats) -> sparse.csr_array:
        shape = len(self.queries), len(self.queries.history)
        found = sparse.csr_array((weights, self.rows.copy(), offsets(self.sizes)), shape)
        found.eliminate_zeros()
        return found


class _Usual:
    """The cohort's results on a log's exercises, over labels that those exercises share."""

    def __init__(self, log: Log, slate: Slate, options: Options, slots: Slots) -> None:
        codes = np.unique(log.exercise)
        exercises = [log.bank[code] for code in codes]
        offers = [options.offer(each) for each in exercises]
        met = Slate(exercises, offers, slots)
        counts = np.array([*(options.counts[e][option][0] for e, option in slots.choices), 0.0])
        right = np.array(
            [options.chosen(e, o.key or "") for e, o in zip(exercises, offers, strict=True)]
        )
        wrong = np.bincount(met.query, counts[met.slot], len(codes))
        self.right = np.zeros(len(log.bank))  # by exercise code
        self.right[codes] = (right + 1.4) / (right + wrong + 2)

        given = np.array([*log.responses, ""], object)[log.response]
        labels, names = pd.factorize(np.array([*met.options, *slate.options, *given], object))
        splits = np.cumsum([len(met.options), len(slate.options)])
        of_met, self.label_of_entry, self.label_of_row = np.split(labels, splits)
        shape = len(log.bank), len(names) + 1
        self.shares = sparse.csr_array((met.shares(counts), (codes[met.query], of_met)), shape)
        self.chosen = one_hot(self.label_of_row, shape[1], log.response >= 0)
