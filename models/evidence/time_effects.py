"""How the cohort did on each exercise around a given day, since classes and weeks differ."""

from typing import NamedTuple

import numpy as np

from ...utils.arrays import Floats, Ints
from .feature_inputs import BatchInputs, FeatureInputs, fill_nan

_SECONDS_A_DAY = 86_400
_MAX_DAYS = 1 << 20  # more than any epoch time has, so that a slot and a day make one key
_PRIOR_INFORMATION = 8  # shrinks an effect towards 0


class DailyResiduals(NamedTuple):
    """The cohort's residuals by exercise and day, as cumulative sums for summing any range.

    Attributes:
        keys: Each exercise and day with an answer, as one number. Sorted.
        residual: The sum of the residuals before each key, and then of all.
        information: Likewise for the Fisher information.
    """

    keys: Ints
    residual: Floats
    information: Floats

    @classmethod
    def fit(cls, inputs: BatchInputs) -> "DailyResiduals":
        """From `inputs` with a query for every answer of the cohort."""
        time, signals = query_time(inputs), inputs.answer_signals
        dated = np.isfinite(time)
        keys, group = np.unique(_keys(inputs.target[dated], time[dated]), return_inverse=True)

        def cumulative(values: Floats) -> Floats:
            return np.append(0.0, np.bincount(group, values[dated]).cumsum())

        return cls(keys, cumulative(signals.residual), cumulative(signals.information))

    def effects(self, target: Ints, time: Floats, *windows: int) -> list[Floats]:
        """Estimate how much easier than usual each query's exercise was around its time.

        Args:
            target: Each query's exercise slot.
            time: Its time in epoch seconds, or NaN, for which the effect is 0.
            windows: Numbers of days on either side of that time.

        Returns:
            For each window, the effect on each query in log-odds.
        """
        keys, inverse = _keys(target, time), ()
        if keys.ndim:  # a batch's keys are found faster when they are sorted and distinct
            keys, inverse = np.unique(keys, return_inverse=True)
        effects = []
        for days in windows:
            low, high = self.keys.searchsorted(keys - days), self.keys.searchsorted(keys + days + 1)
            information = self.information[high] - self.information[low] + _PRIOR_INFORMATION
            effects.append(((self.residual[high] - self.residual[low]) / information)[inverse])
        return effects


def query_time(inputs: FeatureInputs) -> Floats:
    """For each query: when it was shown if that is known, else the last answer's time, else NaN."""
    return fill_nan(inputs.shown_at, inputs.answers.last("time", np.nan))


def _keys(target: Ints, time: Floats) -> Ints:
    """A query with no time falls on day 0, far from any that is recorded."""
    return target * _MAX_DAYS + (fill_nan(time, 0.0) // _SECONDS_A_DAY).astype(np.int64)
