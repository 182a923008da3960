"""Significance tests: do scores differ by more than they would among identical students?"""

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, ndtr, ndtri, stdtr

from ..records import Log
from ..utils.arrays import Floats, Ints, Mask
from .classwork import attempts, group_means

# Significance levels, each for all the flags of one kind in a whole class.
ALPHA = 0.05
STRICT_ALPHA = 0.005  # where the students have not been shown to differ
MIN_STUDENTS = 5
_MIN_RELIABILITY = 0.5  # the share of the variance between students that is not noise
_ABILITIES = np.sinh(np.linspace(-4.8, 4.8, 81))  # the grid on which likelihoods are maximised


class ClassResiduals:
    """Each answer's score less the class's mean on the same exercise, and tests on these residuals.

    The model is a Rasch model with partial credit: a student's scores follow the class's
    distribution on each exercise, exponentially tilted by their ability. The tests are likelihood
    ratios on that ability, given as signed z-scores.

    Attributes:
        student: Each answer's student.
        score: Each answer's score, or else its outcome.
        first_attempt: Whether it is the student's first answer to its exercise.
        class_mean: The class's mean score on its exercise.
        residual: `score` less `class_mean`.
    """

    def __init__(self, log: Log) -> None:
        self.log, self.student, self.score = log, log.student, log.credit
        attempt = attempts(log)[0]
        self.first_attempt = attempt == 0
        retakers = np.bincount(log.exercise[attempt == 1], minlength=len(log.bank))
        # Retakes are compared with each other only where enough students made them.
        separate_retake = ~self.first_attempt & (retakers >= MIN_STUDENTS)[log.exercise]
        # A cell is the answers that are compared: an exercise's first attempts, or its retakes.
        self._cell = cell = np.unique(2 * log.exercise + ~separate_retake, return_inverse=True)[1]
        size = int(cell.max()) + 1
        self.class_mean = group_means(cell, self.score, size)[cell]
        self.residual = (self.score - self.class_mean).round(12)
        count, variance = np.bincount(cell), group_means(cell, self.residual**2, size)
        self._variance = (variance * count / np.maximum(count - 1, 1))[cell]
        self._fourth_cumulant = (group_means(cell, self.residual**4, size) - 3 * variance**2)[cell]
        # A continuity correction: about a quarter of a mark where answers are right or wrong.
        self._correction = np.sqrt(self._variance.mean()) / 2 * _ABILITIES
        # By cell and ability, the cumulant generating function of the residuals.
        self._cumulants = np.log(
            [group_means(cell, np.exp(t * self.residual), size) for t in _ABILITIES]
        ).T

    def z_against_class(self, rows: Ints, group: Ints, size: int) -> Floats:
        """For each of `size` groups of these rows, the z-score of its ability."""
        sign = np.sign(np.bincount(group, self.residual[rows], size))
        likelihood = self._log_likelihood(rows, group, size) - np.abs(self._correction)
        return sign * np.sqrt(2 * likelihood.max(axis=1).clip(0))

    def z_of_change(self, before: Ints, after: Ints) -> Floats:
        """For each student, the z-score of their ability in the rows `after` against `before`."""
        size = len(self.log.students)
        old, new = (
            self._log_likelihood(rows, self.student[rows], size) for rows in (before, after)
        )
        sign = np.sign(new.argmax(axis=1) - old.argmax(axis=1))
        closer = sign[:, None] * self._correction
        ratio = (old + closer).max(axis=1) + (new - closer).max(axis=1) - (old + new).max(axis=1)
        return sign * np.sqrt(2 * ratio.clip(0))

    def students_differ(self, rows: Ints, alpha: float) -> bool:
        """Whether these rows show real differences between students.

        Cochran's Q, corrected for heavy tails, must be significant at `alpha`, and the students'
        totals must have a reliability of at least 0.5.
        """
        student = np.unique(self.student[rows], return_inverse=True)[1]
        parts = self.residual, self._variance, self._fourth_cumulant
        total, variance, fourth_cumulant = (np.bincount(student, part[rows]) for part in parts)
        kept = (variance > 0) & (np.bincount(student) > 1)
        if (degrees_of_freedom := kept.sum() - 1) < 1:
            return False
        q = (total[kept] ** 2 / variance[kept]).sum()
        scale = 1 + max(float((fourth_cumulant[kept] / variance[kept] ** 2).mean()), 0) / 2
        return bool(
            q * (1 - _MIN_RELIABILITY) >= degrees_of_freedom
            and chdtrc(degrees_of_freedom / scale, q / scale) < alpha
        )

    def by_student(self, values: Floats, rows: Ints) -> Floats:
        """Each student's mean over these rows."""
        return group_means(self.student[rows], values[rows], len(self.log.students))

    def _log_likelihood(self, rows: Ints, group: Ints, size: int) -> Floats:
        """The log-likelihood ratio against ability 0: a row a group, and a column an ability."""
        shape = size, len(self._cumulants)
        counts = sparse.csr_array((np.ones(len(rows)), (group, self._cell[rows])), shape)
        total = np.bincount(group, self.residual[rows], size)
        return np.outer(total, _ABILITIES).astype(float) - counts @ self._cumulants


def t_test_z_scores(mean: Floats, variance: Floats, count: np.ndarray) -> Floats:
    """One-sample t-tests of means against 0, as z-scores. `variance` has the divisor `count`."""
    degrees_of_freedom = np.maximum(count - 1, 1)
    t = np.nan_to_num(mean / np.sqrt(np.maximum(variance, 1e-4) / degrees_of_freedom))
    return -np.sign(t) * ndtri(stdtr(degrees_of_freedom, -np.abs(t)))


def low_by_bonferroni(z_scores: Floats, tested: Mask, alpha: float) -> Mask:
    """Which of the `tested` are significantly low, at a family-wise error rate of `alpha`."""
    return tested & (ndtr(z_scores) * tested.sum() < alpha)


def low_by_fdr(z_scores: Floats, tested: Mask, false_discovery_rate: float) -> Mask:
    """Which of the `tested` are significantly low, by the Benjamini-Hochberg procedure."""
    p = np.where(tested, ndtr(z_scores), 1)
    ranked = np.sort(p[tested])
    passing = ranked[ranked * len(ranked) <= false_discovery_rate * np.arange(1, len(ranked) + 1)]
    return tested & (p <= passing.max(initial=-1))
