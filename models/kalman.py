"""An extended Kalman filter for a student's overall ability and their skill on each concept.

The log-odds of a right answer are the exercise's ease, plus the ability, plus the mean skill on the
exercise's concepts. Ability and skills are Gaussian, and take a small random step with each answer.
The covariance is kept diagonal, so an answer moves every mean in the direction of its outcome.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable

from ..utils.arrays import Floats, Ints
from .timeline import Timeline


class FilterPrior(NamedTuple):
    """Variances in squared log-odds. A drift is the process noise that each answer adds."""

    ability_variance: float
    ability_drift: float
    skill_variance: float
    skill_drift: float


class FilterStates(NamedTuple):
    """The filter's course over a log. Each mean and variance has the prior as its last value.

    Attributes:
        log_odds: For each answer, the log-odds of a right one as predicted just before it.
        ability: The mean just after each answer.
        ability_variance: Its variance.
        skill: The mean just after each entry of the timeline's chain of concepts.
        skill_variance: Its variance.
    """

    log_odds: Floats
    ability: Floats
    ability_variance: Floats
    skill: Floats
    skill_variance: Floats


def kalman_filter(
    timeline: Timeline, ease: Floats, ease_variance: Floats, prior: FilterPrior
) -> FilterStates:
    """Run the filter over every student of a log.

    Args:
        timeline: The log, with its chains.
        ease: For each answer, its exercise's ease in log-odds.
        ease_variance: How uncertain that ease is. An uncertain exercise moves the state less.
        prior: The variances to start from, and the drifts.
    """
    states = _filter(
        timeline.answers.previous,
        timeline.concepts.previous,
        timeline.entry_starts,
        timeline.correct,
        np.ascontiguousarray(timeline.log.score, float),
        ease,
        ease_variance,
        *prior,
    )
    return FilterStates(*states)


class OnlineFilter:
    """One student's current state, which carries on from a run over their history.

    Args:
        prior: The prior of that run.
        states: Its result.
        latest: The last entry of each concept in it, by the concept's name.

    Attributes:
        ability: The current mean and variance.
    """

    def __init__(self, prior: FilterPrior, states: FilterStates, latest: dict[str, int]) -> None:
        self._prior = prior
        last_row = len(states.log_odds) - 1
        self.ability = float(states.ability[last_row]), float(states.ability_variance[last_row])
        self._skills = {
            concept: (float(states.skill[entry]), float(states.skill_variance[entry]))
            for concept, entry in latest.items()
        }

    def skill(self, concept: str) -> tuple[float, float]:
        """The current mean and variance of the skill on `concept`."""
        return self._skills.get(concept, (0.0, self._prior.skill_variance))

    def add(
        self, concepts: list[str], correct: float, score: float, ease: float, ease_variance: float
    ) -> float:
        """Update the state with one answer, whose `score` is NaN if it has none.

        Returns:
            The log-odds of a right answer, as predicted before the update.
        """
        means, variances = map(list, zip(*map(self.skill, concepts), strict=True))
        answer = correct, score, ease, ease_variance
        drifts = self._prior.ability_drift, self._prior.skill_drift
        log_odds, self.ability = _update(
            self.ability, means, variances, 0, len(concepts), answer, drifts
        )
        self._skills.update(zip(concepts, zip(means, variances, strict=True), strict=True))
        return log_odds


@register_jitable
def _update(
    ability: tuple[float, float],
    skill: Floats | list[float],
    skill_variance: Floats | list[float],
    first: int,
    end: int,
    answer: tuple[float, float, float, float],
    drifts: tuple[float, float],
) -> tuple[float, tuple[float, float]]:
    """The Kalman update for one answer, whose skills `first:end` are changed in place.

    Returns:
        The log-odds before the update, and the ability's mean and variance after it.
    """
    ability_mean, ability_variance = ability
    correct, score, ease, ease_variance = answer
    ability_drift, skill_drift = drifts

    share = 1 / (end - first)  # each concept's weight in the log-odds
    log_odds, variance = ease + ability_mean, ease_variance + ability_variance
    for entry in range(first, end):
        log_odds += share * skill[entry]
        variance += share * share * skill_variance[entry]
    p = 1 / (1 + math.exp(-log_odds))

    residual = (correct if math.isnan(score) else score) - p
    if (correct == 1 and residual < 0) or (correct == 0 and residual > 0):
        residual = 0.0  # a score never moves the state against the outcome
    damping = 1 + p * (1 - p) * variance
    step, information = residual / damping, p * (1 - p) / damping

    for entry in range(first, end):
        gain = share * skill_variance[entry]
        skill[entry] += gain * step
        skill_variance[entry] = skill_variance[entry] - gain * gain * information + skill_drift
    posterior_variance = ability_variance - ability_variance * ability_variance * information
    return log_odds, (ability_mean + ability_variance * step, posterior_variance + ability_drift)


@njit(cache=True, nogil=True)
def _filter(
    previous_row: Ints,
    previous_entry: Ints,
    entry_starts: Ints,
    correct: Floats,
    score: Floats,
    ease: Floats,
    ease_variance: Floats,
    ability_prior: float,
    ability_drift: float,
    skill_prior: float,
    skill_drift: float,
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    rows, entries = len(previous_row), len(previous_entry)
    log_odds, drifts = np.empty(rows), (ability_drift, skill_drift)
    ability, ability_variance = np.zeros(rows + 1), np.full(rows + 1, ability_prior)
    skill, skill_variance = np.zeros(entries + 1), np.full(entries + 1, skill_prior)
    for row in range(rows):
        first, end = entry_starts[row], entry_starts[row + 1]
        for entry in range(first, end):
            skill[entry] = skill[previous_entry[entry]]
            skill_variance[entry] = skill_variance[previous_entry[entry]]
        previous = int(previous_row[row])
        before = ability[previous], ability_variance[previous]
        answer = correct[row], score[row], ease[row], ease_variance[row]
        log_odds[row], after = _update(before, skill, skill_variance, first, end, answer, drifts)
        ability[row], ability_variance[row] = after
    return log_odds, ability, ability_variance, skill, skill_variance
