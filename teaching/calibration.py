"""The accuracy and calibration of predictions on a class, with its students held out."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..eval.experiment import Experiment
from ..eval.runner import Runner
from ..eval.split import Design, Split
from ..graph.held_out import Folds
from ..graph.settings import Settings

_BINS = 5
_MIN_ANSWERS_IN_BIN = 20


@dataclass(frozen=True)
class CalibrationBin:
    """The answers whose predicted probability lies from `low` to `high`.

    `said` is their mean probability, and `right` the share of them that were right.
    """

    low: float
    high: float
    answers: int
    said: float
    right: float


@dataclass(frozen=True)
class HeldOutAccuracy:
    """The metrics of the predictions. `usual_accuracy` is that of the majority baseline."""

    answers: int
    accuracy: float
    accuracy_interval: list[float] | None
    usual_accuracy: float
    auc: float | None
    exercise_mean_auc: float | None  # from each exercise's difficulty alone
    calibration_error: float
    bands: list[CalibrationBin]
    too_small: bool


def held_out_accuracy(folds: Folds, settings: Settings, fits: dict[object, Any]) -> HeldOutAccuracy:
    """What `evaluate` finds for a class, with its predictions binned. It reuses any of `fits`."""
    log, seed = folds.train, settings.seed
    design = Design(folds=2) if folds.count == 2 else Design()
    experiment = Experiment.of(design, Settings(model=settings.model, seed=seed), seed)
    runner = Runner(Split(log, log, seed), fits)
    scored, *others = runner.run([experiment, *experiment.baselines(seed)])
    score, baselines = scored.score(seed), dict(zip(scored.task.baselines, others, strict=True))
    result, p, correct = score.to_dict(), scored.values, scored.targets.correct
    bin_of_answer = np.minimum(p * _BINS, _BINS - 1).astype(int)
    bands = [
        CalibrationBin(
            n / _BINS,
            (n + 1) / _BINS,
            int(count),
            p[bin_of_answer == n].mean(),
            correct[bin_of_answer == n].mean(),
        )
        for n, count in enumerate(np.bincount(bin_of_answer))
        if count >= _MIN_ANSWERS_IN_BIN
    ]
    return HeldOutAccuracy(
        answers=score.answers,
        accuracy=result["accuracy"],
        accuracy_interval=result["intervals"]["accuracy"],
        usual_accuracy=float(max(correct.mean(), 1 - correct.mean())),
        auc=result["auc"],
        exercise_mean_auc=baselines["exercise-mean"].score(seed).to_dict()["auc"],
        calibration_error=result["calibration_error"],
        bands=bands,
        too_small=score.too_small,
    )
