"""What partial credit says beyond its mean, as terms in log-odds named `factor.what`."""

import numpy as np
from scipy.special import expit

from ...records import Log, Queries
from ...records.arrays import Floats
from ..evidence.feature_inputs import Columns
from ..mastery.rasch import Difficulty
from ..running_statistics import LAST, TOTAL
from ..timeline import Chain, Timeline

SLOPE = "base.slope"  # the term that stretches or shrinks the whole estimate
_PRECISION, _PRIOR_STUDENTS = 10.0, 30  # the fewer the students, the firmer the prior
_PRIOR_ANSWERS, _ROUNDS = 2, 6


def credit_terms(queries: Queries, difficulty: Difficulty, log_odds: Floats) -> Columns:
    """The history's outcomes are scores, and `log_odds` is the estimate to correct."""
    timeline = Timeline(queries)
    log, score = timeline.log, timeline.correct
    answers, concepts, attempts = timeline.chains
    margin = score - expit(difficulty.ease(log.bank, log.exercise))
    ease = difficulty.ease(log.bank, queries.exercise)
    broken, partial, one = _broken(log), 1.0 * ((score > 0) & (score < 1)), np.ones(len(log))
    tries, on_first = _total(attempts, one), 1.0 * (attempts.previous < 0)
    first = 1.0 * (tries == 0)
    again = (1 - first) * (attempts.latest == answers.latest)
    return {
        "base.shift": np.ones(len(queries)),
        SLOPE: log_odds - difficulty.base,
        "difficulty.ease": ease - difficulty.base,
        "difficulty.first": first * (ease - difficulty.base),
        "ability.margin": 3 * _mean(answers, margin, one),
        "ability.first_tries": 3 * first * _mean(answers, margin, on_first, 0.9),
        "ability.later_tries": 3 * (1 - first) * _mean(answers, margin, 1 - on_first, 0.9),
        "ability.partial": 3 * _mean(answers, partial, one, 0.95),
        "concepts.margin": 3 * _mean(concepts, margin, one, 0.9),
        "recent.margin": 3 * _mean(answers, margin, one, 0.8),
        "recent.broken": 3 * _mean(answers, broken, one, 0.8),
        "recent.just_broken": first * _last(answers, broken),
        "attempts.any": 1 - first,
        "attempts.count": np.log1p(tries),
        "attempts.again": again,
        "attempts.again_score": again * _last(attempts, score),
        "attempts.score": _last(attempts, score),
        "attempts.full": _last(attempts, score == 1),
        "attempts.nothing": _last(attempts, score == 0),
        "attempts.ever_full": 1.0 * (_total(attempts, score == 1) > 0),
        "attempts.mean": _total(attempts, score) / np.maximum(tries, 1),
        "attempts.broken": _last(attempts, broken),
    }


def fit_credit(terms: Columns, log_odds: Floats, score: Floats, students: int) -> dict[str, float]:
    """A ridge quasi-likelihood: the less that scores scatter, the more each one counts."""
    design, weights = np.array(list(terms.values()), float), np.zeros(len(terms))
    p = expit(log_odds)
    scatter = (((score - p) ** 2).sum() + 1) / ((p * (1 - p)).sum() + 1)
    precision = _PRECISION * (1 + _PRIOR_STUDENTS / students) * scatter
    for _ in range(_ROUNDS):
        p = expit(log_odds + weights @ design)
        curvature = (design * p * (1 - p)) @ design.T + precision * np.eye(len(terms))
        weights += np.linalg.solve(curvature, design @ (score - p) - precision * weights)
    return dict(zip(terms, weights.tolist(), strict=True))


def _broken(log: Log) -> Floats:
    """Whether each answer is a program that didn't compile."""
    if log.verdicts is None:
        return np.zeros(len(log))
    return np.array([each is not None and not each.compiled for each in log.verdicts], float)


def _last(chain: Chain, values: np.ndarray) -> Floats:
    return chain.read(chain.running(LAST, 0.0, 1.0 * values))


def _total(chain: Chain, values: np.ndarray, decay: float = 1.0) -> Floats:
    return chain.read(chain.running(TOTAL, decay, 1.0 * values))


def _mean(chain: Chain, values: Floats, counted: Floats, decay: float = 1.0) -> Floats:
    """Shrunk towards 0."""
    return _total(chain, values * counted, decay) / (_total(chain, counted, decay) + _PRIOR_ANSWERS)
