"""The linear part of the model: a logistic regression on the terms, with an informative prior."""

import numpy as np
from scipy.special import expit, logit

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
# What changes where the exercises have trusted facilities. Residuals then hold less of what was
# unknown about the exercises, and a few students' results add less to what is known of them.
_WITH_FACILITIES = {
    "difficulty.ease": 0.8,
    "difficulty.concepts": 0.2,
    "ability.level": 0.8,
    "ability.on_new": 0.1,
    "concepts.form": 0.3,
    "recent.form": 0.75,
    "attempts.form": 0.55,
    "practice.new": -0.15,
}
# The prior is heavy-tailed, like Student's t: its precision falls off once a coefficient is further
# than the scale from its mean. It is fitted by reweighting, from a weaker Gaussian prior.
_INITIAL_PRECISION, _PRECISION, _SCALE = 30.0, 200.0, 0.15
_ROUNDS = 5


def prior_coefficients(students: float, rated: float) -> dict[str, float]:
    """The prior means for this many `students`, where a share of the bank is `rated`."""
    prior = dict(DEFAULT_COEFFICIENTS)
    for means, weight in ((_PRIOR_MEANS, credibility(students)), (_WITH_FACILITIES, rated)):
        for name, mean in means.items() if weight else ():
            prior[name] = (1 - weight) * prior.get(name, 0.0) + weight * mean
    return prior


def fit_coefficients(examples: TrainingSet, means: dict[str, float]) -> dict[str, float]:
    """Find the most probable coefficient of each term, under a prior with these `means`."""
    names = list(examples.terms)
    design = np.array(list(examples.terms.values()), float)
    prior = np.array([means.get(name, 0.0) for name in names])
    offset, intercept = examples.base + prior @ design, names.index("base.shift")
    # Otherwise a term with a large mean would stand in for the intercept, past that one's prior.
    centres = design.mean(axis=1) * (np.arange(len(names)) != intercept)
    design -= centres[:, None]
    deviation, precision = np.zeros(len(prior)), np.full(len(prior), _INITIAL_PRECISION)
    for _ in range(_ROUNDS):
        deviation = newton_step(design, offset, examples, precision, deviation)
        precision = _PRECISION / (1 + (deviation / _SCALE) ** 2)
    deviation[intercept] -= deviation @ centres
    return dict(zip(names, (prior + deviation).tolist(), strict=True))


def typical_factors(
    examples: TrainingSet, coefficients: dict[str, float], students: float
) -> dict[str, float]:
    """A value of each factor but the base, such that together they predict the share right.

    Their means would predict more than that, since the logistic function bends. The difference is
    shared among them by their variances.
    """
    parts = weighted_terms(examples.terms, coefficients)
    factors: Columns = {}
    for name, values in parts.items():
        factor = name.partition(".")[0]
        factors[factor] = factors.get(factor, 0) + values
    log_odds = examples.base + sum(factors.values())
    excess = log_odds.mean() - logit(expit(log_odds).mean())
    del factors["base"]
    variance = sum(each.var() for each in factors.values()) + 1e-9
    return {
        name: float(credibility(students) * (each.mean() - excess * each.var() / variance))
        for name, each in factors.items()
    }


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
