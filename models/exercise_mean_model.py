"""The baseline that knows only the exercise."""

import numpy as np

from ..records import Log, Queries
from ..records.arrays import Floats
from .base import Predictor, Weights
from .baselines import base_rate
from .vocabulary import Vocabulary

_PRIOR_ANSWERS = 2


class ExerciseMean(Predictor):
    """The cohort's share of right answers to the exercise, shrunk towards the base rate."""

    name = "exercise-mean"
    vocabulary = Vocabulary()
    rates: Floats = np.array([0.5])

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
        self.vocabulary, self.rates = Vocabulary(**weights["vocabulary"]), weights["rates"]
