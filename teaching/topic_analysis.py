"""Topic by topic: how the class did, and what to reteach."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..models.vocabulary import tags_of
from ..utils.arrays import Mask
from .classwork import group_means, latest_attempts, with_latest_scores
from .significance import (
    ALPHA,
    MIN_STUDENTS,
    STRICT_ALPHA,
    ClassResiduals,
    low_by_fdr,
    t_test_z_scores,
)

RETEACH_BELOW = 0.6  # the class's mean score
_ENOUGH_SCORE = 0.7  # which that mean must be significantly below
_FEW_EXERCISES = 3  # a topic with fewer comes last


@dataclass(frozen=True)
class TopicResult:
    """The class on one topic. `score` is the mean over students, on their latest attempts."""

    topic: str
    score: float
    students: int
    exercises: int
    reteach: bool


class TopicAnalysis:
    """A class's answers by student and topic.

    `table` is the mastery filter's state `with_latest_scores`, and with `z_score`, the student's
    against the class on every attempt.
    """

    def __init__(self, residuals: ClassResiduals, state: pd.DataFrame) -> None:
        self._residuals, log = residuals, residuals.log
        self._names = [concept.name for concept in log.bank.concepts]
        self._row, self._topic = row, topic = tags_of(log.bank, log.exercise)
        keys = residuals.student[row].astype(np.int64) * len(self._names) + topic
        pairs, self._pair = np.unique(keys, return_inverse=True)
        self._topic_of_pair = pairs % len(self._names)
        self.table = with_latest_scores(state, log).assign(
            z_score=residuals.z_against_class(row, self._pair, len(pairs))
        )

    def discriminating_topics(self) -> list[str]:
        """The topics on which students can be told apart."""
        order = np.argsort(self._topic, kind="stable")
        rows = np.split(self._row[order], np.cumsum(np.bincount(self._topic))[:-1])
        tagged = [
            t for t, concept in enumerate(self._residuals.log.bank.concepts) if concept.tagged
        ]
        alpha = STRICT_ALPHA / max(len(tagged), 1)
        tested = (t for t in tagged if t < len(rows) and len(rows[t]))
        return [self._names[t] for t in tested if self._residuals.students_differ(rows[t], alpha)]

    def results(self, suspect_keys: Mask) -> list[TopicResult]:
        """The class's result on each topic, lowest first, and last those with few exercises.

        `suspect_keys` marks the exercises to leave out, as their key may be wrong.
        """
        log, size = self._residuals.log, len(self._names)
        kept = (latest_attempts(log) & ~suspect_keys[log.exercise])[self._row]
        own = group_means(self._pair[kept], self._residuals.score[self._row[kept]], len(self.table))
        topic, own = self._topic_of_pair[~np.isnan(own)], own[~np.isnan(own)]
        students, score = np.bincount(topic, minlength=size), group_means(topic, own, size)
        z_scores = t_test_z_scores(
            score - _ENOUGH_SCORE, group_means(topic, (own - score[topic]) ** 2, size), students
        )
        low = low_by_fdr(z_scores, students >= MIN_STUDENTS, ALPHA) & (score < RETEACH_BELOW)
        asked = np.unique(log.exercise[self._row[kept]])
        exercises = np.bincount(tags_of(log.bank, asked)[1], minlength=size)
        columns = [each.tolist() for each in (score, students, exercises, low)]
        return [
            TopicResult(self._names[t], *(each[t] for each in columns))
            for t in np.lexsort((score.round(9), exercises < _FEW_EXERCISES)).tolist()
            if students[t]
        ]
