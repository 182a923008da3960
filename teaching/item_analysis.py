"""Exercise statistics, from first attempts: difficulty, discrimination, wrong options and flags."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from ..models.vocabulary import tags_of
from ..records.arrays import Floats, Ints, Mask
from .classwork import group_means, occasions
from .significance import ALPHA, ClassResiduals, low_by_bonferroni, t_test_z_scores

_MIN_STUDENTS = 10  # students, for a discrimination
_MIN_ANSWERS_FOR_GAIN = 30
_UNANIMOUS = 0.8  # the share of the class on one wrong option that casts doubt on the key
_KEY_ALPHA = 0.2  # against no discrimination at all, which a sound exercise is well above
_MAX_GAIN_SHARE = 0.7  # the gain across an exercise that teaches nothing is half of the usual one
_MIN_OPTION_SHARE, _MIN_OPTION_COUNT = (
    0.1,
    3,
)  # a wrong option's share of all answers, and its count


@dataclass(frozen=True)
class ItemAnalysis:
    """`discrimination` is the correlation with the students' other scores, where it is known."""

    exercise: str
    students: int
    score: float
    discrimination: float | None
    wrong_options: list[tuple[str, int]]  # the two commonest, and how many gave each
    wrong_key: bool
    no_improvement: bool


def analyse_items(residuals: ClassResiduals, students_differ: bool) -> list[ItemAnalysis]:
    """For each answered exercise. A discrimination needs students who differ."""
    log, rows = residuals.log, np.flatnonzero(residuals.first_attempt)
    students = np.bincount(log.exercise[rows], minlength=len(log.bank))
    score = group_means(log.exercise[rows], residuals.score[rows], len(log.bank))
    correlation, paired = _discrimination(residuals, rows)
    known = (paired >= _MIN_STUDENTS) & ~np.isnan(correlation) & students_differ
    options = _wrong_options(residuals, rows, students)
    right = np.bincount(log.exercise[rows], log.correct[rows], len(log.bank)).astype(int)
    top_wrong_count = np.array([own[0][1] if own else 0 for own in options])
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
            float(correlation[e]) if known[e] else None,
            options[e],
            bool(wrong_key[e]),
            bool(no_improvement[e]),
        )
        for e in np.flatnonzero(students)
    ]


def _discrimination(residuals: ClassResiduals, rows: Ints) -> tuple[Floats, Ints]:
    """And the number of students that it rests on."""
    size, student = len(residuals.log.bank), residuals.student
    count, total = np.bincount(student[rows]), np.bincount(student[rows], residuals.residual[rows])
    rows = rows[count[student[rows]] > 1]
    exercise, own = residuals.log.exercise[rows], residuals.residual[rows]
    rest = (total[student[rows]] - own) / (count[student[rows]] - 1)
    own, rest = ((x - group_means(exercise, x, size)[exercise]).round(12) for x in (own, rest))
    spread = np.sqrt(group_means(exercise, own**2, size) * group_means(exercise, rest**2, size))
    with np.errstate(invalid="ignore", divide="ignore"):
        return group_means(exercise, own * rest, size) / spread, np.bincount(
            exercise, minlength=size
        )


def _wrong_options(
    residuals: ClassResiduals, rows: Ints, students: Ints
) -> list[list[tuple[str, int]]]:
    log = residuals.log
    rows = rows[(log.correct[rows] == 0) & (log.response[rows] >= 0)]
    pairs = np.array([log.exercise[rows], log.response[rows]])
    (exercise, response), counts = np.unique(pairs, axis=1, return_counts=True)
    found: list[list[tuple[str, int]]] = [[] for _ in log.bank]
    for n in np.flatnonzero(
        counts >= np.maximum(_MIN_OPTION_COUNT, _MIN_OPTION_SHARE * students[exercise])
    ):
        if (label := log.responses[response[n]]) != log.bank[exercise[n]].answer:
            found[exercise[n]].append((label, int(counts[n])))
    return [sorted(own, key=lambda option: (-option[1], option[0]))[:2] for own in found]


def _wrong_keys(z_scores: Floats, known: Mask, right: Ints, top_wrong_count: Ints) -> Mask:
    """Abler students do worse on it. It takes less proof if a wrong option beats the key."""
    key_outnumbered = (
        known
        & (top_wrong_count > right)
        & (bdtrc(top_wrong_count - 1, top_wrong_count + right, 0.5) < ALPHA)
    )
    return low_by_bonferroni(z_scores, known, _KEY_ALPHA) | low_by_bonferroni(
        z_scores, key_outnumbered, ALPHA
    )


def _no_improvement(residuals: ClassResiduals, rows: Ints) -> Mask:
    """Students gain across the usual exercise of a concept, but surely less across this one."""
    size, (exercise, gain) = len(residuals.log.bank), _gains(residuals, rows)
    if len(gain) < _MIN_ANSWERS_FOR_GAIN or gain.mean() <= 3 * gain.std() / np.sqrt(len(gain)):
        return np.zeros(size, bool)
    count, mean = np.bincount(exercise, minlength=size), group_means(exercise, gain, size)
    squares = group_means(exercise, (gain - mean[exercise]) ** 2, size)
    z_scores = t_test_z_scores(mean - gain.mean(), squares, count)
    return low_by_bonferroni(z_scores, count >= _MIN_ANSWERS_FOR_GAIN, ALPHA) & (
        mean <= _MAX_GAIN_SHARE * gain.mean()
    )


def _gains(residuals: ClassResiduals, rows: Ints) -> tuple[Ints, Floats]:
    """Each answer's exercise, and the gain from the answer before it on a concept to the next.

    Gains are net of difficulty, so they show only where students take exercises in varied orders.
    """
    log, occasion = residuals.log, occasions(residuals.log)
    owner, concept = tags_of(log.bank, log.exercise[rows])
    row = rows[owner]
    runs = pd.Series(row).groupby([residuals.student[row], concept])
    before, after = (runs.shift(step).fillna(pd.Series(row)).to_numpy(int) for step in (1, -1))
    between = np.flatnonzero((occasion[before] < occasion[row]) & (occasion[row] < occasion[after]))
    kept = between[np.unique(row[between], return_index=True)[1]]
    return log.exercise[row[kept]], residuals.residual[after[kept]] - residuals.residual[
        before[kept]
    ]
