"""Item analysis: difficulty, discrimination, wrong options and flags."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from ..models.sittings import occasions
from ..models.vocabulary import tags_of
from ..utils.arrays import Floats, Ints, Mask
from .classwork import class_scores, group_means, latest_attempts
from .significance import ALPHA, ClassResiduals, low_by_bonferroni, t_test_z_scores

_MIN_STUDENTS = 10  # for a discrimination
_MIN_ANSWERS_FOR_GAIN = 30
_UNANIMOUS = 0.8  # the share of the class on one wrong option that casts doubt on the key
# The test is against a discrimination of 0. A sound exercise lies well above that, so even this
# lenient significance level gives few false flags.
_KEY_ALPHA = 0.2
# As a share of the mean gain. A gain spans two exercises, so one that teaches nothing gets half.
_MAX_GAIN_SHARE = 0.7
_MIN_OPTION_SHARE = 0.1  # of the exercise's students, for a wrong option to be listed
_MIN_OPTION_COUNT = 3


@dataclass(frozen=True)
class ItemAnalysis:
    """One exercise's statistics.

    Discrimination and the flags judge the exercise, so they go by first attempts.

    Attributes:
        students: How many answered it.
        score: Their mean score on their latest attempts.
        first_score: The same on their first attempts.
        discrimination: The item-rest correlation, or None with too few students.
        wrong_options: The two commonest wrong responses on latest attempts, each with its count.
        wrong_key: Whether the answers suggest that its key is wrong.
        no_improvement: Whether students gain significantly less from it than from others.
    """

    exercise: str
    students: int
    score: float
    first_score: float
    discrimination: float | None
    wrong_options: list[tuple[str, int]]
    wrong_key: bool
    no_improvement: bool


def analyse_items(residuals: ClassResiduals, students_differ: bool) -> list[ItemAnalysis]:
    """The statistics of each answered exercise. Discrimination needs `students_differ`."""
    log, rows = residuals.log, np.flatnonzero(residuals.first_attempt)
    students = np.bincount(log.exercise[rows], minlength=len(log.bank))
    latest = latest_attempts(log)
    score, first_score = class_scores(log, latest), class_scores(log, residuals.first_attempt)
    correlation, paired = _discrimination(residuals, rows)
    known = (paired >= _MIN_STUDENTS) & ~np.isnan(correlation) & students_differ
    first_options = _wrong_options(residuals, rows, students)
    options = _wrong_options(residuals, np.flatnonzero(latest), students)
    right = np.bincount(log.exercise[rows], log.correct[rows], len(log.bank)).astype(int)
    top_wrong_count = np.array([own[0][1] if own else 0 for own in first_options])
    z_scores = t_test_z_scores(correlation, 1 - correlation**2, paired - 1)
    wrong_key = _wrong_keys(z_scores, known, right, top_wrong_count)
    unanimous = (students >= _MIN_STUDENTS) & (top_wrong_count >= _UNANIMOUS * students)
    wrong_key |= unanimous & ~(known & (correlation > 0))
    no_improvement = _no_improvement(residuals, rows) & ~wrong_key
    return [
        ItemAnalysis(
            log.bank[e].id,
            int(students[e]),
            float(score[e]),
            float(first_score[e]),
            float(correlation[e]) if known[e] else None,
            options[e],
            bool(wrong_key[e]),
            bool(no_improvement[e]),
        )
        for e in np.flatnonzero(students)
    ]


def _discrimination(residuals: ClassResiduals, rows: Ints) -> tuple[Floats, Ints]:
    """Each exercise's item-rest correlation, and the number of students that it rests on."""
    size, student = len(residuals.log.bank), residuals.student
    count, total = np.bincount(student[rows]), np.bincount(student[rows], residuals.residual[rows])
    rows = rows[count[student[rows]] > 1]
    exercise, own = residuals.log.exercise[rows], residuals.residual[rows]
    rest = (total[student[rows]] - own) / (count[student[rows]] - 1)
    own, rest = ((x - group_means(exercise, x, size)[exercise]).round(12) for x in (own, rest))
    spread = np.sqrt(group_means(exercise, own**2, size) * group_means(exercise, rest**2, size))
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = group_means(exercise, own * rest, size) / spread
    return correlation, np.bincount(exercise, minlength=size)


def _wrong_options(
    residuals: ClassResiduals, rows: Ints, students: Ints
) -> list[list[tuple[str, int]]]:
    log = residuals.log
    rows = rows[(log.correct[rows] == 0) & (log.response[rows] >= 0)]
    pairs = np.array([log.exercise[rows], log.response[rows]])
    (exercise, response), counts = np.unique(pairs, axis=1, return_counts=True)
    found: list[list[tuple[str, int]]] = [[] for _ in log.bank]
    common = counts >= np.maximum(_MIN_OPTION_COUNT, _MIN_OPTION_SHARE * students[exercise])
    for n in np.flatnonzero(common):
        if (label := log.responses[response[n]]) != log.bank[exercise[n]].answer:
            found[exercise[n]].append((label, int(counts[n])))
    return [sorted(own, key=lambda option: (-option[1], option[0]))[:2] for own in found]


def _wrong_keys(z_scores: Floats, known: Mask, right: Ints, top_wrong_count: Ints) -> Mask:
    """The exercises whose discrimination is significantly negative.

    Those on which one wrong option outnumbers the key are also tested as a family of their own.
    It is small, so its correction for multiple tests is mild.
    """
    sign_test_p = bdtrc(top_wrong_count - 1, top_wrong_count + right, 0.5)
    key_outnumbered = known & (top_wrong_count > right) & (sign_test_p < ALPHA)
    among_all = low_by_bonferroni(z_scores, known, _KEY_ALPHA)
    return among_all | low_by_bonferroni(z_scores, key_outnumbered, ALPHA)


def _no_improvement(residuals: ClassResiduals, rows: Ints) -> Mask:
    """The exercises with a significantly low gain, if the class gains on average at all."""
    size, (exercise, gain) = len(residuals.log.bank), _gains(residuals, rows)
    if len(gain) < _MIN_ANSWERS_FOR_GAIN or gain.mean() <= 3 * gain.std() / np.sqrt(len(gain)):
        return np.zeros(size, bool)
    count, mean = np.bincount(exercise, minlength=size), group_means(exercise, gain, size)
    variance = group_means(exercise, (gain - mean[exercise]) ** 2, size)
    z_scores = t_test_z_scores(mean - gain.mean(), variance, count)
    significant = low_by_bonferroni(z_scores, count >= _MIN_ANSWERS_FOR_GAIN, ALPHA)
    return significant & (mean <= _MAX_GAIN_SHARE * gain.mean())


def _gains(residuals: ClassResiduals, rows: Ints) -> tuple[Ints, Floats]:
    """The exercise of each answer that lies between two others on its concept, and its gain.

    The gain is the residual of the next answer less that of the previous one. Residuals are net of
    difficulty, so gains show only where students take the exercises in varied orders.
    """
    log, occasion = residuals.log, occasions(residuals.log)
    owner, concept = tags_of(log.bank, log.exercise[rows])
    row = rows[owner]
    runs = pd.Series(row).groupby([residuals.student[row], concept])
    before, after = (runs.shift(step).fillna(pd.Series(row)).to_numpy(int) for step in (1, -1))
    between = np.flatnonzero((occasion[before] < occasion[row]) & (occasion[row] < occasion[after]))
    kept = between[np.unique(row[between], return_index=True)[1]]
    gain = residuals.residual[after[kept]] - residuals.residual[before[kept]]
    return log.exercise[row[kept]], gain
