"""Students who are stuck, slipping or improving, where chance doesn't explain it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..records.arrays import Ints
from .classwork import occasions
from .significance import ALPHA, STRICT_ALPHA, ClassResiduals, low_by_bonferroni, low_by_fdr
from .topic_analysis import TopicAnalysis

LOW_SCORE, VERY_LOW_SCORE, MIN_GAP = (
    0.6,
    0.4,
    0.2,
)  # scores, and the least distance that is worth a flag
_MIN_ANSWERS, _MIN_ANSWERS_TO_COMPARE = 6, 4  # answers
_STUCK_WINDOW, _RECENT_WINDOW, _EARLIER_WINDOW = (
    30,
    20,
    80,
)  # how many answers back each window reaches


@dataclass(frozen=True)
class StuckStudent:
    """`score` on the latest `answers`, or on all of one `topic`; `usual` is the class's on them."""

    student: str
    score: float
    usual: float
    answers: int
    topic: str | None = None


@dataclass(frozen=True)
class ScoreShift:
    """A student's score on their latest `answers` and on those before, each beside the class's."""

    student: str
    score: float
    usual: float
    answers: int
    earlier_score: float
    earlier_usual: float


def stuck_students(
    residuals: ClassResiduals, topics: TopicAnalysis, students_differ: bool
) -> list[StuckStudent]:
    """Lately low and well below the class, or so on one topic. The furthest behind come first."""
    found = {each.student: each for each in _stuck_on_a_topic(residuals, topics, students_differ)}
    found |= {each.student: each for each in _stuck_lately(residuals, students_differ)}
    return sorted(found.values(), key=lambda s: (bool(s.topic), round(s.score - s.usual, 9)))


def _stuck_lately(residuals: ClassResiduals, students_differ: bool) -> list[StuckStudent]:
    log, rows = residuals.log, np.flatnonzero(_answers_since(residuals)[0] < _STUCK_WINDOW)
    score, usual = (
        residuals.by_student(values, rows) for values in (residuals.score, residuals.class_mean)
    )
    answers = np.bincount(residuals.student[rows])
    z_scores = residuals.z_against_class(rows, residuals.student[rows], len(answers))
    tested = answers >= _MIN_ANSWERS
    low = (
        low_by_fdr(z_scores, tested, 2 * ALPHA)
        if students_differ
        else low_by_bonferroni(z_scores, tested, STRICT_ALPHA)
    )
    return [
        StuckStudent(log.students[s], float(score[s]), float(usual[s]), int(answers[s]))
        for s in np.flatnonzero(low & (score < LOW_SCORE) & (usual - score >= MIN_GAP))
    ]


def _stuck_on_a_topic(
    residuals: ClassResiduals, topics: TopicAnalysis, students_differ: bool
) -> list[StuckStudent]:
    """Each student's clearest comes last."""
    table: pd.DataFrame = topics.table
    tested = (table["answers"] >= _MIN_ANSWERS).to_numpy()
    low = low_by_bonferroni(
        table["z_score"].to_numpy(), tested, ALPHA if students_differ else STRICT_ALPHA
    )
    far = (table["score"] < VERY_LOW_SCORE) & (table["usual"] - table["score"] >= MIN_GAP)
    found = table[low & far & (table["level"] == "fail")].sort_values("z_score", ascending=False)
    columns = ("student", "score", "usual", "answers", "concept")
    return list(map(StuckStudent, *(found[name].tolist() for name in columns)))


def score_shifts(
    residuals: ClassResiduals, students_differ: bool
) -> tuple[list[ScoreShift], list[ScoreShift]]:
    """Those slipping and improving: against the class, their latest work is unlike the rest."""
    log, (age, reach) = residuals.log, _answers_since(residuals)
    recent = (age == 0) | (reach <= np.minimum(log.lengths // 2, _RECENT_WINDOW)[residuals.student])
    after, before = np.flatnonzero(recent), np.flatnonzero(~recent & (age < _EARLIER_WINDOW))
    new, old = (
        np.bincount(residuals.student[r], minlength=len(log.students)) for r in (after, before)
    )
    score, usual, was, was_usual = (
        residuals.by_student(values, rows)
        for rows in (after, before)
        for values in (residuals.score, residuals.class_mean)
    )
    z_scores, tested = (
        residuals.z_of_change(before, after),
        np.minimum(new, old) >= _MIN_ANSWERS_TO_COMPARE,
    )

    def moved(sign: int) -> list[ScoreShift]:
        sure = low_by_bonferroni(
            -sign * z_scores, tested, ALPHA if students_differ else STRICT_ALPHA
        )
        large = (sign * (score - was) >= MIN_GAP) & (
            sign * (score - usual - was + was_usual) >= MIN_GAP
        )
        return [
            ScoreShift(log.students[s], score[s], usual[s], int(new[s]), was[s], was_usual[s])
            for s in sorted(np.flatnonzero(sure & large), key=lambda s: -abs(z_scores[s]).round(9))
        ]

    return moved(-1), moved(1)


def _answers_since(residuals: ClassResiduals) -> tuple[Ints, Ints]:
    """For each answer, how many came on later occasions; and on those or its own."""
    occasion, end = occasions(residuals.log), residuals.log.starts[residuals.student + 1]
    first, following = (np.searchsorted(occasion, occasion, side) for side in ("left", "right"))
    return end - following, end - first
