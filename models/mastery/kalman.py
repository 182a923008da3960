"""The online Bayesian filter: Gaussian beliefs about ability overall and skill per concept."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable

from ...records.arrays import Floats, Ints
from ..timeline import Timeline


class Prior(NamedTuple):
    """Variances in log-odds: at the start, and added with every answer."""

    ability: float
    ability_drift: float
    skill: float
    skill_drift: float


class Beliefs(NamedTuple):
    """Beliefs just after each entry of a chain, followed by those before any."""

    expected: Floats  # by answer, with no default: the log-odds of a right one, just before it
    ability: Floats
    ability_variance: Floats
    skill: Floats
    skill_variance: Floats


def follow(timeline: Timeline, ease: Floats, doubt: Floats, prior: Prior) -> Beliefs:
    """Filter every history, given each answer's ease and the variance of that ease."""
    links = timeline.answers.previous, timeline.concepts.previous, timeline.edges
    outcomes = timeline.correct, np.ascontiguousarray(timeline.log.score, float)
    return Beliefs(*_filter(*links, *outcomes, ease, doubt, *prior))


class Believer:
    """One student's latest beliefs, which carry on from the end of a run over their history."""

    def __init__(self, prior: Prior, run: Beliefs, latest: dict[str, int]) -> None:
        """`latest` has the last entry of each concept."""
        self._prior, row = prior, len(run.expected) - 1
        self.ability = float(run.ability[row]), float(run.ability_variance[row])
        self._skills = {
            name: (float(run.skill[entry]), float(run.skill_variance[entry]))
            for name, entry in latest.items()
        }

    def skill(self, concept: str) -> tuple[float, float]:
        """A mean and a variance, as `ability` is."""
        return self._skills.get(concept, (0.0, self._prior.skill))

    def add(
        self, concepts: list[str], correct: float, score: float, ease: float, doubt: float
    ) -> float:
        """Take in an answer, and return the log-odds that were expected of it."""
        skill, variance = map(list, zip(*map(self.skill, concepts), strict=True))
        drifts = self._prior.ability_drift, self._prior.skill_drift
        expected, self.ability = _step(
            self.ability, skill, variance, 0, len(concepts), (correct, score, ease, doubt), drifts
        )
        self._skills.update(zip(concepts, zip(skill, variance, strict=True), strict=True))
        return expected


@register_jitable
def _step(
    ability: tuple[float, float],
    skill: Floats | list[float],
    skill_variance: Floats | list[float],
    first: int,
    end: int,
    answer: tuple[float, float, float, float],
    drifts: tuple[float, float],
) -> tuple[float, tuple[float, float]]:
    """One Newton step. With no covariances, every mean moves the way of the outcome.

    Updates the skills `first:end` in place. Returns the log-odds before, and the ability after.
    """
    (general, variance), (correct, score, ease, doubt) = ability, answer
    share = 1 / (end - first)
    mean, spread = ease + general, doubt + variance
    for pair in range(first, end):
        mean += share * skill[pair]
        spread += share * share * skill_variance[pair]
    p = 1 / (1 + math.exp(-mean))
    surprise = (correct if math.isnan(score) else score) - p
    if (correct == 1 and surprise < 0) or (correct == 0 and surprise > 0):
        surprise = 0.0
    damping = 1 + p * (1 - p) * spread
    pull, information = surprise / damping, p * (1 - p) / damping
    for pair in range(first, end):
        gain = share * skill_variance[pair]
        skill[pair] += gain * pull
        skill_variance[pair] = skill_variance[pair] - gain * gain * information + drifts[1]
    narrowed = variance - variance * variance * information
    return mean, (general + variance * pull, narrowed + drifts[0])


@njit(cache=True, nogil=True)
def _filter(
    last_answer: Ints,
    last_of_concept: Ints,
    edges: Ints,
    correct: Floats,
    score: Floats,
    ease: Floats,
    doubt: Floats,
    ability_prior: float,
    ability_drift: float,
    skill_prior: float,
    skill_drift: float,
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    answers, pairs = len(last_answer), len(last_of_concept)
    expected, drifts = np.empty(answers), (ability_drift, skill_drift)
    ability, ability_variance = np.zeros(answers + 1), np.full(answers + 1, ability_prior)
    skill, skill_variance = np.zeros(pairs + 1), np.full(pairs + 1, skill_prior)
    for row in range(answers):
        first, end = edges[row], edges[row + 1]
        for pair in range(first, end):
            skill[pair] = skill[last_of_concept[pair]]
            skill_variance[pair] = skill_variance[last_of_concept[pair]]
        last = int(last_answer[row])
        before = ability[last], ability_variance[last]
        answer = correct[row], score[row], ease[row], doubt[row]
        expected[row], after = _step(before, skill, skill_variance, first, end, answer, drifts)
        ability[row], ability_variance[row] = after
    return expected, ability, ability_variance, skill, skill_variance
