"""The weight of each term: a logistic regression drawn towards fixed constants."""

import numpy as np
from scipy.special import expit

from ...records.arrays import Floats
from .feature_inputs import Columns

# The whole model when there is no cohort. A term that isn't listed starts from 0.
CONSTANTS = {
    "difficulty.ease": 1.0,
    "ability.level": 0.9,
    "ability.on_new": 0.4,
    "concepts.skill": 0.5,
    "concepts.form": 0.75,
    "recent.form": 1.25,
    "attempts.form": 1.0,
    "practice.new": -0.3,
}
# Where weights start from when there is one. Form counts for less once difficulty is known.
_EXPECTED = {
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
# A heavy-tailed prior: it holds a weight firmly, but lets go of one that strays past the scale.
_FIRST_PRECISION, _PRECISION, _SCALE = 30.0, 200.0, 0.15
_ROUNDS = 6


def fit_weights(terms: Columns, offset: Floats, correct: Floats) -> dict[str, float]:
    """Newton's method on the penalised likelihood of `offset` plus the weighted terms."""
    design = np.array(list(terms.values()), float)
    prior = np.array([(CONSTANTS | _EXPECTED).get(name, 0.0) for name in terms])
    departure, precision = np.zeros(len(prior)), np.full(len(prior), _FIRST_PRECISION)
    for _ in range(_ROUNDS):
        p = expit(offset + (prior + departure) @ design)
        scaled = design * np.sqrt(p * (1 - p))
        slope = design @ (correct - p) - precision * departure
        departure += np.linalg.solve(scaled @ scaled.T + np.diag(precision), slope)
        precision = _PRECISION / (1 + (departure / _SCALE) ** 2)
    return dict(zip(terms, (prior + departure).tolist(), strict=True))


def weighted(terms: Columns, weights: dict[str, float]) -> Columns:
    return {name: weight * terms[name] for name, weight in weights.items()}
