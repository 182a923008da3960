"""Mastery of each concept, with its interval and level, from the Kalman filter's state."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray
from scipy.special import expit

from ...records import Answer, Log
from ...utils.arrays import Floats, Ints
from ..deduplicate import deduplicated
from ..kalman import FilterPrior, OnlineFilter, kalman_filter
from ..rasch import RaschModel
from ..running_statistics import TOTAL
from ..timeline import BatchStatistics, Timeline

# The skills' variance is wider than would predict best, so that a concept's mastery follows the
# answers on that concept more than the student's overall ability.
PRIOR = FilterPrior(ability_variance=0.5, ability_drift=0.001, skill_variance=1.5, skill_drift=0.05)
GOOD, FAIL = 0.7, 0.45  # the mastery from which a concept is good, and below which it fails
GOOD_RATE, FAIL_RATE = 0.6, 0.5  # the recent share of right answers that each level also needs
RATE_DECAY = 0.9  # in that share, an answer's weight against the next one's
_LEVELS = np.array(["unknown", "good", "fail", "fair"], object)
_Z_90 = 1.645  # half the width of a 90% interval, in standard deviations


class KnowledgeFilter:
    """Estimates each student's mastery of each concept.

    Mastery is the probability of a right answer to a typical exercise of the concept. It comes from
    a Kalman filter of ability and skills, which allows for the difficulty of each exercise.

    Args:
        difficulty: The exercises' difficulties. By default all are alike until `fit` is called.

    Example:
        >>> from whykt.records.demo import demo_class
        >>> log = demo_class()
        >>> state = KnowledgeFilter().fit(log).state(log.of_students([0]))
        >>> list(state.columns)
        ['student', 'concept', 'mastery', 'low', 'high', 'level', 'answers', 'right']
    """

    def __init__(self, difficulty: RaschModel | None = None) -> None:
        self.difficulty = difficulty or RaschModel()

    def fit(self, cohort: Log) -> Self:
        """Learn the exercises' difficulties from the students in `cohort`, and return self."""
        self.difficulty = RaschModel.fit(deduplicated(cohort))
        return self

    def state(self, log: Log) -> pd.DataFrame:
        """Estimate mastery after all the answers in `log`.

        Returns:
            A row for each `student` and each `concept` that they have met: `mastery`, its 90%
            interval from `low` to `high`, the `level`, and the counts of `answers` and `right`.
        """
        run = MasteryRun(log, self.difficulty)
        chain = run.timeline.concepts
        last = chain.last_entries()
        last = last[np.lexsort((run.timeline.concept[last], log.student[chain.row[last]]))]
        student, concept = log.student[chain.row[last]], run.timeline.concept[last]
        return pd.DataFrame(
            {
                "student": pd.array(log.students[student], dtype="str"),
                "concept": _concept_names(log, concept),
                **run.estimate(concept, log.starts[student + 1] - 1, last),
                "answers": chain.running_total(np.ones(len(log)))[last].astype(int),
                "right": chain.running_total(run.timeline.correct)[last].astype(int),
            }
        )

    def track(self, log: Log) -> pd.DataFrame:
        """Estimate mastery around every answer in `log`.

        Returns:
            A row for each answer's `row` in the log and each `concept` of it. `before` and
            `level_before` are from just before the answer, and `mastery`, `low`, `high` and `level`
            from just after. `expected` is the filter's probability that the answer would be right.
        """
        run = MasteryRun(log, self.difficulty)
        answers, concepts = run.timeline.answers, run.timeline.concepts
        row, concept = concepts.row, run.timeline.concept
        before = run.estimate(concept, answers.previous[row], concepts.previous)
        return pd.DataFrame(
            {
                "row": row,
                "concept": _concept_names(log, concept),
                "before": before["mastery"],
                "level_before": before["level"],
                **run.estimate(concept, row, np.arange(len(row))),
                "expected": expit(run.states.log_odds[row]),
            }
        )


class MasteryRun:
    """The mastery filter run over a log, from which mastery can be read at any point.

    Args:
        log: The answers.
        difficulty: The exercises' difficulties.
    """

    def __init__(self, log: Log, difficulty: RaschModel) -> None:
        self.timeline = timeline = Timeline.of(log)
        self._difficulty = difficulty
        self._concept_slot = difficulty.vocabulary.lookup(log.bank).concept_slot
        ease = difficulty.ease(log.bank, log.exercise)
        self.states = kalman_filter(timeline, ease, np.zeros(len(log)), PRIOR)
        right = timeline.concepts.running_total(timeline.correct, RATE_DECAY)
        answers = timeline.concepts.running_total(np.ones(len(log)), RATE_DECAY)
        self._recent_rate = np.append(right[:-1] / answers[:-1], np.nan)

    def estimate(self, concept: Ints, row: Ints, entry: Ints) -> dict[str, NDArray]:
        """Read `mastery`, `low`, `high` and `level` at some points of the log.

        Args:
            concept: The concept's code at each point.
            row: The answer after which ability is read, or -1 for the prior.
            entry: The entry of the chain of concepts after which skill is read, or -1 likewise.
        """
        states, difficulty = self.states, self._difficulty
        ease = difficulty.base + difficulty.concept[self._concept_slot[concept]]
        ability = states.ability[row], states.ability_variance[row]
        skill = states.skill[entry], states.skill_variance[entry]
        return _estimate(ease, ability, skill, self._recent_rate[entry])


class OnlineMastery:
    """One student's mastery, updated with each answer.

    Args:
        past: The student's answers so far.
        difficulty: The exercises' difficulties.
    """

    _COUNTS = (
        (TOTAL, "one", 1.0),
        (TOTAL, "correct", 1.0),
        (TOTAL, "one", RATE_DECAY),
        (TOTAL, "correct", RATE_DECAY),
    )

    def __init__(self, past: Log, difficulty: RaschModel) -> None:
        run = MasteryRun(past, difficulty)
        latest = run.timeline.latest_by_concept()
        self._difficulty = difficulty
        self._filter = OnlineFilter(PRIOR, run.states, latest)
        signals = {"one": np.ones(len(past)), "correct": run.timeline.correct}
        counts = BatchStatistics(run.timeline.concepts, signals)
        self._counts = counts.to_online(self._COUNTS, latest)

    def add(self, answer: Answer, concepts: list[str]) -> None:
        """Update with the student's next `answer`, whose concepts have these names."""
        correct = float(answer.correct)
        score = np.nan if answer.score is None else float(answer.score)
        ease = self._difficulty.ease_of(answer.exercise.id, concepts)
        self._filter.add(concepts, correct, score, ease, ease_variance=0)
        self._counts.add(concepts, {"one": 1.0, "correct": correct})

    def state(self) -> list[dict[str, Any]]:
        """The rows of `KnowledgeFilter.state` as dicts, without the student."""
        names = sorted(self._counts.rows)
        if not names:
            return []
        counts = np.array([self._counts.rows[name] for name in names])
        answers, right, recent_answers, recent_right = counts.T
        skill, variance = np.array([self._filter.skill(name) for name in names]).T
        ease = np.array([self._difficulty.concept_ease_of([name]) for name in names])
        table = _estimate(
            ease, self._filter.ability, (skill, variance), recent_right / recent_answers
        )
        table |= {"answers": answers.astype(int), "right": right.astype(int)}
        columns = {"concept": names} | {key: column.tolist() for key, column in table.items()}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _estimate(
    ease: Floats, ability: tuple[Any, Any], skill: tuple[Floats, Floats], recent_rate: Floats
) -> dict[str, NDArray]:
    """Mastery from a concept's ease, and from `ability` and `skill` as a mean and a variance."""
    log_odds = ease + ability[0] + skill[0]
    margin = _Z_90 * np.sqrt(ability[1] + skill[1])
    return {
        "mastery": expit(log_odds),
        "low": expit(log_odds - margin),
        "high": expit(log_odds + margin),
        "level": _levels(expit(log_odds), recent_rate),
    }


def _levels(mastery: Floats, recent_rate: Floats) -> NDArray[np.object_]:
    """`good` and `fail` need the estimate and the recent answers on the concept to agree."""
    good = (mastery >= GOOD) & (recent_rate >= GOOD_RATE)
    fail = (mastery < FAIL) & (recent_rate <= FAIL_RATE)
    return _LEVELS[np.select([np.isnan(recent_rate), good, fail], [0, 1, 2], 3)]


def _concept_names(log: Log, concept: Ints) -> ExtensionArray:
    codes, used = pd.factorize(concept)
    return pd.array([log.bank.concepts[code].name for code in used], dtype="str").take(codes)
