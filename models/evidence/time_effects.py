"""How the cohort fared on each exercise around a given day: classes differ, and so do weeks."""

from typing import NamedTuple

import numpy as np

from ...records.arrays import Floats, Ints
from .feature_inputs import Outlook, Trail, filled

_DAY = 86_400
_DAYS = 1 << 20  # more than any epoch time has, so that a slot and a day make one key
_PRIOR_INFORMATION = 8


class Calendar(NamedTuple):
    """Running sums over sorted keys, each an exercise on a day. They start with a 0."""

    keys: Ints
    surprise: Floats
    information: Floats


def calendar(trail: Trail) -> Calendar:
    """From a trail with a query for every answer of the cohort."""
    moment = now(trail)
    dated = np.isfinite(moment)
    keys, group = np.unique(_keys(trail.target[dated], moment[dated]), return_inverse=True)
    columns = trail.steps.surprise[dated], trail.steps.information[dated]
    return Calendar(keys, *(np.append(0.0, np.bincount(group, c).cumsum()) for c in columns))


def seasons(found: Calendar, target: Ints, moment: Floats, *reaches: int) -> list[Floats]:
    """Log-odds by which each query's exercise was easier within so many days of it."""
    keys, back = _keys(target, moment), ()
    if keys.ndim:  # many keys are found sooner in order
        keys, back = np.unique(keys, return_inverse=True)
    effects = []
    for days in reaches:
        low, high = found.keys.searchsorted(keys - days), found.keys.searchsorted(keys + days + 1)
        information = found.information[high] - found.information[low] + _PRIOR_INFORMATION
        effects.append(((found.surprise[high] - found.surprise[low]) / information)[back])
    return effects


def now(view: Outlook) -> Floats:
    """By query: when it was shown if that is known, else the last answer's time, else NaN."""
    return filled(view.shown_at, view.answers.last("time", np.nan))


def _keys(target: Ints, moment: Floats) -> Ints:
    """A query with no time falls on day 0, far from any that is recorded."""
    return target * _DAYS + (filled(moment, 0.0) // _DAY).astype(np.int64)
