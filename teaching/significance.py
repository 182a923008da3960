"""Whether scores differ by more than they would in a class of identical students."""

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, ndtr, ndtri, stdtr

from ..records import Log
from ..records.arrays import Floats, Ints, Mask
from .classwork import attempts, credit, group_means

# The chance of any false flag of one kind in a whole class: before students are shown to differ,
# and after.
STRICT_ALPHA, ALPHA = 0.005, 0.05
MIN_STUDENTS = 5
_MIN_RELIABILITY = 0.5  # the share of the spread between students that is not noise
_ABILITIES = np.sinh(np.linspace(-4.8, 4.8, 81))


class ClassResiduals:
    """Each score against the class's scores on the same exercise, first tries apart from retakes.

    An abler student's scores are the class's distribution, tilted upwards: the Rasch model, with
    partial credit. Tests are likelihood ratios on that tilt, given as signed normal deviates.
    """

    def __init__(self, log: Log) -> None:
        self.log, self.student, self.score = log, log.student, credit(log)
        attempt = attempts(log)[0]
        self.first_attempt = attempt == 0
        retakers = np.bincount(log.exercise[attempt == 1], minlength=len(log.bank))
        apart = ~self.first_attempt & (retakers >= MIN_STUDENTS)[log.exercise]  # a few are no class
        self._cell = cell = np.unique(2 * log.exercise + ~apart, return_inverse=True)[1]
        size = int(cell.max()) + 1
        self.class_mean = group_means(cell, self.score, size)[cell]
        self.residual = (self.score - self.class_mean).round(12)
        count, squares = np.bincount(cell), group_means(cell, self.residual**2, size)
        self._variance = (squares * count / np.maximum(count - 1, 1))[cell]
        self._kurtosis = (group_means(cell, self.residual**4, size) - 3 * squares**2)[cell]
        # A continuity correction: about a quarter of a mark where answers are right or wrong.
        self._correction = np.sqrt(self._variance.mean()) / 2 * _ABILITIES
        self._cumulants = np.log(
            [group_means(cell, np.exp(t * self.residual), size) for t in _ABILITIES]
        ).T

    def z_against_class(self, rows: Ints, group: Ints, size: int) -> Floats:
        """How far the answers in each group lie above the class's."""
        sign = np.sign(np.bincount(group, self.residual[rows], size))
        likelihood = self._log_likelihood(rows, group, size) - np.abs(self._correction)
        return sign * np.sqrt(2 * likelihood.max(axis=1).clip(0))

    def z_of_change(self, before: Ints, after: Ints) -> Floats:
        """How far each student's answers `after` lie above their answers `before`."""
        size = len(self.log.students)
        old, new = (
            self._log_likelihood(rows, self.student[rows], size) for rows in (before, after)
        )
        sign = np.sign(new.argmax(axis=1) - old.argmax(axis=1))
        closer = sign[:, None] * self._correction
        ratio = (old + closer).max(axis=1) + (new - closer).max(axis=1) - (old + new).max(axis=1)
        return sign * np.sqrt(2 * ratio.clip(0))

    def students_differ(self, rows: Ints, alpha: float) -> bool:
        """Cochran's Q on these answers, allowing for heavy tails: significant, and reliable."""
        student = np.unique(self.student[rows], return_inverse=True)[1]
        parts = self.residual, self._variance, self._kurtosis
        total, variance, kurtosis = (np.bincount(student, part[rows]) for part in parts)
        kept = (variance > 0) & (np.bincount(student) > 1)
        if (degrees_of_freedom := kept.sum() - 1) < 1:
            return False
        q = (total[kept] ** 2 / variance[kept]).sum()
        scale = 1 + max(float((kurtosis[kept] / variance[kept] ** 2).mean()), 0) / 2
        return bool(
            q * (1 - _MIN_RELIABILITY) >= degrees_of_freedom
            and chdtrc(degrees_of_freedom / scale, q / scale) < alpha
        )

    def by_student(self, values: Floats, rows: Ints) -> Floats:
        """Each student's mean over these rows."""
        return group_means(self.student[rows], values[rows], len(self.log.students))

    def _log_likelihood(self, rows: Ints, group: Ints, size: int) -> Floats:
        """Groups by tilts."""
        shape = size, len(self._cumulants)
        counts = sparse.csr_array((np.ones(len(rows)), (group, self._cell[rows])), shape)
        total = np.bincount(group, self.residual[rows], size)
        return np.outer(total, _ABILITIES).astype(float) - counts @ self._cumulants


def t_test_z_scores(mean: Floats, squares: Floats, count: np.ndarray) -> Floats:
    """Student's t for a mean against 0, as a normal deviate. `squares` is the plain variance."""
    degrees_of_freedom = np.maximum(count - 1, 1)
    t = np.nan_to_num(mean / np.sqrt(np.maximum(squares, 1e-4) / degrees_of_freedom))
    return -np.sign(t) * ndtri(stdtr(degrees_of_freedom, -np.abs(t)))


def low_by_bonferroni(z_scores: Floats, tested: Mask, alpha: float) -> Mask:
    """Bonferroni's rule over those tested: the chance of any false one is `alpha` at most."""
    return tested & (ndtr(z_scores) * tested.sum() < alpha)


def low_by_fdr(z_scores: Floats, tested: Mask, share: float) -> Mask:
    """Benjamini and Hochberg's rule: at most this `share` of those found are false, on average."""
    p = np.where(tested, ndtr(z_scores), 1)
    ranked = np.sort(p[tested])
    passing = ranked[ranked * len(ranked) <= share * np.arange(1, len(ranked) + 1)]
    return tested & (p <= passing.max(initial=-1))
