"""The baseline that knows only the student."""

import numpy as np
import pandas as pd

from ...records import Log, Queries
from ...records.arrays import Floats
from ..base import Predictor, Weights
from ..baselines import base_rate
from .forecast import ScoreForecast, as_outcomes, scores
from .marking import Marking

_PRIOR_ANSWERS = 2


class StudentMean(Predictor[list[ScoreForecast]]):
    """The mean of the student's earlier scores, shrunk towards the cohort's mean."""

    name = "student-mean"
    outcome = "score"
    score, right, marking = 0.5, 0.5, Marking()

    def learn(self, cohort: Log, seed: int) -> None:
        self.score, self.right = base_rate(as_outcomes(cohort)), base_rate(cohort)
        self.marking = Marking.of(cohort)

    def predict(self, queries: Queries) -> list[ScoreForecast]:
        log = queries.history
        score = _so_far(queries, scores(log), self.score)
        chance = _so_far(queries, log.correct.astype(float), self.right)
        return self.marking.forecasts(queries, score, chance)

    def weights(self) -> Weights:
        return {"score": self.score, "right": self.right, "marking": vars(self.marking)}

    def restore(self, weights: Weights) -> None:
        self.score, self.right = float(weights["score"]), float(weights["right"])
        self.marking = Marking(**weights["marking"])


def _so_far(queries: Queries, values: Floats, usual: float) -> Floats:
    log = queries.history
    totals = np.append(pd.Series(values).groupby(log.student).cumsum(), 0)
    latest = np.where(queries.seen > 0, log.starts[queries.student] + queries.seen - 1, -1)
    return (totals[latest] + _PRIOR_ANSWERS * usual) / (queries.seen + _PRIOR_ANSWERS)
