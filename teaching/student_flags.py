"""Students who are stuck, slipping or improving, where chance doesn't explain it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..models.sittings import occasions
from ..utils.arrays import Ints
from .classwork import class_scores, latest_attempts
from .significance import ALPHA, STRICT_ALPHA, ClassResiduals, low_by_bonferroni, low_by_fdr

LOW_SCORE = 0.6  # on the latest answers
VERY_LOW_SCORE = 0.4  # on one topic
MIN_GAP = 0.2  # the least difference in score that is worth a flag
_MIN_ANSWERS = 6  # to be called stuck
_MIN_ANSWERS_TO_COMPARE = 4  # on each side of a shift
# How many answers back each window reaches.
_STUCK_WINDOW = 30
_RECENT_WINDOW = 20
_EARLIER_WINDOW = 80


@dataclass(frozen=True)
class StuckStudent:
    """A student who scores low, and well below the class.

    `score` is the mean of their latest `answers` or, with a `topic`, of all their answers on it.
    `usual` is the class's mean on the same exercises. All three go by latest attempts.
    """

    student: str
    score: float
    usual: float
    answers: int
    topic: str | None = None


@dataclass(frozen=True)
class ScoreShift:
    """A student's mean `score` on their latest `answers`, and on the answers before those.

    `usual` and `earlier_usual` are the class's means on the same exercises.
    """

    student: str
    score: float
    usual: float
    answers: int
    earlier_score: float
    earlier_usual: float


def stuck_students(
    residuals: ClassResiduals, table: pd.DataFrame, students_differ: bool
) -> list[StuckStudent]:
    """Those stuck on their latest answers, and then on a topic of `table`, worst first."""
    found = {each.student: each for each in _stuck_on_a_topic(table, students_differ)}
    found |= {each.student: each for each in _stuck_lately(residuals, students_differ)}
    return sorted(found.values(), key=lambda s: (bool(s.topic), round(s.score - s.usual, 9)))


def _stuck_lately(residuals: ClassResiduals, students_differ: bool) -> list[StuckStudent]:
    log, rows = residuals.log, np.flatnonzero(_answers_since(residuals)[0] < _STUCK_WINDOW)
    answers = np.bincount(residuals.student[rows])
    z_scores = residuals.z_against_class(rows, residuals.student[rows], len(answers))
    tested = answers >= _MIN_ANSWERS
    latest = latest_attempts(log)
    scored, class_score = rows[latest[rows]], class_scores(log, latest)[log.exercise]
    score, usual = (residuals.by_student(each, scored) for each in (residuals.score, class_score))
    exercises = np.bincount(residuals.student[scored])
    low = (
        low_by_fdr(z_scores, tested, 2 * ALPHA)
        if students_differ
        else low_by_bonferroni(z_scores, tested, STRICT_ALPHA)
    )
    return [
        StuckStudent(log.students[s], float(score[s]), float(usual[s]), int(exercises[s]))
        for s in np.flatnonzero(low & (score < LOW_SCORE) & (usual - score >= MIN_GAP))
    ]


def _stuck_on_a_topic(table: pd.DataFrame, students_differ: bool) -> list[StuckStudent]:
    """One for each student and topic, with each student's most significant topic last."""
    tested = (table["answers"] >= _MIN_ANSWERS).to_numpy()
    low = low_by_bonferroni(
        table["z_score"].to_numpy(), tested, ALPHA if students_differ else STRICT_ALPHA
    )
    far = (table["score"] < VERY_LOW_SCORE) & (table["usual"] - table["score"] >= MIN_GAP)
    found = table[low & far & (table["level"] == "fail")].sort_values("z_score", ascending=False)
    columns = ("student", "score", "usual", "exercises", "concept")
    return list(map(StuckStudent, *(found[name].tolist() for name in columns)))


def score_shifts(
    residuals: ClassResiduals, students_differ: bool
) -> tuple[list[ScoreShift], list[ScoreShift]]:
    """The students who are slipping, and those who are improving, against the class."""
    log, (later, later_or_same) = residuals.log, _answers_since(residuals)
    recent = (later == 0) | (
        later_or_same <= np.minimum(log.lengths // 2, _RECENT_WINDOW)[residuals.student]
    )
    after, before = np.flatnonzero(recent), np.flatnonzero(~recent & (later < _EARLIER_WINDOW))
    recent_count, earlier_count = (
        np.bincount(residuals.student[r], minlength=len(log.students)) for r in (after, before)
    )
    score, usual, earlier, earlier_usual = (
        residuals.by_student(values, rows)
        for rows in (after, before)
        for values in (residuals.score, residuals.class_mean)
    )
    z_scores = residuals.z_of_change(before, after)
    tested = np.minimum(recent_count, earlier_count) >= _MIN_ANSWERS_TO_COMPARE
    alpha = ALPHA if students_differ else STRICT_ALPHA

    def moved(sign: int) -> list[ScoreShift]:
        significant = low_by_bonferroni(-sign * z_scores, tested, alpha)
        large = sign * (score - earlier) >= MIN_GAP
        large &= (
            sign * (score - usual - earlier + earlier_usual) >= MIN_GAP
        )  # also against the class
        return [
            ScoreShift(
                log.students[s],
                score[s],
                usual[s],
                int(recent_count[s]),
                earlier[s],
                earlier_usual[s],
            )
            for s in sorted(
                np.flatnonzero(significant & large), key=lambda s: -abs(z_scores[s]).round(9)
            )
        ]

    return moved(-1), moved(1)


def _answers_since(residuals: ClassResiduals) -> tuple[Ints, Ints]:
    """For each answer, how many the student gave on later occasions, and on those or its own."""
    occasion, end = occasions(residuals.log), residuals.log.starts[residuals.student + 1]
    first, following = (np.searchsorted(occasion, occasion, side) for side in ("left", "right"))
    return end - following, end - first
