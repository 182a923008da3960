"""The baseline that knows only how often answers are right."""

import numpy as np

from ..records import Log, Queries
from ..records.arrays import Floats
from .base import Predictor, Weights


def base_rate(cohort: Log) -> float:
    """The share of right answers, counting one more of each kind: .5 with no cohort."""
    return (int(cohort.correct.sum()) + 1) / (len(cohort) + 2)


class Majority(Predictor):
    """Gives every query the cohort's base rate, so its verdict is the commoner outcome."""

    name = "majority"
    rate = 0.5

    def learn(self, cohort: Log, seed: int) -> None:
        self.rate = base_rate(cohort)

    def predict(self, queries: Queries) -> Floats:
        return np.full(len(queries), self.rate)

    def weights(self) -> Weights:
        return {"rate": self.rate}

    def restore(self, weights: Weights) -> None:
        self.rate = float(weights["rate"])
