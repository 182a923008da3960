"""Logistic models with an ability for each student, including students never seen before."""

import numpy as np
from scipy import sparse

from ...records.arrays import Floats
from ..base import Weights
from ..mastery.kalman import Prior, follow
from ..timeline import Timeline
from .predictors import Regression
from .solver import information, regression

_VARIANCE, _PRIOR_STUDENTS = 1.0, 10  # of ability before any cohort, and what that is worth
_ROUNDS = 3


class AbilityRegression(Regression):
    """The cohort's abilities are fitted with the terms, and only their variance is kept.

    Anyone's ability is then filtered from their visible answers, against the other terms.
    """

    variance = _VARIANCE

    def estimate(self, timeline: Timeline, seed: int) -> None:
        log, (mean, variance) = timeline.log, self.prior()
        places, shape = (np.arange(len(log)), log.student), (len(log), len(log.students))
        students = sparse.csr_array((np.ones(len(log)), places), shape)
        features = sparse.csr_array(sparse.hstack([self.features(timeline), students]))
        nought, self.variance = np.zeros(len(log.students)), _VARIANCE
        for _ in range(_ROUNDS):
            prior = np.append(mean, nought), np.append(variance, nought + self.variance)
            found = regression(features, timeline.correct, *prior)
            self.coefficients, ability = np.split(found, [len(mean)])
            squares = ability**2 + 1 / (information(students) + 1 / self.variance)
            total = float(squares.sum()) + _PRIOR_STUDENTS * _VARIANCE
            self.variance = total / (len(ability) + _PRIOR_STUDENTS)

    def effects(self, timeline: Timeline) -> dict[str, Floats]:
        past = Timeline.of(timeline.log)
        ease = self.features(past) @ self.coefficients
        beliefs = follow(past, ease, np.zeros(len(ease)), Prior(self.variance, 0.0, 0.0, 0.0))
        return super().effects(timeline) | {"ability": timeline.answers.read(beliefs.ability)}

    def weights(self) -> Weights:
        return super().weights() | {"variance": self.variance}

    def restore(self, weights: Weights) -> None:
        super().restore(weights)
        self.variance = float(weights["variance"])
