"""Maximum a posteriori fits of log-odds to outcomes."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit
from threadpoolctl import threadpool_limits

from ...records.arrays import Floats

Objective = Callable[[Floats], tuple[float, Floats]]  # a loss and its gradient

_STEPS, _TOLERANCE = 300, 1e-7
_INFORMATION = 0.2  # p (1 - p) of a typical answer


def log_loss(log_odds: Floats, correct: Floats) -> tuple[float, Floats]:
    """The sum, and its gradient in the log-odds."""
    losses = np.maximum(log_odds, 0) + np.log1p(np.exp(-abs(log_odds))) - correct * log_odds
    return float(losses.sum()), expit(log_odds) - correct


def information(features: sparse.csr_array) -> Floats:
    """About how sharply the loss curves in each feature's weight."""
    return _INFORMATION * features.power(2).sum(axis=0)


def most_probable(
    objective: Objective, start: Floats, mean: Floats, variance: Floats, curvature: Floats
) -> Floats:
    """L-BFGS under a Gaussian prior, in units that make every weight about equally certain."""
    unit = 1 / np.sqrt(curvature + 1 / variance)

    def penalised(scaled: Floats) -> tuple[float, Floats]:
        departure = scaled * unit
        (loss, gradient), pull = objective(mean + departure), departure / variance
        return loss + float(departure @ pull) / 2, (gradient + pull) * unit

    limits = {"maxiter": _STEPS, "ftol": _TOLERANCE}
    with threadpool_limits(1):  # the order of BLAS's sums depends on its threads
        found = minimize(
            penalised, (start - mean) / unit, jac=True, method="L-BFGS-B", options=limits
        )
    return mean + found.x * unit


def regression(
    features: sparse.csr_array, correct: Floats, mean: Floats, variance: Floats
) -> Floats:
    def objective(weights: Floats) -> tuple[float, Floats]:
        loss, slope = log_loss(features @ weights, correct)
        return loss, features.T @ slope

    return most_probable(objective, mean, mean, variance, information(features))
