"""Intervals from drawing students with replacement, paired differences, and Holm's correction."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

from ..nodes.tasks.metrics import CombinedTally, Metric, Scores, defined
from ..utils.arrays import Floats, Ints

RESAMPLES = 1000
ALPHA = 0.05
_BLOCK = 50  # resamples held at once
_FEWEST_STUDENTS = 20
_FEWEST_OF_AN_OUTCOME = 10
TOO_SMALL = (
    f"A sample of under {_FEWEST_STUDENTS} students, or under {_FEWEST_OF_AN_OUTCOME} answers of "
    "either outcome, is too small to decide anything, and its intervals are too narrow."
)


def resamples(students: int, seed: int) -> Iterator[Floats]:
    """Blocks of columns that say how often each student is drawn; the same at every call."""
    random = np.random.default_rng([seed, students])
    for _ in range(RESAMPLES // _BLOCK):
        draws = random.integers(students, size=(_BLOCK, students))
        counts = [np.bincount(draw, minlength=students) for draw in draws]
        yield np.ascontiguousarray(np.transpose(counts), dtype=float)


def renumbered(student: Ints) -> Ints:
    """The same students, numbered from 0 with no gaps."""
    return (np.cumsum(np.bincount(student) > 0, dtype=np.int32) - 1)[student]


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """Metrics, and their values in each resample. Scores on the same targets share resamples."""

    values: dict[str, float]
    draws: dict[str, Floats]
    students: int
    answers: int
    rarest: int  # answers in the smallest group that a metric depends on

    @classmethod
    def of(
        cls, metrics: Mapping[str, Metric], scores: Scores, student: Ints, seed: int
    ) -> "Bootstrap":
        student = renumbered(student)
        tally, students = CombinedTally(metrics, scores, student), int(student.max(initial=-1)) + 1
        draws = {name: np.full(RESAMPLES, np.nan) for name in metrics}
        if students > 1:
            draws = tally.resampled(lambda: resamples(students, seed))
        return cls(tally.scores(), draws, students, len(student), tally.rarest)

    @classmethod
    def mean(cls, scores: Sequence["Bootstrap"]) -> "Bootstrap":
        """The mean of scores on the same targets, taken within each resample."""
        names = scores[0].values
        values = {name: float(np.mean([each.values[name] for each in scores])) for name in names}
        draws = {name: np.mean([each.draws[name] for each in scores], axis=0) for name in names}
        return replace(scores[0], values=values, draws=draws)

    @property
    def too_small(self) -> bool:
        return self.students < _FEWEST_STUDENTS or self.rarest < _FEWEST_OF_AN_OUTCOME

    def interval(self, metric: str) -> list[float] | None:
        """The middle 95% of the resamples in which the metric is defined."""
        draws = self.draws[metric][~np.isnan(self.draws[metric])]
        return np.quantile(draws, [0.025, 0.975]).round(6).tolist() if len(draws) else None

    def to_dict(self) -> dict[str, Any]:
        intervals = {name: self.interval(name) for name in self.values}
        return {**defined(self.values), "intervals": intervals}


@dataclass(frozen=True)
class Difference:
    """`p` is None where the sample is too small to test."""

    value: float
    interval: tuple[float, float] | None
    p: float | None


def difference(score: Bootstrap, reference: Bootstrap, metric: str) -> Difference | None:
    """A paired t test with the bootstrap's standard error, so p can be below 1 / `RESAMPLES`."""
    value = score.values[metric] - reference.values[metric]
    if np.isnan(value):
        return None
    draws = score.draws[metric] - reference.draws[metric]
    draws = draws[~np.isnan(draws)]
    if len(draws) < 2:
        return Difference(value, None, None)
    freedom = score.students - 1
    error = max(float(draws.std() * np.sqrt(score.students / freedom)), 1e-9)
    margin = float(stdtrit(freedom, 1 - ALPHA / 2)) * error
    p = float(2 * stdtr(freedom, -abs(value) / error))
    interval = (round(value - margin, 6), round(value + margin, 6))
    return Difference(value, interval, None if score.too_small else p)


def holm(p: Floats) -> Floats:
    """Holm's adjusted p-values, which control the family-wise error rate."""
    order, adjusted = np.argsort(p, kind="stable"), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)
