"""The online Bayesian filter: Gaussian beliefs about ability overall and skill per concept."""

from typing import NamedTuple

import numpy as np
from numba import njit

from ..records.arrays import Floats, Ints
from .timeline import Timeline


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
    score, correct = timeline.log.score, timeline.correct
    credit = np.where(np.isnan(score), correct, score)
    links = timeline.answers.previous, timeline.concepts.previous, timeline.edges
    return Beliefs(*_filter(*links, correct, credit, ease, doubt, *prior))


@njit(cache=True)
def _filter(
    last_answer: Ints,
    last_of_concept: Ints,
    edges: Ints,
    correct: Floats,
    credit: Floats,
    ease: Floats,
    doubt: Floats,
    ability_prior: float,
    ability_drift: float,
    skill_prior: float,
    skill_drift: float,
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """One Newton step an answer. With no covariances, every mean moves the way of the outcome."""
    answers, pairs = len(last_answer), len(last_of_concept)
    expected = np.empty(answers)
    ability, ability_variance = np.zeros(answers + 1), np.full(answers + 1, ability_prior)
    skill, skill_variance = np.zeros(pairs + 1), np.full(pairs + 1, skill_prior)
    for row in range(answers):
        share = 1 / (edges[row + 1] - edges[row])
        general, variance = ability[last_answer[row]], ability_variance[last_answer[row]]
        mean, spread = ease[row] + general, doubt[row] + variance
        for earlier in last_of_concept[edges[row] : edges[row + 1]]:
            mean += share * skill[earlier]
            spread += share**2 * skill_variance[earlier]
        expected[row] = mean
        p = 1 / (1 + np.exp(-mean))
        surprise = credit[row] - p
        if (correct[row] == 1 and surprise < 0) or (correct[row] == 0 and surprise > 0):
            surprise = 0.0
        damping = 1 + p * (1 - p) * spread
        pull, information = surprise / damping, p * (1 - p) / damping
        ability[row] = general + variance * pull
        ability_variance[row] = variance - variance**2 * information + ability_drift
        for pair in range(edges[row], edges[row + 1]):
            earlier = last_of_concept[pair]
            gain = share * skill_variance[earlier]
            skill[pair] = skill[earlier] + gain * pull
            skill_variance[pair] = skill_variance[earlier] - gain**2 * information + skill_drift
    return expected, ability, ability_variance, skill, skill_variance
