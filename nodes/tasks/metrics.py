"""Metrics as functions of sums over students, so that resampling students is a matrix product."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

from ...records.arrays import Floats, Ints

Marks = dict[str, np.ndarray]  # what `Task.score` gives, as a column for each key


@dataclass(frozen=True)
class Metric:
    """The mean of what `Task.score` gives under this metric's key, passed through `finish`."""

    label: str
    lower_is_better: bool = False
    finish: Callable[[Floats], Floats] = np.asarray  # np.sqrt turns squared errors into an RMSE


class Tally(Protocol):
    """What is kept of scored predictions: enough to give the metrics for any draw of students."""

    @property
    def rarest(self) -> int:
        """The answers in the smallest group that a metric depends on."""
        ...

    def scores(self) -> dict[str, float]:
        """Every metric; NaN where it is undefined."""
        ...

    def resampled(self, weights: Iterable[Floats]) -> dict[str, Floats]:
        """Every metric for each column of each block, which says how often a student counts."""
        ...


class Means:
    """A tally of scores that are averaged. An answer that lacks a metric is left out of it."""

    def __init__(self, metrics: Mapping[str, Metric], marks: Marks, student: Ints) -> None:
        self.metrics, self.students = metrics, int(student.max(initial=-1)) + 1
        self.rarest, table = len(student), np.array([marks[key] for key in metrics])
        self.sums, self.counts = (
            np.array([np.bincount(student, row, self.students) for row in part])
            for part in (np.nan_to_num(table), ~np.isnan(table))
        )

    def scores(self) -> dict[str, float]:
        once = self.resampled([np.ones((self.students, 1))])
        return {key: float(value[0]) for key, value in once.items()}

    def resampled(self, weights: Iterable[Floats]) -> dict[str, Floats]:
        with np.errstate(invalid="ignore"):
            means = np.hstack([(self.sums @ block) / (self.counts @ block) for block in weights])
        return {
            key: m.finish(row) for (key, m), row in zip(self.metrics.items(), means, strict=True)
        }


def defined(scores: dict[str, float]) -> dict[str, float | None]:
    return {name: None if np.isnan(value) else value for name, value in scores.items()}


METRICS = {
    "auc": Metric("AUC"),
    "accuracy": Metric("accuracy"),
    "f1": Metric("F1"),
    "log_loss": Metric("log loss", lower_is_better=True),
    "precision": Metric("precision"),
    "recall": Metric("recall"),
    "rmse": Metric("RMSE", lower_is_better=True),
    "mae": Metric("MAE", lower_is_better=True),
    "calibration_error": Metric("calibration error", lower_is_better=True),
}

_CALIBRATION_BINS = 10  # of equal width
_RANK_BINS = 256  # in resamples, which are shifted by the little that binning costs
_EPSILON = 1e-15


@dataclass(frozen=True, eq=False)
class Ranking:
    """Each student's sums, a column a student."""

    sums: sparse.csr_array  # outcomes against verdicts, then errors
    gaps: sparse.csr_array  # outcome less probability, in each calibration bin
    ranks: sparse.csr_array  # wrong answers in each bin of ranks, then right ones
    students: int
    auc: float  # exact
    rarest: int  # answers of the rarer outcome

    @classmethod
    def of(cls, correct: Ints, p: Floats, student: Ints) -> "Ranking":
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
        rarest = int(min(right.sum(), (~right).sum()))
        return cls(sums, binned(width, _CALIBRATION_BINS, gap), ranks, count, auc, rarest)

    def scores(self) -> dict[str, float]:
        """Every metric; NaN where it is undefined."""
        once = self._weighted(np.ones((self.students, 1)))
        return {name: float(value[0]) for name, value in once.items()} | {"auc": self.auc}

    def resampled(self, weights: Iterable[Floats]) -> dict[str, Floats]:
        blocks, once = (
            list(map(self._weighted, weights)),
            self._weighted(np.ones((self.students, 1))),
        )
        draws = {name: np.concatenate([block[name] for block in blocks]) for name in METRICS}
        draws["auc"] += self.auc - once["auc"]
        # Noise only ever adds to a sum of absolute gaps, so resamples overstate it.
        gaps = draws["calibration_error"]
        draws["calibration_error"] = np.maximum(gaps - gaps.mean() + once["calibration_error"], 0)
        return draws

    def _weighted(self, weights: Floats) -> dict[str, Floats]:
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
    return defined(Ranking.of(correct, p, np.zeros(len(p), np.int32)).scores())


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
