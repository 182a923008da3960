"""Everything that the scores of a class support saying about it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..records import Log
from .item_analysis import ItemAnalysis, analyse_items
from .period_change import PeriodChange, period_change
from .significance import STRICT_ALPHA, ClassResiduals
from .student_flags import LOW_SCORE, ScoreShift, StuckStudent, score_shifts, stuck_students
from .topic_analysis import StudentGroup, TopicAnalysis, TopicResult


@dataclass(frozen=True)
class ClassAnalysis:
    """Where `tells_apart` is false, there are no groups, and levels should not be shown."""

    tells_apart: bool
    topics: list[TopicResult]
    stuck: list[StuckStudent]
    slipping: list[ScoreShift]
    improving: list[ScoreShift]
    groups: list[StudentGroup]
    exercises: list[ItemAnalysis]
    change: PeriodChange | None

    @property
    def suspect_keys(self) -> list[str]:
        """The exercises whose key may be wrong."""
        return _with_suspect_key(self.exercises)


def analyse_class(log: Log, state: pd.DataFrame) -> ClassAnalysis:
    """Of a log from `classwork`, and its `ClassFilter.state`."""
    residuals = ClassResiduals(log)
    topics = TopicAnalysis(residuals, state)
    students_differ = _students_differ(residuals)
    discriminating_topics = topics.discriminating_topics()
    exercises = analyse_items(residuals, students_differ)
    suspect_keys = np.zeros(len(log.bank), bool)
    suspect_keys[[log.bank.codes[name] for name in _with_suspect_key(exercises)]] = True
    results = topics.results(suspect_keys)
    slipping, improving = score_shifts(residuals, students_differ)
    recovered = {each.student for each in improving if each.score >= LOW_SCORE}
    return ClassAnalysis(
        tells_apart=students_differ or bool(discriminating_topics),
        topics=results,
        stuck=[
            s
            for s in stuck_students(residuals, topics, students_differ)
            if s.topic or s.student not in recovered
        ],
        slipping=slipping,
        improving=improving,
        groups=topics.groups(
            {each.topic for each in results} if students_differ else set(discriminating_topics)
        ),
        exercises=exercises,
        change=period_change(residuals),
    )


def suspect_keys(log: Log) -> list[str]:
    """The exercises whose key a review of this log doubts, without the rest of the review."""
    residuals = ClassResiduals(log)
    return _with_suspect_key(analyse_items(residuals, _students_differ(residuals)))


def _with_suspect_key(exercises: list[ItemAnalysis]) -> list[str]:
    return [each.exercise for each in exercises if each.wrong_key]


def _students_differ(residuals: ClassResiduals) -> bool:
    return residuals.students_differ(np.arange(len(residuals.log)), 2 * STRICT_ALPHA)
