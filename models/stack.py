"""The weight of each term: a logistic regression drawn towards fixed constants."""

import numpy as np
from scipy.special import expit

from ..records.arrays import Floats
from .features import Columns

# The whole model when there is no cohort. A term that isn't listed starts from 0.
CONSTANTS = {
    "difficulty.ease": 1.0,
    "ability.level": 1.0,
    "concepts.skill": 0.5,
    "concepts.form": 0.5,
    "recent.form": 1.0,
    "attempts.form": 0.75,
    "practice.new": -0.25,
}
# Where the weights of terms that only a cohort can supply start from.
_EXPECTED = {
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
_PRECISION = 50.0  # of each weight around its constant
_ROUNDS = 4


def fit_weights(terms: Columns, offset: Floats, correct: Floats) -> dict[str, float]:
    """Newton's method on the penalised likelihood of `offset` plus the weighted terms."""
    design = np.array(list(terms.values()), float)
    prior = np.array([(CONSTANTS | _EXPECTED).get(name, 0.0) for name in terms])
    weights = prior.copy()
    for _ in range(_ROUNDS):
        p = expit(offset + weights @ design)
        scaled = design * np.sqrt(p * (1 - p))
        curvature = scaled @ scaled.T + _PRECISION * np.eye(len(prior))
        weights += np.linalg.solve(
            curvature, design @ (correct - p) - _PRECISION * (weights - prior)
        )
    return dict(zip(terms, weights.tolist(), strict=True))


def weighted(terms: Columns, weights: dict[str, float]) -> Columns:
    return {name: weight * terms[name].astype(float) for name, weight in weights.items()}
