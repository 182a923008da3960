"""Latent traits: the few directions in which students' surprises vary together."""

import numpy as np
from scipy import sparse

from ...records.arrays import Floats
from .feature_inputs import Columns, Outlook, Steps, Trail

TRAITS = 3
_ROUNDS = 8


def loadings(trail: Trail, size: int) -> Floats:
    """Exercise slots by traits: leading eigenvectors of the covariance between exercises."""
    log, slot, first = trail.log, trail.steps.slot, trail.timeline.attempts.previous < 0
    scaled = trail.steps.surprise * first / np.sqrt(log.lengths + 20)[log.student]
    matrix = sparse.csr_array((scaled, (log.student, slot)), (len(log.students), size))
    noise = 0.8 * np.bincount(slot, scaled**2, size)[:, None]  # most of the diagonal
    basis = np.random.default_rng(0).normal(size=(size, TRAITS))
    for _ in range(_ROUNDS):
        basis = np.linalg.qr(matrix.T @ (matrix @ basis) - noise * basis).Q
    basis[-1] = 0
    return basis * np.sqrt(size / 30)


def trait_signals(loading: Floats, steps: Steps) -> Columns:
    """Each answer's surprise, as evidence of each trait."""
    return {f"trait_{n}": trait[steps.slot] * steps.surprise for n, trait in enumerate(loading.T)}


def affinity(loading: Floats, view: Outlook) -> Floats:
    """How far each query's exercise draws on traits in which the student has done well."""
    total = 0 * view.typical
    for n, trait in enumerate(loading.T):
        total += trait[view.target] * view.answers.total(f"trait_{n}", 0.99)
    return total / np.sqrt(view.answers.total("one", 0.98) + 10)
