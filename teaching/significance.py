"""Whether scores differ by more than they would in a class of identical students."""

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, ndtr, ndtri, stdtr

from ..records import Log
from ..records.arrays import Floats, Ints, Mask
from .classwork import attempts, credit, means

# The chance of any false flag of one kind in a whole class: before students are shown to differ,
# and after.
STRICT, USUAL = 0.005, 0.05
FEWEST_STUDENTS = 5
_RELIABLE = 0.5  # the share of the spread between students that is not noise
_TILTS = np.sinh(np.linspace(-4.8, 4.8, 81))


class Chance:
    """Each score against the class's scores on the same exercise, first tries apart from retakes.

    An abler student's scores are the class's distribution, tilted upwards: the Rasch model, with
    partial credit. Tests are likelihood ratios on that tilt, given as signed normal deviates.
    """

    def __init__(self, log: Log) -> None:
        self.log, self.student, self.score = log, log.student, credit(log)
        attempt = attempts(log)[0]
        self.first = attempt == 0
        retakers = np.bincount(log.exercise[attempt == 1], minlength=len(log.bank))
        apart = ~self.first & (retakers >= FEWEST_STUDENTS)[log.exercise]  # a few are no class
        self._cell = cell = np.unique(2 * log.exercise + ~apart, return_inverse=True)[1]
        size = int(cell.max()) + 1
        self.usual = means(cell, self.score, size)[cell]
        self.residual = (self.score - self.usual).round(12)
        count, squares = np.bincount(cell), means(cell, self.residual**2, size)
        self._variance = (squares * count / np.maximum(count - 1, 1))[cell]
        self._kurtosis = (means(cell, self.residual**4, size) - 3 * squares**2)[cell]
        # A continuity correction: about a quarter of a mark where answers are right or wrong.
        self._correction = np.sqrt(self._variance.mean()) / 2 * _TILTS
        self._cumulants = np.log([means(cell, np.exp(t * self.residual), size) for t in _TILTS]).T

    def against_class(self, rows: Ints, group: Ints, size: int) -> Floats:
        """How far the answers in each group lie above the class's."""
        sign = np.sign(np.bincount(group, self.residual[rows], size))
        likelihood = self._likelihood(rows, group, size) - np.abs(self._correction)
        return sign * np.sqrt(2 * likelihood.max(axis=1).clip(0))

    def change(self, before: Ints, after: Ints) -> Floats:
        """How far each student's answers `after` lie above their answers `before`."""
        size = len(self.log.students)
        old, new = (self._likelihood(rows, self.student[rows], size) for rows in (before, after))
        sign = np.sign(new.argmax(axis=1) - old.argmax(axis=1))
        closer = sign[:, None] * self._correction
        ratio = (old + closer).max(axis=1) + (new - closer).max(axis=1) - (old + new).max(axis=1)
        return sign * np.sqrt(2 * ratio.clip(0))

    def students_differ(self, rows: Ints, level: float) -> bool:
        """Cochran's Q on these answers, allowing for heavy tails: significant, and reliable."""
        student = np.unique(self.student[rows], return_inverse=True)[1]
        parts = self.residual, self._variance, self._kurtosis
        total, variance, kurtosis = (np.bincount(student, part[rows]) for part in parts)
        kept = (variance > 0) & (np.bincount(student) > 1)
        if (freedom := kept.sum() - 1) < 1:
            return False
        q = (total[kept] ** 2 / variance[kept]).sum()
        scale = 1 + max(float((kurtosis[kept] / variance[kept] ** 2).mean()), 0) / 2
        return bool(q * (1 - _RELIABLE) >= freedom and chdtrc(freedom / scale, q / scale) < level)

    def by_student(self, values: Floats, rows: Ints) -> Floats:
        """Each student's mean over these rows."""
        return means(self.student[rows], values[rows], len(self.log.students))

    def _likelihood(self, rows: Ints, group: Ints, size: int) -> Floats:
        """Groups by tilts."""
        shape = size, len(self._cumulants)
        counts = sparse.csr_array((np.ones(len(rows)), (group, self._cell[rows])), shape)
        total = np.bincount(group, self.residual[rows], size)
        return np.outer(total, _TILTS).astype(float) - counts @ self._cumulants


def t_deviates(mean: Floats, squares: Floats, count: np.ndarray) -> Floats:
    """Student's t for a mean against 0, as a normal deviate. `squares` is the plain variance."""
    freedom = np.maximum(count - 1, 1)
    t = np.nan_to_num(mean / np.sqrt(np.maximum(squares, 1e-4) / freedom))
    return -np.sign(t) * ndtri(stdtr(freedom, -np.abs(t)))


def surely_low(deviates: Floats, tested: Mask, level: float) -> Mask:
    """Bonferroni's rule over those tested: the chance of any false one is `level` at most."""
    return tested & (ndtr(deviates) * tested.sum() < level)


def likely_low(deviates: Floats, tested: Mask, share: float) -> Mask:
    """Benjamini and Hochberg's rule: at most this `share` of those found are false, on average."""
    p = np.where(tested, ndtr(deviates), 1)
    ranked = np.sort(p[tested])
    passing = ranked[ranked * len(ranked) <= share * np.arange(1, len(ranked) + 1)]
    return tested & (p <= passing.max(initial=-1))
