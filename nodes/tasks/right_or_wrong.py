"""The default task: the chance that the next answer is right."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...models import BASELINES, Predictor
from ...models.blend import blend
from ...models.contract import CORRECT
from ...records import Answer, Exercise, InputError, Log, Queries
from ...records.arrays import Floats, Ints
from .. import wording
from ..forms import Choice, Form
from ..types import Claim, Prediction, outcome
from .metrics import METRICS, Marks, Ranking, log_losses
from .task import Asking, Grounds, Task

_LABELS = ("right", "wrong")


class RightOrWrong(Task[float]):
    name = "right-or-wrong"
    question = "Will the student's answer to the next exercise be right or wrong?"
    metrics = METRICS
    outcome = CORRECT
    model = "evidence"
    baselines = BASELINES
    blind = BASELINES[:2]
    failure_rule = "A failed prediction counts as a wrong verdict, and as a probability of .5."

    @property
    def bar(self) -> str:
        return "exercise-mean"

    def describe(self, value: float, target: Exercise) -> str:
        chance = wording.percent(value)
        return f"Probably {outcome(value >= 0.5)}, with a {chance} chance of a right answer."

    def chance(self, value: float, target: Exercise) -> float:
        return value

    def explain(self, grounds: Grounds[float]) -> list[Claim]:
        return [wording.verdict(grounds.prediction), wording.factors(grounds.prediction)]

    def unguided(self, prediction: Prediction) -> Claim:
        return Claim("free", "", outcome=prediction.verdict)

    def blend(self, own: float, llm: float, weight: float) -> float:
        return float(blend(own, llm, weight))

    def ask(self, llm: Asking, target: Exercise, own: float | None) -> float | None:
        chances = llm.labels(_LABELS)
        return None if chances is None else min(max(chances["right"], 1e-4), 1 - 1e-4)

    def form(self, target: Exercise, own: float | None) -> Form:
        return {"outcome": Choice(_LABELS), "percent_sure": Choice((55, 65, 75, 85, 95))}

    def read(self, filled: dict[str, Any], target: Exercise, own: float | None) -> float:
        sure = filled["percent_sure"]
        return (sure if filled["outcome"] == "right" else 100 - sure) / 100

    def score(self, value: float | None, answer: Answer) -> dict[str, float]:
        return {"correct": answer.correct, "p": np.nan if value is None else value}

    def batch(self, values: Sequence[float | None]) -> Floats:
        return np.asarray(values, float)

    def predict(self, model: Predictor[Any], queries: Queries) -> Floats:
        p = super().predict(model, queries)
        if not ((p >= 0) & (p <= 1)).all():
            raise InputError(f"The model {model.name} must give probabilities from 0 to 1.")
        return p

    def blend_all(self, own: np.ndarray, llm: np.ndarray, weight: float) -> Floats:
        return blend(own, llm, weight)

    def marks(self, values: np.ndarray, log: Log, rows: Ints) -> Marks:
        return {"correct": log.correct[rows], "p": values}

    def tally(self, marks: Marks, student: Ints) -> Ranking:
        return Ranking.of(marks["correct"], marks["p"], student)

    def loss(self, marks: Marks) -> Floats:
        return log_losses(marks["correct"], marks["p"])

    def table(self, values: np.ndarray, log: Log, rows: Ints) -> pd.DataFrame:
        return pd.DataFrame({"p": values})
