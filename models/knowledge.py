"""Mastery of each concept: an online Bayesian filter, read in a teacher's terms."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numba import njit
from numpy.typing import NDArray
from scipy.special import expit

from ..records import Log
from ..records.arrays import Floats, Ints
from .difficulty import Difficulty
from .roster import in_canonical_order
from .vocabulary import tags_of

ABILITY_VARIANCE, ABILITY_DRIFT = 0.5, 0.001
SKILL_VARIANCE, SKILL_DRIFT = 1.5, 0.05
GOOD, FAIL = 0.7, 0.45  # mastery from which a concept is good, and below which it fails
GOOD_RECORD, FAIL_RECORD = 0.6, 0.5  # what the answers themselves must show for either
RECORD_DECAY = 0.9
_Z_90 = 1.645


class _Steps(NamedTuple):
    """The filter's beliefs around each pair of an answer and one of its concepts."""

    expected: Floats  # by answer: log-odds
    ability: Floats  # by answer: mean before, mean after, variance after
    skill: Floats  # by pair: the same
    record: Floats  # by pair: recency-weighted share right, before (NaN at first) and after


class KnowledgeFilter:
    """Tracks ability overall and skill per concept, against the difficulty of each exercise.

    Mastery is the chance of a right answer to a typical exercise of the concept.
    """

    def __init__(self, difficulty: Difficulty | None = None) -> None:
        self.difficulty = difficulty or Difficulty()

    def fit(self, cohort: Log) -> Self:
        self.difficulty = Difficulty.of(in_canonical_order(cohort))
        return self

    def track(self, log: Log) -> pd.DataFrame:
        """A row for each answer and each of its concepts: mastery just before it, and after."""
        row, concept, steps = self._run(log)
        typical = self._typical(log, concept)
        before = expit(typical + steps.ability[row, 0] + steps.skill[:, 0])
        return pd.DataFrame(
            {
                "row": row,
                "concept": _names(log, concept),
                "before": before,
                "level_before": _levels(before, steps.record[:, 0]),
                **_reading(typical, steps.ability[row], steps.skill, steps.record),
                "expected": expit(steps.expected[row]),
            }
        )

    def state(self, log: Log) -> pd.DataFrame:
        """A row for each student and each concept that they have met, as it stands now."""
        row, concept, steps = self._run(log)
        student = log.student[row].astype(np.int64)
        _, group = np.unique(student * len(log.bank.concepts) + concept, return_inverse=True)
        answers = np.bincount(group)
        last = np.zeros(len(answers), np.int64)
        np.maximum.at(last, group, np.arange(len(group)))
        student, concept = student[last], concept[last]
        ability = steps.ability[log.starts[student + 1] - 1]
        typical = self._typical(log, concept)
        return pd.DataFrame(
            {
                "student": pd.array(log.students[student], dtype="str"),
                "concept": _names(log, concept),
                **_reading(typical, ability, steps.skill[last], steps.record[last]),
                "answers": answers,
                "right": np.bincount(group, log.correct[row]).astype(np.int64),
            }
        )

    def _run(self, log: Log) -> tuple[Ints, Ints, _Steps]:
        row, concept = tags_of(log.bank, log.exercise)
        ease = self.difficulty.ease(log.bank, log.exercise)
        credit = np.where(np.isnan(log.score), log.correct, log.score)
        edges = np.searchsorted(row, np.arange(len(log) + 1))
        steps = _filter(log.starts, edges, concept, ease, log.correct.astype(float), credit)
        return row, concept, _Steps(*steps)

    def _typical(self, log: Log, concept: Ints) -> Floats:
        slots = self.difficulty.vocabulary.lookup(log.bank).concept_slot
        return self.difficulty.base + self.difficulty.concept[slots[concept]]


def _names(log: Log, concept: Ints) -> pd.api.extensions.ExtensionArray:
    codes, used = pd.factorize(concept)
    return pd.array([log.bank.concepts[code].name for code in used], dtype="str").take(codes)


def _reading(typical: Floats, ability: Floats, skill: Floats, record: Floats) -> dict[str, NDArray]:
    mean = typical + ability[:, 1] + skill[:, 1]
    margin = _Z_90 * np.sqrt(ability[:, 2] + skill[:, 2])
    return {
        "mastery": expit(mean),
        "low": expit(mean - margin),
        "high": expit(mean + margin),
        "level": _levels(expit(mean), record[:, 1]),
    }


def _levels(mastery: Floats, record: Floats) -> NDArray[np.object_]:
    """`good` and `fail` need the estimate and the answers on the concept to agree."""
    good = (mastery >= GOOD) & (record >= GOOD_RECORD)
    fail = (mastery < FAIL) & (record <= FAIL_RECORD)
    choice = np.select([np.isnan(record), good, fail], [0, 1, 2], 3)
    return np.array(["unknown", "good", "fail", "fair"], object)[choice]


@njit(cache=True)
def _filter(
    starts: Ints, edges: Ints, concept: Ints, ease: Floats, correct: Floats, credit: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Answer `i` has the concepts `concept[edges[i]:edges[i + 1]]`."""
    expected, abilities = np.empty(len(ease)), np.empty((len(ease), 3))
    skills, records = np.empty((len(concept), 3)), np.empty((len(concept), 2))
    size = concept.max() + 1 if len(concept) else 0
    skill, variance, right, weight = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    for student in range(len(starts) - 1):
        ability, ability_variance = 0.0, ABILITY_VARIANCE
        for c in concept[edges[starts[student]] : edges[starts[student + 1]]]:
            skill[c], variance[c], right[c], weight[c] = 0.0, SKILL_VARIANCE, 0.0, 0.0
        for i in range(starts[student], starts[student + 1]):
            share = 1 / (edges[i + 1] - edges[i])
            mean, spread = ease[i] + ability, ability_variance
            for c in concept[edges[i] : edges[i + 1]]:
                mean += share * skill[c]
                spread += share**2 * variance[c]
            expected[i] = mean
            p = 1 / (1 + np.exp(-mean))
            surprise = max(credit[i] - p, 0.0) if correct[i] else min(credit[i] - p, 0.0)
            damping = 1 + p * (1 - p) * spread
            pull, information = surprise / damping, p * (1 - p) / damping
            abilities[i, 0] = ability
            ability += ability_variance * pull
            ability_variance += ABILITY_DRIFT - ability_variance**2 * information
            abilities[i, 1], abilities[i, 2] = ability, ability_variance
            for pair in range(edges[i], edges[i + 1]):
                c = concept[pair]
                skills[pair, 0] = skill[c]
                records[pair, 0] = right[c] / weight[c] if weight[c] else np.nan
                skill[c] += share * variance[c] * pull
                variance[c] += SKILL_DRIFT - (share * variance[c]) ** 2 * information
                right[c] = RECORD_DECAY * right[c] + correct[i]
                weight[c] = RECORD_DECAY * weight[c] + 1
                skills[pair, 1], skills[pair, 2] = skill[c], variance[c]
                records[pair, 1] = right[c] / weight[c]
    return expected, abilities, skills, records
