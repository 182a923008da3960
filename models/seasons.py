"""How the cohort fared on each exercise around a given day: classes differ, and so do weeks."""

from typing import NamedTuple

import numpy as np

from ..records.arrays import Floats, Ints
from .trail import Trail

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
    dated = np.isfinite(trail.now)
    keys, group = np.unique(_keys(trail)[dated], return_inverse=True)
    columns = trail.surprise[dated], trail.information[dated]
    return Calendar(keys, *(np.append(0.0, np.bincount(group, c).cumsum()) for c in columns))


def seasons(found: Calendar, trail: Trail, *reaches: int) -> list[Floats]:
    """Log-odds by which each query's exercise was easier within so many days of it."""
    keys, back = np.unique(_keys(trail), return_inverse=True)
    effects = []
    for days in reaches:
        low, high = np.searchsorted(found.keys, [keys - days, keys + days + 1])
        information = found.information[high] - found.information[low] + _PRIOR_INFORMATION
        effects.append(((found.surprise[high] - found.surprise[low]) / information)[back])
    return effects


def _keys(trail: Trail) -> Ints:
    """A query with no time falls on day 0, far from any that is recorded."""
    return trail.target * _DAYS + (np.nan_to_num(trail.now) // _DAY).astype(np.int64)
