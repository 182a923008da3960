"""Mastery of each concept: the filter's beliefs, read in a teacher's terms."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray
from scipy.special import expit

from ...records import Log
from ...records.arrays import Floats, Ints
from ..deduplicate import prepared
from ..timeline import Timeline
from .kalman import Prior, follow
from .rasch import Difficulty

# Wider per concept than prediction would choose, so that mastery follows the concept's own record.
PRIOR = Prior(ability=0.5, ability_drift=0.001, skill=1.5, skill_drift=0.05)
GOOD, FAIL = 0.7, 0.45  # mastery from which a concept is good, and below which it fails
GOOD_RECORD, FAIL_RECORD = 0.6, 0.5  # the share of right answers that each must agree with
RECORD_DECAY = 0.9
_LEVELS = np.array(["unknown", "good", "fail", "fair"], object)
_Z_90 = 1.645


class KnowledgeFilter:
    """Tracks ability overall and skill per concept, against the difficulty of each exercise.

    Mastery is the chance of a right answer to a typical exercise of the concept.
    """

    def __init__(self, difficulty: Difficulty | None = None) -> None:
        self.difficulty = difficulty or Difficulty()

    def fit(self, cohort: Log) -> Self:
        self.difficulty = Difficulty.of(prepared(cohort))
        return self

    def track(self, log: Log) -> pd.DataFrame:
        """A row for each answer and each of its concepts: mastery just before it, and after."""
        course = Course(log, self.difficulty)
        answers, concepts = course.timeline.answers, course.timeline.concepts
        row, concept = concepts.row, course.timeline.concept
        before = course.reading(concept, answers.previous[row], concepts.previous)
        return pd.DataFrame(
            {
                "row": row,
                "concept": _names(log, concept),
                "before": before["mastery"],
                "level_before": before["level"],
                **course.reading(concept, row, np.arange(len(row))),
                "expected": expit(course.beliefs.expected[row]),
            }
        )

    def state(self, log: Log) -> pd.DataFrame:
        """A row for each student and each concept that they have met, as it stands now."""
        course = Course(log, self.difficulty)
        chain = course.timeline.concepts
        last = chain.ends()
        last = last[np.lexsort((course.timeline.concept[last], log.student[chain.row[last]]))]
        student, concept = log.student[chain.row[last]], course.timeline.concept[last]
        return pd.DataFrame(
            {
                "student": pd.array(log.students[student], dtype="str"),
                "concept": _names(log, concept),
                **course.reading(concept, log.starts[student + 1] - 1, last),
                "answers": chain.running_total(np.ones(len(log)))[last].astype(int),
                "right": chain.running_total(course.timeline.correct)[last].astype(int),
            }
        )


class Course:
    """The filter's run over a log."""

    def __init__(self, log: Log, difficulty: Difficulty) -> None:
        self.timeline = timeline = Timeline.of(log)
        self._difficulty, self._lookup = difficulty, difficulty.vocabulary.lookup(log.bank)
        ease = difficulty.ease(log.bank, log.exercise)
        self.beliefs = follow(timeline, ease, np.zeros(len(log)), PRIOR)
        right = timeline.concepts.running_total(timeline.correct, RECORD_DECAY)
        given = timeline.concepts.running_total(np.ones(len(log)), RECORD_DECAY)
        self._record = np.append(right[:-1] / given[:-1], np.nan)

    def reading(self, concept: Ints, row: Ints, entry: Ints) -> dict[str, NDArray]:
        """Mastery from ability after each `row` and skill after each `entry`; -1 is the start."""
        beliefs, difficulty = self.beliefs, self._difficulty
        typical = difficulty.base + difficulty.concept[self._lookup.concept_slot[concept]]
        ability = beliefs.ability[row], beliefs.ability_variance[row]
        skill = beliefs.skill[entry], beliefs.skill_variance[entry]
        return reading(typical, ability, skill, self._record[entry])


def reading(
    typical: Floats, ability: tuple[Any, Any], skill: tuple[Floats, Floats], record: Floats
) -> dict[str, NDArray]:
    """From a concept's ease, two pairs of a mean and a variance, and the recent share right."""
    mean, margin = typical + ability[0] + skill[0], _Z_90 * np.sqrt(ability[1] + skill[1])
    return {
        "mastery": expit(mean),
        "low": expit(mean - margin),
        "high": expit(mean + margin),
        "level": _levels(expit(mean), record),
    }


def _names(log: Log, concept: Ints) -> ExtensionArray:
    codes, used = pd.factorize(concept)
    return pd.array([log.bank.concepts[code].name for code in used], dtype="str").take(codes)


def _levels(mastery: Floats, record: Floats) -> NDArray[np.object_]:
    """`good` and `fail` need the estimate and the answers on the concept to agree."""
    good = (mastery >= GOOD) & (record >= GOOD_RECORD)
    fail = (mastery < FAIL) & (record <= FAIL_RECORD)
    return _LEVELS[np.select([np.isnan(record), good, fail], [0, 1, 2], 3)]
