"""Metrics as functions of sums over students, so that resampling students is a matrix product."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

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
