"""Latent factors: the few directions in which students' residuals vary together.

They capture skills that the exercises' concept tags miss.
"""

import numpy as np
from scipy import sparse

from ...utils.arrays import Floats
from ..running_statistics import Columns
from .feature_inputs import AnswerSignals, BatchInputs, FeatureInputs

RANK = 3
_ROUNDS = 8  # of subspace iteration
_NOISE_SHARE = 0.8  # of the covariance's diagonal, which is taken out of it


def fit_loadings(inputs: BatchInputs, size: int) -> Floats:
    """Find the leading eigenvectors of the covariance between exercises' first-attempt residuals.

    Args:
        inputs: Those of the cohort.
        size: The number of exercise slots.

    Returns:
        A matrix of exercise slots by factors. An unseen exercise's row is zero.
    """
    log, signals = inputs.log, inputs.answer_signals
    first_attempt = inputs.timeline.attempts.previous < 0
    scaled = signals.residual * first_attempt / np.sqrt(log.lengths + 20)[log.student]
    matrix = sparse.csr_array((scaled, (log.student, signals.slot)), (len(log.students), size))
    noise = _NOISE_SHARE * np.bincount(signals.slot, scaled**2, size)[:, None]
    basis = np.random.default_rng(0).normal(size=(size, RANK))
    for _ in range(_ROUNDS):
        basis = np.linalg.qr(matrix.T @ (matrix @ basis) - noise * basis).Q
    basis[-1] = 0
    return basis * np.sqrt(size / 30)


def latent_signals(loadings: Floats, signals: AnswerSignals) -> Columns:
    """For each factor, a signal: each answer's residual times its exercise's loading."""
    return {
        f"latent_{factor}": loading[signals.slot] * signals.residual
        for factor, loading in enumerate(loadings.T)
    }


def latent_effect(loadings: Floats, inputs: FeatureInputs) -> Floats:
    """For each query, the dot product of the target's loadings and the student's factor scores."""
    total = 0 * inputs.prior_ease
    for factor, loading in enumerate(loadings.T):
        total += loading[inputs.target] * inputs.answers.total(f"latent_{factor}", 0.99)
    return total / np.sqrt(inputs.answers.total("one", 0.98) + 10)
