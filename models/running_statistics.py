"""Running statistics of a student's answers: the last value, a decayed sum and a streak.

A *signal* is a named number for each answer, such as its outcome or its residual. A statistic of a
signal takes one update for each answer. Whole logs and single students go through the same update,
so batch and online predictions agree.
"""

from abc import ABC, abstractmethod
from array import array
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable

from ..utils.arrays import Floats, Ints

Columns = dict[str, Floats]  # arrays of one length, by name

LAST, TOTAL, STREAK = range(3)  # the rules
# A rule, the name of a signal, and the rule's constant: LAST's default, or TOTAL's decay.
Statistic = tuple[int, str, float]


@register_jitable
def _initial(rule: int, constant: float) -> float:
    """A statistic before any answer."""
    return constant if rule == LAST else 0.0


@register_jitable
def _updated(rule: int, constant: float, before: float, value: float) -> float:
    """A statistic after one more answer, whose signal is `value`."""
    if rule == TOTAL:
        return value + constant * before
    if rule == STREAK:
        return max(before, 0.0) + 1 if value else min(before, 0.0) - 1
    return value


@njit(cache=True, nogil=True)
def running(rule: int, constant: float, values: Floats, row: Ints, previous: Ints) -> Floats:
    """Compute a statistic along linked lists of entries.

    Args:
        rule: LAST, TOTAL or STREAK.
        constant: The rule's default or decay.
        values: The signal of each row of the log.
        row: The row of each entry.
        previous: For each entry the one before it in its list, or -1.

    Returns:
        The statistic just after each entry, and then its initial value, which index -1 reads.
    """
    statistic = np.empty(len(row) + 1)
    statistic[-1] = _initial(rule, constant)
    for entry in range(len(row)):
        before = statistic[int(previous[entry])]
        statistic[entry] = _updated(rule, constant, before, values[int(row[entry])])
    return statistic


class StatisticReader(ABC):
    """Each query's statistics of some of its past: all answers, or those by concept or exercise.

    A query with several concepts gets the mean over them.
    """

    @abstractmethod
    def read(self, statistic: Statistic) -> Floats:
        """The value of `statistic` for each query."""

    def last(self, signal: str, default: float = 0.0) -> Floats:
        """The latest value of `signal`, or `default` where there is no answer."""
        return self.read((LAST, signal, default))

    def total(self, signal: str, decay: float = 1.0) -> Floats:
        """The sum of `signal`, each value multiplied by `decay` for every later one."""
        return self.read((TOTAL, signal, decay))

    def streak(self, signal: str) -> Floats:
        """How many of the latest values of `signal` in a row were 1; negative if they were 0."""
        return self.read((STREAK, signal, 0.0))


class StatisticRecorder(StatisticReader):
    """Lists the statistics that are read from it, to find out which ones the features need."""

    def __init__(self) -> None:
        self.statistics: list[Statistic] = []

    def read(self, statistic: Statistic) -> Any:
        if statistic not in self.statistics:
            self.statistics.append(statistic)
        return 0.0


class OnlineStatistics:
    """One student's current statistics for each of some keys, such as the names of concepts.

    Args:
        statistics: The statistics to keep.
        values: For each key that the student has met, the current value of each statistic.
    """

    def __init__(
        self, statistics: Sequence[Statistic], values: Mapping[str, Sequence[float]]
    ) -> None:
        self._columns, self._initial_row = _layout(tuple(statistics))
        self.rows = {key: array("d", row) for key, row in values.items()}

    def add(self, keys: Sequence[str], signals: Mapping[str, float]) -> None:
        """Update the statistics of each of `keys` with the `signals` of one answer."""
        for key in keys:
            current = zip(self._columns, self.rows.get(key, self._initial_row), strict=True)
            updated = [
                _updated(rule, constant, before, signals[signal])
                for (rule, signal, constant), before in current
            ]
            self.rows[key] = array("d", updated)

    def reader(self, keys: Sequence[str]) -> StatisticReader:
        """The statistics of one query, which are the mean over its `keys`."""
        rows = [self.rows.get(key, self._initial_row) for key in keys]
        if len(rows) == 1:
            return _RowReader(self._columns, rows[0])
        means = [sum(column) / len(rows) for column in zip(*rows, strict=True)]
        return _RowReader(self._columns, means)


class _RowReader(StatisticReader):
    def __init__(self, columns: dict[Statistic, int], row: Sequence[float]) -> None:
        self._columns, self._row = columns, row

    def read(self, statistic: Statistic) -> Any:
        return self._row[self._columns[statistic]]


@cache  # so that all students share one copy
def _layout(statistics: tuple[Statistic, ...]) -> tuple[dict[Statistic, int], Sequence[float]]:
    """Each statistic's column in a row, and the row before any answer."""
    columns = {statistic: column for column, statistic in enumerate(statistics)}
    return columns, [_initial(rule, constant) for rule, _, constant in statistics]
