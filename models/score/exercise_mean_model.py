"""The baseline that knows only the exercise."""

from ...records import Log, Queries
from ..base import Predictor, Weights
from ..exercise_mean_model import ExerciseMean
from .forecast import ScoreForecast, as_outcomes
from .marking import Marking


class ExerciseMeanScore(Predictor[list[ScoreForecast]]):
    """The cohort's mean score on the exercise, shrunk towards its mean over all exercises."""

    name = "exercise-mean"
    outcome = "score"

    def __init__(self) -> None:
        super().__init__()
        self.score, self.right, self.marking = ExerciseMean(), ExerciseMean(), Marking()

    def learn(self, cohort: Log, seed: int) -> None:
        self.score.learn(as_outcomes(cohort), seed)
        self.right.learn(cohort, seed)
        self.marking = Marking.of(cohort)

    def predict(self, queries: Queries) -> list[ScoreForecast]:
        score, chance = self.score.predict(queries), self.right.predict(queries)
        return self.marking.forecasts(queries, score, chance)

    def weights(self) -> Weights:
        return {
            "score": self.score.weights(),
            "right": self.right.weights(),
            "marking": vars(self.marking),
        }

    def restore(self, weights: Weights) -> None:
        self.score.restore(weights["score"])
        self.right.restore(weights["right"])
        self.marking = Marking(**weights["marking"])
