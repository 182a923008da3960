"""Maximum a posteriori estimation under a Gaussian prior, for models of log-odds."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit
from threadpoolctl import threadpool_limits

from ...utils.arrays import Floats

Objective = Callable[[Floats], tuple[float, Floats]]  # from weights to a loss and its gradient

_MAX_STEPS, _TOLERANCE = 300, 1e-7
_TYPICAL_INFORMATION = 0.2  # p (1 - p) of a typical answer


def log_loss(log_odds: Floats, correct: Floats) -> tuple[float, Floats]:
    """The total log loss of `log_odds` on the outcomes `correct`, and its gradient in them."""
    losses = np.maximum(log_odds, 0) + np.log1p(np.exp(-abs(log_odds))) - correct * log_odds
    return float(losses.sum()), expit(log_odds) - correct


def approximate_information(features: sparse.csr_array) -> Floats:
    """Roughly the Fisher information of the weight of each column of `features`."""
    return _TYPICAL_INFORMATION * features.power(2).sum(axis=0)


def map_estimate(
    objective: Objective, start: Floats, mean: Floats, variance: Floats, curvature: Floats
) -> Floats:
    """Find the most probable weights, by L-BFGS.

    Args:
        objective: The negative log-likelihood.
        start: The weights to start from.
        mean: The prior mean of each weight.
        variance: Its prior variance.
        curvature: Roughly the objective's second derivative in each weight, for preconditioning.
    """
    scale = 1 / np.sqrt(curvature + 1 / variance)

    def penalised(scaled: Floats) -> tuple[float, Floats]:
        deviation = scaled * scale
        loss, gradient = objective(mean + deviation)
        prior_gradient = deviation / variance
        return loss + float(deviation @ prior_gradient) / 2, (gradient + prior_gradient) * scale

    limits = {"maxiter": _MAX_STEPS, "ftol": _TOLERANCE}
    with threadpool_limits(1):  # the order of BLAS's sums depends on its threads
        result = minimize(
            penalised, (start - mean) / scale, jac=True, method="L-BFGS-B", options=limits
        )
    return mean + result.x * scale


def logistic_regression(
    features: sparse.csr_array, correct: Floats, mean: Floats, variance: Floats
) -> Floats:
    """Find the most probable coefficients of a logistic regression.

    Args:
        features: A row for each example.
        correct: Each example's outcome.
        mean: The prior mean of each coefficient.
        variance: Its prior variance.
    """

    def objective(coefficients: Floats) -> tuple[float, Floats]:
        loss, gradient = log_loss(features @ coefficients, correct)
        return loss, features.T @ gradient

    return map_estimate(objective, mean, mean, variance, approximate_information(features))
