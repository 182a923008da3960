"""Metrics as functions of sums over students, so that resampling students is a matrix product.

A failed prediction is NaN. It counts as a wrong verdict, and as .5 wherever a probability is due.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..records.arrays import Floats, Ints

METRICS = {
    "auc": "AUC",
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "rmse": "RMSE",
    "mae": "MAE",
    "log_loss": "log loss",
    "calibration_error": "calibration error",
}
LOWER_IS_BETTER = ("rmse", "mae", "log_loss", "calibration_error")
FAILURE_RULE = (
    "A failed prediction counts as a wrong verdict, and as a probability of .5. Where an LLM is "
    "blended into a model, the model's probability stands and the failure is counted."
)

_CALIBRATION_BINS = 10  # of equal width
_RANK_BINS = 256  # in resamples, which are shifted by the little that binning costs
_EPSILON = 1e-15


@dataclass(frozen=True, eq=False)
class Tally:
    """Each student's sums, a column a student."""

    sums: sparse.csr_array  # outcomes against verdicts, then errors
    gaps: sparse.csr_array  # outcome less probability, in each calibration bin
    ranks: sparse.csr_array  # wrong answers in each bin of ranks, then right ones
    students: int
    auc: float  # exact

    @classmethod
    def of(cls, correct: Ints, p: Floats, student: Ints) -> "Tally":
        """`student` numbers the students from 0, with no gaps."""
        count, failed, right = int(student.max(initial=-1)) + 1, np.isnan(p), correct == 1
        p = np.where(failed, 0.5, p)
        verdict, gap = np.where(failed, ~right, p >= 0.5), correct - p

        def binned(bins: Ints, size: int, values: Floats) -> sparse.csr_array:
            return sparse.csr_array((values, (bins, student)), shape=(size, count))

        cells = (right & verdict, ~right & verdict, right & ~verdict, ~right & ~verdict)
        errors = (gap**2, np.abs(gap), log_losses(correct, p))
        sums = sparse.csr_array([np.bincount(student, each, count) for each in (*cells, *errors)])
        width = np.minimum(p * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.int32)
        auc, rank = _ranked(correct, p)
        ranks = binned(rank + _RANK_BINS * right, 2 * _RANK_BINS, np.ones(len(p)))
        return cls(sums, binned(width, _CALIBRATION_BINS, gap), ranks, count, auc)

    def scores(self) -> dict[str, float]:
        """Every metric; NaN where it is undefined."""
        once = self.weighted(np.ones((self.students, 1)))
        return {name: float(value[0]) for name, value in once.items()} | {"auc": self.auc}

    def weighted(self, weights: Floats) -> dict[str, Floats]:
        """Every metric for each column of `weights`, which says how often each student counts."""
        hit, false_alarm, miss, rejection, squared, absolute, loss = self.sums @ weights
        answers = hit + false_alarm + miss + rejection
        with np.errstate(invalid="ignore"):
            return {
                "auc": _auc(*np.split(self.ranks @ weights, 2)),
                "accuracy": (hit + rejection) / answers,
                "precision": hit / (hit + false_alarm),
                "recall": hit / (hit + miss),
                "f1": 2 * hit / (2 * hit + false_alarm + miss),
                "rmse": np.sqrt(squared / answers),
                "mae": absolute / answers,
                "log_loss": loss / answers,
                "calibration_error": np.abs(self.gaps @ weights).sum(axis=0) / answers,
            }


def metrics(correct: Ints, p: Floats) -> dict[str, float | None]:
    """Every metric of some predictions; None where one is undefined."""
    return defined(Tally.of(correct, p, np.zeros(len(p), np.int32)).scores())


def defined(scores: dict[str, float]) -> dict[str, float | None]:
    return {name: None if np.isnan(value) else value for name, value in scores.items()}


def log_losses(correct: Ints, p: Floats) -> Floats:
    return -np.log(np.maximum(np.where(correct == 1, p, 1 - p), _EPSILON))


def _ranked(correct: Ints, p: Floats) -> tuple[float, Ints]:
    """The exact AUC, and each prediction's bin of ranks. Ties share a bin."""
    _, value, counts = np.unique(p, return_inverse=True, return_counts=True)
    wrong, right = (np.bincount(value, correct == each).astype(float) for each in (0, 1))
    bins = np.arange(len(counts))
    if len(counts) > _RANK_BINS:
        bins = (np.cumsum(counts) - (counts + 1) // 2) * _RANK_BINS // len(p)
    with np.errstate(invalid="ignore"):
        return float(_auc(wrong, right)), bins.astype(np.int32)[value]


def _auc(wrong: Floats, right: Floats) -> Floats:
    """From counts at ascending probabilities. A tie counts as half."""
    below = np.cumsum(wrong, axis=0) - wrong / 2
    return (right * below).sum(axis=0) / (right.sum(axis=0) * wrong.sum(axis=0))
