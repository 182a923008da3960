"""The linear part of the model: a logistic regression on the terms, with an informative prior."""

import numpy as np
from scipy.special import expit

from ...utils.arrays import Floats
from ..rasch import credibility
from ..running_statistics import Columns
from .training_set import TrainingSet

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
# The prior means with a large one; 0 for a term that isn't listed. Recent residuals count for less
# once the exercises' difficulties are known.
_PRIOR_MEANS = DEFAULT_COEFFICIENTS | {
    "concepts.form": 0.5,
    "recent.form": 0.75,
    "attempts.form": 0.75,
    "concepts.none_right": -0.15,
    "practice.since_concept": -0.1,
    "difficulty.slowness": -0.5,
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
_ROUNDS = 5


def fit_coefficients(examples: TrainingSet, students: float) -> dict[str, float]:
    """Find the most probable coefficient of each term, for a cohort of this many `students`."""
    names = list(examples.terms)
    design = np.array(list(examples.terms.values()), float)
    alone, in_cohort = (
        np.array([table.get(name, 0.0) for name in names])
        for table in (DEFAULT_COEFFICIENTS, _PRIOR_MEANS)
    )
    prior = alone + credibility(students) * (in_cohort - alone)
    offset, intercept = examples.base + prior @ design, names.index("base.shift")
    # Otherwise a term with a large mean would stand in for the intercept, past that one's prior.
    means = design.mean(axis=1) * (np.arange(len(names)) != intercept)
    design -= means[:, None]
    deviation, precision = np.zeros(len(prior)), np.full(len(prior), _INITIAL_PRECISION)
    for _ in range(_ROUNDS):
        deviation = newton_step(design, offset, examples, precision, deviation)
        precision = _PRECISION / (1 + (deviation / _SCALE) ** 2)
    deviation[intercept] -= deviation @ means
    return dict(zip(names, (prior + deviation).tolist(), strict=True))


def newton_step(
    design: Floats, offset: Floats, examples: TrainingSet, precision: Floats, coefficients: Floats
) -> Floats:
    """Better `coefficients` for the rows of `design`, under a Gaussian prior around 0."""
    p = expit(offset + coefficients @ design)
    scaled = design * np.sqrt(examples.weight * p * (1 - p))
    gradient = design @ (examples.weight * (examples.correct - p)) - precision * coefficients
    return coefficients + np.linalg.solve(scaled @ scaled.T + np.diag(precision), gradient)


def weighted_terms(terms: Columns, coefficients: dict[str, float]) -> Columns:
    """Each of the `terms` that has a coefficient, multiplied by it."""
    return {name: coefficient * terms[name] for name, coefficient in coefficients.items()}
