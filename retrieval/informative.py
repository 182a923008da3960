"""The `informative` selector: shots from which the model says what it would from the whole past."""

from dataclasses import dataclass, replace

import numpy as np

from ..records import Queries
from ..utils.arrays import Floats, Ints
from ..utils.errors import whole_number
from .base import Selector

_AT_ONCE = 1_000_000  # candidates, over all the queries of one step


@dataclass
class Informative(Selector):
    """Searches the `candidates` that another selector finds. Unlike that one, it reads outcomes.

    The candidates are sorted from the most surprising wrong answer to the most surprising right
    one. Moving `k` shots along that order, one place at a time, gives ever higher predictions. So a
    bisection finds the set nearest to the whole past's prediction in a few calls of the model.
    """

    among: Selector
    candidates: int = 16
    name = "informative"
    uses_context = True

    def __post_init__(self) -> None:
        whole_number("candidates", self.candidates, least=1, most=4096)

    def for_one_trace(self) -> "Informative":
        return replace(self, among=self.among.for_one_trace())

    def pick(self, queries: Queries, k: int) -> Ints:
        first = np.arange(min(k, queries.seen.max(initial=0)))
        shots = np.where(first < queries.seen[:, None], first, -1)
        to_search = np.flatnonzero(queries.seen > k)  # the other queries take their whole past
        count = max(self.candidates, 2 * k)
        for start in range(0, len(to_search) if k else 0, step := _AT_ONCE // count):
            block = to_search[start : start + step]
            some = queries.take(block)
            shots[block] = self._nearest(some, self._by_residual(some, count), k)
        return shots

    def _by_residual(self, queries: Queries, count: int) -> Ints:
        """Each query's candidates, by outcome less the chance of a student with no past."""
        log, found = queries.history, self.among.pick(queries, count)
        rows = log.starts[queries.student, None] + found.clip(min=0)
        codes, code = np.unique(log.exercise[rows], return_inverse=True)
        newcomer = log.regroup(np.arange(0), [0], log.students[:1])
        usual = self.context.chances(Queries.at_ends(newcomer, np.zeros(len(codes), int), codes))
        residual = log.correct[rows] - usual.round(4)[code.reshape(rows.shape)]
        order = np.argsort(np.where(found < 0, np.inf, residual), axis=1, kind="stable")
        return np.take_along_axis(found, order, axis=1)

    def _nearest(self, queries: Queries, ordered: Ints, k: int) -> Ints:
        wanted = self._chances(queries)
        low, high = np.zeros(len(queries), int), k * ((ordered >= 0).sum(axis=1) - k)
        best, least = np.zeros((len(queries), k), int), np.full(len(queries), np.inf)
        while len(active := np.flatnonzero(low <= high)):
            middle = (low[active] + high[active]) // 2
            # At step n, each shot has moved n // k places, and the last n % k of them one more.
            places = np.arange(k) + (middle[:, None] + np.arange(k)) // k
            shots = np.sort(np.take_along_axis(ordered[active], places, axis=1), axis=1)
            error = self._chances(queries.take(active).limited_to(shots)) - wanted[active]
            nearer = np.abs(error) < least[active]
            best[active[nearer]], least[active[nearer]] = shots[nearer], np.abs(error[nearer])
            low[active] = np.where(error <= 0, middle + 1, low[active])
            high[active] = np.where(error >= 0, middle - 1, high[active])
        return best

    def _chances(self, queries: Queries) -> Floats:
        """Rounded, so that the size of a batch hardly ever changes a pick."""
        return self.context.chances(queries).round(4)
