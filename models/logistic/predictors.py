"""The base of the logistic models: a list of terms, fitted together."""

from typing import ClassVar

import numpy as np
from scipy import sparse
from scipy.special import expit

from ...records import Log, Queries
from ...records.arrays import Floats
from ..base import Predictor, Weights
from ..deduplicate import prepared
from ..timeline import Timeline, trimmed
from ..vocabulary import Vocabulary
from .solver import regression
from .terms import Term

_SUREST = 30  # log-odds beyond which a probability would round to 1


class Regression(Predictor):
    terms: ClassVar[tuple[Term, ...]]

    def __init__(self) -> None:
        super().__init__()
        self.vocabulary = Vocabulary()
        self.coefficients = self.prior()[0]

    def learn(self, cohort: Log, seed: int) -> None:
        cohort = prepared(cohort)
        self.vocabulary = Vocabulary.of(cohort)
        self.estimate(Timeline.of(cohort), seed)

    def estimate(self, timeline: Timeline, seed: int) -> None:
        """Fit the coefficients, on a timeline with a query for every answer."""
        self.coefficients = regression(self.features(timeline), timeline.correct, *self.prior())

    def effects(self, timeline: Timeline) -> dict[str, Floats]:
        """The log-odds of the timeline's queries, by factor."""
        features = self.features(timeline)
        return {name: features @ (self.coefficients * own) for name, own in self.columns().items()}

    def features(self, timeline: Timeline) -> sparse.csr_array:
        blocks = [term.features(timeline, self.vocabulary) for term in self.terms]
        return sparse.csr_array(sparse.hstack(blocks, format="csr"))

    def prior(self) -> tuple[Floats, Floats]:
        """The mean and the variance of each coefficient."""
        return self._by_column("mean").astype(float), self._by_column("variance").astype(float)

    def columns(self) -> dict[str, Floats]:
        """For each factor, 1 at its coefficients and 0 elsewhere."""
        owner = self._by_column("factor")
        return {term.factor: (owner == term.factor).astype(float) for term in self.terms}

    def _by_column(self, field: str) -> np.ndarray:
        sizes = [term.size(self.vocabulary) for term in self.terms]
        return np.repeat([getattr(term, field) for term in self.terms], sizes)

    def factors(self, queries: Queries) -> dict[str, Floats]:
        return self.effects(Timeline(trimmed(queries)))

    def predict(self, queries: Queries) -> Floats:
        return expit(np.clip(sum(self.factors(queries).values()), -_SUREST, _SUREST))

    def weights(self) -> Weights:
        return {"vocabulary": self.vocabulary.weights(), "coefficients": self.coefficients}

    def restore(self, weights: Weights) -> None:
        self.vocabulary = Vocabulary(**weights["vocabulary"])
        self.coefficients = weights["coefficients"]
