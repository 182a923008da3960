"""The linear part of the model: a logistic regression on the terms, with an informative prior."""

import numpy as np
from scipy.special import expit

from ...utils.arrays import Floats
from ..running_statistics import Columns

# The whole model when there is no cohort.
DEFAULT_COEFFICIENTS = {
    "difficulty.ease": 1.0,
    "ability.level": 0.9,
    "ability.on_new": 0.4,
    "concepts.skill": 0.5,
    "concepts.form": 0.75,
    "recent.form": 1.25,
    "attempts.form": 1.0,
    "practice.new": -0.3,
}
# The prior means when there is one; 0 for a term that isn't listed. Recent residuals count for less
# once the exercises' difficulties are known.
_PRIOR_MEANS = DEFAULT_COEFFICIENTS | {
    "concepts.form": 0.5,
    "recent.form": 0.75,
    "attempts.form": 0.75,
    "concepts.none_right": -0.15,
    "practice.since_concept": -0.1,
    "difficulty.slowness": -0.5,
    "difficulty.season": 0.3,
    "ability.slope_ability": 0.5,
    "concepts.slope_skill": 0.3,
    "recent.slope_lately": 0.3,
    "related.margin": 0.3,
    "related.lasting": 0.4,
    "related.fading": 0.4,
    "practice.route": 0.5,
}
# The prior is heavy-tailed, like Student's t: its precision falls off once a coefficient is further
# than the scale from its mean. It is fitted by reweighting, from a weaker Gaussian prior.
_INITIAL_PRECISION, _PRECISION, _SCALE = 30.0, 200.0, 0.15
_ROUNDS = 6


def fit_coefficients(terms: Columns, offset: Floats, correct: Floats) -> dict[str, float]:
    """Find the most probable coefficient of each term, by Newton's method.

    Args:
        terms: Each term's value in each example.
        offset: Log-odds that are added to the weighted terms.
        correct: Each example's outcome, from 0 to 1.
    """
    design = np.array(list(terms.values()), float)
    prior = np.array([_PRIOR_MEANS.get(name, 0.0) for name in terms])
    deviation, precision = np.zeros(len(prior)), np.full(len(prior), _INITIAL_PRECISION)
    for _ in range(_ROUNDS):
        p = expit(offset + (prior + deviation) @ design)
        scaled = design * np.sqrt(p * (1 - p))
        gradient = design @ (correct - p) - precision * deviation
        deviation += np.linalg.solve(scaled @ scaled.T + np.diag(precision), gradient)
        precision = _PRECISION / (1 + (deviation / _SCALE) ** 2)
    return dict(zip(terms, (prior + deviation).tolist(), strict=True))


def weighted_terms(terms: Columns, coefficients: dict[str, float]) -> Columns:
    """Each of the `terms` that has a coefficient, multiplied by it."""
    return {name: coefficient * terms[name] for name, coefficient in coefficients.items()}
