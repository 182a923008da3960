"""How well this class's own answers are predicted when their students are held out."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..eval import evaluate
from ..records import Log

_BANDS = 5
_FEWEST_IN_A_BAND = 20


@dataclass(frozen=True)
class Band:
    """The answers given a chance from `low` to `high`: the mean chance, and the share right."""

    low: float
    high: float
    answers: int
    said: float
    right: float


@dataclass(frozen=True)
class Trust:
    """`usual_accuracy` is that of always predicting the commoner outcome."""

    answers: int
    accuracy: float
    accuracy_interval: list[float] | None
    usual_accuracy: float
    auc: float | None
    exercise_mean_auc: float | None  # from each exercise's difficulty alone
    calibration_error: float
    bands: list[Band]
    too_small: bool


def trust(log: Log, **options: Any) -> Trust:
    """From `evaluate`, whose options these are, on folds of students."""
    result = evaluate(log, **options)
    p, correct = result.forecast.values, result.forecast.targets.correct
    band = np.minimum(p * _BANDS, _BANDS - 1).astype(int)
    bands = [
        Band(
            n / _BANDS, (n + 1) / _BANDS, int(count), p[band == n].mean(), correct[band == n].mean()
        )
        for n, count in enumerate(np.bincount(band))
        if count >= _FEWEST_IN_A_BAND
    ]
    return Trust(
        answers=result["answers"],
        accuracy=result["accuracy"],
        accuracy_interval=result["intervals"]["accuracy"],
        usual_accuracy=float(max(correct.mean(), 1 - correct.mean())),
        auc=result["auc"],
        exercise_mean_auc=result["baselines"]["exercise-mean"]["auc"],
        calibration_error=result["calibration_error"],
        bands=bands,
        too_small=result["too_small"],
    )
