"""Metrics, as functions of sums over students, so that resampling students is a matrix product.

Most are means of what `Task.score` gives. Those of a probability, such as AUC, are worked out from
its `correct` and `p`. There a failed prediction is NaN, and counts as a wrong verdict and as .5.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np
from scipy import sparse

from ...utils.arrays import Floats, Ints

Method = TypeVar("Method", bound=Callable[..., Any])
Scores = dict[str, np.ndarray]  # what `Task.score` gives, as a column for each key


@dataclass(frozen=True)
class Metric:
    """The mean of what `Task.score` gives under this metric's key, passed through `finish`.

    Example:
        >>> rmse = Metric("RMSE", lower_is_better=True, finish=np.sqrt)
    """

    label: str
    lower_is_better: bool = False
    finish: Callable[[Floats], Floats] = np.asarray  # np.sqrt turns squared errors into an RMSE


def elementwise(method: Method) -> Method:
    """Mark a task's method that works on arrays as it does on single values.

    An evaluation then calls it once, with an array of predictions and with the answers' `correct`
    as an array. A method that overrides it is called for each answer, unless it is marked too.
    """
    method.elementwise = True  # pyright: ignore[reportFunctionMemberAccess]
    return method


def is_elementwise(method: Callable[..., Any]) -> bool:
    return getattr(method, "elementwise", False)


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

    def __init__(self, metrics: Mapping[str, Metric], scores: Scores, student: Ints) -> None:
        self.metrics, self.students = metrics, int(student.max(initial=-1)) + 1
        self.rarest, table = len(student), np.array([scores[key] for key in metrics])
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
_RANK_BINS = 256  # in resamples, whose AUC is then shifted to match the exact one
_EPSILON = 1e-15


@dataclass(frozen=True, eq=False)
class ProbabilitySums:
    """A tally of the metrics of a probability: each student's sums, a column a student."""

    sums: sparse.csr_array  # outcomes against verdicts, then errors
    gaps: sparse.csr_array  # outcome less probability, in each calibration bin
    ranks: sparse.csr_array  # wrong answers in each bin of ranks, then right ones
    students: int
    auc: float  # exact
    rarest: int  # answers of the rarer outcome

    @classmethod
    def of(cls, correct: Ints, p: Floats, student: Ints) -> "ProbabilitySums":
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
        blocks = list(map(self._weighted, weights))
        once = self._weighted(np.ones((self.students, 1)))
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


class CombinedTally:
    """A task's metrics: the means, and those of a probability that `score` doesn't give itself."""

    def __init__(self, metrics: Mapping[str, Metric], scores: Scores, student: Ints) -> None:
        self._keys, self._parts = list(metrics), list[Tally]()
        means = dict(metrics)
        if pooled := _of_probability(metrics, scores):
            self._parts.append(ProbabilitySums.of(scores["correct"], scores["p"], student))
            means = {key: metric for key, metric in metrics.items() if key not in pooled}
        if means:
            blank = dict.fromkeys(means, np.full(len(student), np.nan))
            self._parts.append(Means(means, blank | scores, student))
        self.rarest = min(part.rarest for part in self._parts)

    def scores(self) -> dict[str, float]:
        found = {key: value for part in self._parts for key, value in part.scores().items()}
        return {key: found[key] for key in self._keys}

    def resampled(self, weights: Callable[[], Iterable[Floats]]) -> dict[str, Floats]:
        """`weights` gives the same blocks at each call."""
        parts = (part.resampled(weights()) for part in self._parts)
        found = {key: value for part in parts for key, value in part.items()}
        return {key: found[key] for key in self._keys}


def losses(metrics: Mapping[str, Metric], scores: Scores, count: int) -> Floats:
    """How bad each of `count` predictions was: by `loss` if it is given, or by the first metric."""
    key, metric = next(iter(metrics.items()))
    if "loss" in scores:
        return np.nan_to_num(scores["loss"])
    if key in _of_probability(metrics, scores):
        return log_losses(scores["correct"], np.nan_to_num(scores["p"], nan=0.5))
    found = np.nan_to_num(scores.get(key, np.zeros(count)))
    return found if metric.lower_is_better else -found


def _of_probability(metrics: Mapping[str, Metric], scores: Scores) -> set[str]:
    given = {"correct", "p"} <= scores.keys()
    return (metrics.keys() & METRICS.keys()) - scores.keys() if given else set()


def metrics(correct: Ints, p: Floats) -> dict[str, float | None]:
    """Every metric of some predictions; None where one is undefined."""
    return defined(ProbabilitySums.of(correct, p, np.zeros(len(p), np.int32)).scores())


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
