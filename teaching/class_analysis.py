"""The findings of the class report: its topics, students, exercises and change."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..records import Log
from .groups import SharedError, StudentGroup, profile_groups, shared_errors
from .item_analysis import ItemAnalysis, analyse_items
from .period_change import PeriodChange, period_change
from .significance import STRICT_ALPHA, ClassResiduals
from .student_flags import LOW_SCORE, ScoreShift, StuckStudent, score_shifts, stuck_students
from .topic_analysis import TopicAnalysis, TopicResult


@dataclass(frozen=True)
class ClassAnalysis:
    """What a class's scores show.

    `tells_apart` says that the students differ significantly. Without it there are no groups, and
    levels should not be shown. `topics_help` is the filter's test of the tags. If it fails, nobody
    is grouped, or flagged on a topic.
    """

    tells_apart: bool
    topics_help: bool | None
    topics: list[TopicResult]
    stuck: list[StuckStudent]
    slipping: list[ScoreShift]
    improving: list[ScoreShift]
    groups: list[StudentGroup]
    misconceptions: list[SharedError]
    exercises: list[ItemAnalysis]
    change: PeriodChange | None

    @property
    def suspect_keys(self) -> list[str]:
        """The exercises whose key may be wrong."""
        return _with_suspect_key(self.exercises)


def analyse_class(log: Log, state: pd.DataFrame, topics_help: bool | None) -> ClassAnalysis:
    """Analyse a log from `classwork`, given its `KnowledgeFilter.state` and `tags_help`."""
    residuals = ClassResiduals(log)
    topics = TopicAnalysis(residuals, state)
    students_differ = _students_differ(residuals)
    discriminating_topics = topics.discriminating_topics()
    exercises = analyse_items(residuals, students_differ)
    left_out = np.zeros(len(log.bank), bool)
    left_out[[log.bank.codes[name] for name in _with_suspect_key(exercises)]] = True
    results = topics.results(left_out)
    slipping, improving = score_shifts(residuals, students_differ)
    recovered = {each.student for each in improving if each.score >= LOW_SCORE}
    by_topic = topics.table if topics_help is not False else topics.table[:0]
    stuck = stuck_students(residuals, by_topic, students_differ)
    if not students_differ:
        by_topic = by_topic[by_topic["concept"].isin(discriminating_topics)]
    return ClassAnalysis(
        tells_apart=students_differ or bool(discriminating_topics),
        topics_help=topics_help,
        topics=results,
        stuck=[each for each in stuck if each.topic or each.student not in recovered],
        slipping=slipping,
        improving=improving,
        groups=profile_groups(by_topic),
        misconceptions=shared_errors(log),
        exercises=exercises,
        change=period_change(residuals),
    )


def suspect_keys(log: Log) -> list[str]:
    """The exercises whose key may be wrong: `ClassAnalysis.suspect_keys` without the rest."""
    residuals = ClassResiduals(log)
    return _with_suspect_key(analyse_items(residuals, _students_differ(residuals)))


def _with_suspect_key(exercises: list[ItemAnalysis]) -> list[str]:
    return [each.exercise for each in exercises if each.wrong_key]


def _students_differ(residuals: ClassResiduals) -> bool:
    return residuals.students_differ(np.arange(len(residuals.log)), 2 * STRICT_ALPHA)
