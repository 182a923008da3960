"""Exercise statistics, from first attempts: difficulty, discrimination, wrong options and flags."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from ..models.vocabulary import tags_of
from ..records.arrays import Floats, Ints, Mask
from .classwork import means, occasions
from .significance import USUAL, Chance, surely_low, t_deviates

FEWEST = 10  # students, for a discrimination
_FEWEST_FOR_GAIN = 30
_UNANIMOUS = 0.8  # the share of the class on one wrong option that casts doubt on the key
_KEY_LEVEL = 0.2  # against no discrimination at all, which a sound exercise is well above
_IDLE = 0.7  # the gain across an exercise that teaches nothing is half of the usual one
_COMMON, _FEWEST_ALIKE = 0.1, 3  # a wrong option's share of all answers, and its count


@dataclass(frozen=True)
class ExerciseResult:
    """`discrimination` is the correlation with the students' other scores, where it is known."""

    exercise: str
    students: int
    score: float
    discrimination: float | None
    wrong_options: list[tuple[str, int]]  # the two commonest, and how many gave each
    wrong_key: bool
    no_improvement: bool


def exercise_results(chance: Chance, differ: bool) -> list[ExerciseResult]:
    """For each answered exercise. A discrimination needs students who differ."""
    log, rows = chance.log, np.flatnonzero(chance.first)
    students = np.bincount(log.exercise[rows], minlength=len(log.bank))
    score = means(log.exercise[rows], chance.score[rows], len(log.bank))
    correlation, paired = _discrimination(chance, rows)
    known = (paired >= FEWEST) & ~np.isnan(correlation) & differ
    options = _wrong_options(chance, rows, students)
    right = np.bincount(log.exercise[rows], log.correct[rows], len(log.bank)).astype(int)
    rival = np.array([own[0][1] if own else 0 for own in options])
    deviates = t_deviates(correlation, 1 - correlation**2, paired - 1)
    wrong_key = _wrong_keys(deviates, known, right, rival)
    unanimous = (students >= FEWEST) & (rival >= _UNANIMOUS * students)
    wrong_key |= unanimous & ~(known & (correlation > 0))
    idle = _no_improvement(chance, rows) & ~wrong_key
    return [
        ExerciseResult(
            log.bank[e].id,
            int(students[e]),
            float(score[e]),
            float(correlation[e]) if known[e] else None,
            options[e],
            bool(wrong_key[e]),
            bool(idle[e]),
        )
        for e in np.flatnonzero(students)
    ]


def _discrimination(chance: Chance, rows: Ints) -> tuple[Floats, Ints]:
    """And the number of students that it rests on."""
    size, student = len(chance.log.bank), chance.student
    count, total = np.bincount(student[rows]), np.bincount(student[rows], chance.residual[rows])
    rows = rows[count[student[rows]] > 1]
    exercise, own = chance.log.exercise[rows], chance.residual[rows]
    rest = (total[student[rows]] - own) / (count[student[rows]] - 1)
    own, rest = ((x - means(exercise, x, size)[exercise]).round(12) for x in (own, rest))
    spread = np.sqrt(means(exercise, own**2, size) * means(exercise, rest**2, size))
    with np.errstate(invalid="ignore", divide="ignore"):
        return means(exercise, own * rest, size) / spread, np.bincount(exercise, minlength=size)


def _wrong_options(chance: Chance, rows: Ints, students: Ints) -> list[list[tuple[str, int]]]:
    log = chance.log
    rows = rows[(log.correct[rows] == 0) & (log.response[rows] >= 0)]
    pairs = np.array([log.exercise[rows], log.response[rows]])
    (exercise, response), counts = np.unique(pairs, axis=1, return_counts=True)
    found: list[list[tuple[str, int]]] = [[] for _ in log.bank]
    for n in np.flatnonzero(counts >= np.maximum(_FEWEST_ALIKE, _COMMON * students[exercise])):
        if (label := log.responses[response[n]]) != log.bank[exercise[n]].answer:
            found[exercise[n]].append((label, int(counts[n])))
    return [sorted(own, key=lambda option: (-option[1], option[0]))[:2] for own in found]


def _wrong_keys(deviates: Floats, known: Mask, right: Ints, rival: Ints) -> Mask:
    """Abler students do worse on it. It takes less proof if a wrong option beats the key."""
    outvoted = known & (rival > right) & (bdtrc(rival - 1, rival + right, 0.5) < USUAL)
    return surely_low(deviates, known, _KEY_LEVEL) | surely_low(deviates, outvoted, USUAL)


def _no_improvement(chance: Chance, rows: Ints) -> Mask:
    """Students gain across the usual exercise of a concept, but surely less across this one."""
    size, (exercise, gain) = len(chance.log.bank), _gains(chance, rows)
    if len(gain) < _FEWEST_FOR_GAIN or gain.mean() <= 3 * gain.std() / np.sqrt(len(gain)):
        return np.zeros(size, bool)
    count, mean = np.bincount(exercise, minlength=size), means(exercise, gain, size)
    squares = means(exercise, (gain - mean[exercise]) ** 2, size)
    deviates = t_deviates(mean - gain.mean(), squares, count)
    return surely_low(deviates, count >= _FEWEST_FOR_GAIN, USUAL) & (mean <= _IDLE * gain.mean())


def _gains(chance: Chance, rows: Ints) -> tuple[Ints, Floats]:
    """Each answer's exercise, and the gain from the answer before it on a concept to the next.

    Gains are net of difficulty, so they show only where students take exercises in varied orders.
    """
    log, occasion = chance.log, occasions(chance.log)
    owner, concept = tags_of(log.bank, log.exercise[rows])
    row = rows[owner]
    runs = pd.Series(row).groupby([chance.student[row], concept])
    before, after = (runs.shift(step).fillna(pd.Series(row)).to_numpy(int) for step in (1, -1))
    between = np.flatnonzero((occasion[before] < occasion[row]) & (occasion[row] < occasion[after]))
    kept = between[np.unique(row[between], return_index=True)[1]]
    return log.exercise[row[kept]], chance.residual[after[kept]] - chance.residual[before[kept]]
