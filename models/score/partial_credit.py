"""A correction to an expected score, for what partial credit says beyond its mean.

The terms are in log-odds. Their names, `factor.what`, are stored in model files.
"""

import numpy as np
from scipy.special import expit

from ...records import Log, Queries
from ...utils.arrays import Floats
from ..rasch import RaschModel
from ..running_statistics import TOTAL, Columns
from ..timeline import Chain, Timeline

SLOPE = "base.slope"  # the term that stretches or shrinks the whole estimate
_PRECISION, _PRIOR_STUDENTS = 10.0, 30  # the fewer the students, the firmer the prior
_PRIOR_ANSWERS, _ROUNDS = 2, 6


def credit_terms(queries: Queries, difficulty: RaschModel, log_odds: Floats) -> Columns:
    """Compute the terms of the correction.

    Args:
        queries: Over a history whose outcomes are scores.
        difficulty: The exercises' difficulties, fitted on scores.
        log_odds: Of each query's expected score, before the correction.
    """
    timeline = Timeline(queries)
    log, score = timeline.log, timeline.correct
    answers, concepts, attempts = timeline.chains
    residual = score - expit(difficulty.ease(log.bank, log.exercise))
    ease = difficulty.ease(log.bank, queries.exercise)
    not_compiled, partial, one = (
        _not_compiled(log),
        1.0 * ((score > 0) & (score < 1)),
        np.ones(len(log)),
    )
    on_first = 1.0 * (attempts.previous < 0)  # by row: whether it was a first attempt
    # By query: the earlier attempts, whether this is the first, and whether it is a retry at once.
    tries = _total(attempts, one)
    first = 1.0 * (tries == 0)
    again = (1 - first) * (attempts.latest == answers.latest)
    return {
        "base.shift": np.ones(len(queries)),
        SLOPE: log_odds - difficulty.base,
        "difficulty.ease": ease - difficulty.base,
        "difficulty.first": first * (ease - difficulty.base),
        "ability.margin": 3 * _mean(answers, residual, one),
        "ability.first_tries": 3 * first * _mean(answers, residual, on_first, 0.9),
        "ability.later_tries": 3 * (1 - first) * _mean(answers, residual, 1 - on_first, 0.9),
        "ability.partial": 3 * _mean(answers, partial, one, 0.95),
        "concepts.margin": 3 * _mean(concepts, residual, one, 0.9),
        "recent.margin": 3 * _mean(answers, residual, one, 0.8),
        "recent.broken": 3 * _mean(answers, not_compiled, one, 0.8),
        "recent.just_broken": first * _last(answers, not_compiled),
        "attempts.any": 1 - first,
        "attempts.count": np.log1p(tries),
        "attempts.again": again,
        "attempts.again_score": again * _last(attempts, score),
        "attempts.score": _last(attempts, score),
        "attempts.full": _last(attempts, score == 1),
        "attempts.nothing": _last(attempts, score == 0),
        "attempts.ever_full": 1.0 * (_total(attempts, score == 1) > 0),
        "attempts.mean": _total(attempts, score) / np.maximum(tries, 1),
        "attempts.broken": _last(attempts, not_compiled),
    }


def fit_credit_coefficients(
    terms: Columns, log_odds: Floats, score: Floats, students: int
) -> dict[str, float]:
    """Fit a quasi-binomial ridge regression: the less dispersed the scores, the more each counts.

    Args:
        terms: The examples' terms.
        log_odds: Their expected scores before the correction, which are the offset.
        score: Their real scores.
        students: The size of the cohort.
    """
    design, coefficients = np.array(list(terms.values()), float), np.zeros(len(terms))
    p = expit(log_odds)
    dispersion = (((score - p) ** 2).sum() + 1) / ((p * (1 - p)).sum() + 1)
    precision = _PRECISION * (1 + _PRIOR_STUDENTS / students) * dispersion
    for _ in range(_ROUNDS):
        p = expit(log_odds + coefficients @ design)
        curvature = (design * p * (1 - p)) @ design.T + precision * np.eye(len(terms))
        coefficients += np.linalg.solve(curvature, design @ (score - p) - precision * coefficients)
    return dict(zip(terms, coefficients.tolist(), strict=True))


def _not_compiled(log: Log) -> Floats:
    """Whether each answer is a program that didn't compile."""
    if log.verdicts is None:
        return np.zeros(len(log))
    return np.array([each is not None and not each.compiled for each in log.verdicts], float)


def _last(chain: Chain, values: np.ndarray) -> Floats:
    return chain.read_last(values, 0.0)


def _total(chain: Chain, values: np.ndarray, decay: float = 1.0) -> Floats:
    return chain.read(chain.running(TOTAL, decay, 1.0 * values))


def _mean(chain: Chain, values: Floats, counted: Floats, decay: float = 1.0) -> Floats:
    """The decayed mean of `values` over the `counted` rows, shrunk towards 0."""
    return _total(chain, values * counted, decay) / (_total(chain, counted, decay) + _PRIOR_ANSWERS)
