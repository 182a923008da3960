"""The baseline that knows only the student."""

import numpy as np

from ..records import Queries
from ..records.arrays import Floats, offsets
from .baselines import Majority

_MARGIN = 0.01  # keeps log loss finite, and moves neither the ranking nor the verdict


class MeanOfShots(Majority):
    """The share of the visible answers that are right; the base rate when there are none."""

    name = "mean-of-shots"

    def predict(self, queries: Queries) -> Floats:
        right_before = offsets(queries.history.correct)
        first = queries.history.starts[queries.student]
        right = right_before[first + queries.seen] - right_before[first]
        mean = np.where(queries.seen > 0, right / np.maximum(queries.seen, 1), self.rate)
        return 0.5 + (mean - 0.5) * (1 - 2 * _MARGIN)
