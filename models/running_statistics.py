"""Running summaries of a signal. Each moves on by one step an answer, in bulk and live alike."""

from abc import ABC, abstractmethod

import numpy as np
from numba import njit
from numba.extending import register_jitable

from ..records.arrays import Floats, Ints

LAST, TOTAL, STREAK = range(3)
Tally = tuple[int, str, float]  # a rule, the name of a signal, and the rule's constant


class Tallies(ABC):
    """What each query may know of one kind of earlier answers: all, by concept or by exercise.

    A query with several concepts gets the mean over them.
    """

    @abstractmethod
    def read(self, tally: Tally) -> Floats: ...

    def last(self, signal: str, default: float = 0.0) -> Floats:
        """The latest value."""
        return self.read((LAST, signal, default))

    def total(self, signal: str, decay: float = 1.0) -> Floats:
        """The sum of the values, each multiplied by `decay` for every later one."""
        return self.read((TOTAL, signal, decay))

    def streak(self, signal: str) -> Floats:
        """How many in a row were 1 or, negated, 0."""
        return self.read((STREAK, signal, 0.0))


@register_jitable
def initial(rule: int, constant: float) -> float:
    """A tally of no answers."""
    return constant if rule == LAST else 0.0


@register_jitable
def advanced(rule: int, constant: float, before: float, value: float) -> float:
    """A tally after one more answer."""
    if rule == TOTAL:
        return value + constant * before
    if rule == STREAK:
        return max(before, 0.0) + 1 if value else min(before, 0.0) - 1
    return value


@njit(cache=True, nogil=True)
def running(rule: int, constant: float, values: Floats, previous: Ints) -> Floats:
    """The tally just after each of some linked entries, followed by that of none."""
    tally = np.empty(len(values) + 1)
    tally[-1] = initial(rule, constant)
    for entry in range(len(values)):
        tally[entry] = advanced(rule, constant, tally[int(previous[entry])], values[entry])
    return tally
