"""The simple baselines: the overall rate, the exercise's rate and the student's rate."""

import numpy as np

from ..records import Log, Queries
from ..utils.arrays import Floats, offsets
from .base import Predictor, Weights
from .vocabulary import Vocabulary

_PRIOR_ANSWERS = 2  # imagined answers to each exercise, at the base rate
_MARGIN = 0.01  # from 0 and 1: keeps log loss finite, and moves neither the ranking nor the verdict


def base_rate(cohort: Log) -> float:
    """The share of right answers with Laplace smoothing, so .5 for an empty `cohort`."""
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


class ExerciseMean(Predictor):
    """The cohort's share of right answers to the exercise, shrunk towards the base rate."""

    name = "exercise-mean"
    vocabulary = Vocabulary()
    rates: Floats = np.array([0.5])  # by exercise slot

    def learn(self, cohort: Log, seed: int) -> None:
        self.vocabulary = Vocabulary.of(cohort)
        slot = self.vocabulary.slots(cohort.bank, cohort.exercise)
        size = self.vocabulary.size
        right = np.bincount(slot, cohort.correct, size) + _PRIOR_ANSWERS * base_rate(cohort)
        self.rates = right / (np.bincount(slot, minlength=size) + _PRIOR_ANSWERS)

    def predict(self, queries: Queries) -> Floats:
        return self.rates[self.vocabulary.slots(queries.history.bank, queries.exercise)]

    def weights(self) -> Weights:
        return {"vocabulary": self.vocabulary.weights(), "rates": self.rates}

    def restore(self, weights: Weights) -> None:
        self.vocabulary = Vocabulary(**weights["vocabulary"])
        self.rates = weights["rates"]


class MeanOfShots(Majority):
    """The share of the student's visible answers that are right; the base rate if there is none."""

    name = "mean-of-shots"

    def predict(self, queries: Queries) -> Floats:
        right_before_row = offsets(queries.history.correct)
        first_row = queries.history.starts[queries.student]
        right = right_before_row[first_row + queries.seen] - right_before_row[first_row]
        mean = np.where(queries.seen > 0, right / np.maximum(queries.seen, 1), self.rate)
        return 0.5 + (mean - 0.5) * (1 - 2 * _MARGIN)
