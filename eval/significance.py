"""Paired differences between two scores on the same targets, and which are significant."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from ..records.arrays import Floats
from .bootstrap import Score

ALPHA = 0.05


@dataclass(frozen=True)
class Difference:
    """`p` is None where the sample is too small to test."""

    value: float
    interval: tuple[float, float] | None
    p: float | None


def difference(score: Score, reference: Score, metric: str) -> Difference | None:
    """A t test with the bootstrap's standard error, so no p is out of the resamples' reach."""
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
    """p-values adjusted so that the chance of any false claim in the family is as they say."""
    order, adjusted = np.argsort(p, kind="stable"), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)
