"""Whether the concept tags tell anything that a student's overall score doesn't.

Each first attempt is held out in turn. Its residual, after the student's overall ability, is set
against their residuals on the other exercises that share its concepts. The tags help if those agree
more than they do with the tags shuffled among the exercises, which is Mantel's permutation test.
"""

import numpy as np
from scipy import sparse
from scipy.special import expit

from ...records import Log
from ...utils.arrays import Floats
from ..rasch import RaschModel

FEWEST_STUDENTS = 5
_SHUFFLES = 50
_LEAST_Z = 2.33  # against the shuffles' mean and standard deviation: 1%, one-sided

NO_USE = (
    "So far the topics add nothing to the overall score: on held-out answers, they predict no "
    "better than shuffled tags. A level then says little more than that score does."
)


def tags_help(cohort: Log) -> bool | None:
    """The test's result, or None with too few students, or with no tags to shuffle."""
    rasch, bank = RaschModel.fit(cohort), cohort.bank
    tags = [frozenset(bank[bank.codes[name]].concepts) for name in rasch.vocabulary.exercises]
    tagged = np.flatnonzero(list(map(bool, tags)))
    q_matrix = rasch.vocabulary.q_matrix(bank)[tagged]
    shared = (q_matrix > 0).sum(axis=0).max() > 1
    if len(cohort.students) < FEWEST_STUDENTS or len(set(filter(None, tags))) < 2 or not shared:
        return None
    residuals = _residuals(cohort, rasch)[:, tagged]
    own_squares, random = (residuals**2).sum(axis=0), np.random.default_rng(0)

    def agreement(q_matrix: sparse.csr_array) -> float:
        """The sum of the products of each student's residuals on different, like exercises."""
        return ((residuals @ q_matrix).data ** 2).sum() - own_squares @ (q_matrix**2).sum(axis=1)

    shuffled = [agreement(q_matrix[random.permutation(len(tagged))]) for _ in range(_SHUFFLES)]
    return bool(agreement(q_matrix) > np.mean(shuffled) + _LEAST_Z * np.std(shuffled))


def _residuals(cohort: Log, rasch: RaschModel) -> sparse.csr_array:
    """Two rows for each student, by exercise. The first has their first attempts' residuals.

    Fitting an ability makes those correlate negatively. The second row's products make up for it.
    """
    first = ~cohort.again
    student, exercise, credit = cohort.student[first], cohort.exercise[first], cohort.credit[first]
    ease, students = rasch.ease(cohort.bank, exercise), len(cohort.students)
    ability = np.zeros(students)

    def fit() -> tuple[Floats, Floats, Floats]:
        p = expit(ease + ability[student])
        precision = np.bincount(student, p * (1 - p), students) + 1 / rasch.ability_variance
        return credit - p, p * (1 - p), precision

    for _ in range(5):
        residual, _, precision = fit()
        gradient = np.bincount(student, residual, students) - ability / rasch.ability_variance
        ability += (gradient / precision).clip(-1, 1)
    residual, variance, precision = fit()
    values = np.concatenate([residual, variance / np.sqrt(precision[student])])
    slots = np.tile(rasch.vocabulary.slots(cohort.bank, exercise), 2)
    places = np.concatenate([student, student + students]), slots
    return sparse.csr_array((values, places), (2 * students, rasch.vocabulary.size))
