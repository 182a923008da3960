"""Latent traits: the few directions in which students' surprises vary together."""

import numpy as np
from scipy import sparse

from ..records.arrays import Floats
from .trail import Trail

TRAITS = 3
_ROUNDS = 8


def loadings(trail: Trail, size: int) -> Floats:
    """Exercise slots by traits: leading eigenvectors of the covariance between exercises."""
    log, first = trail.log, trail.attempts.previous < 0
    scaled = trail.surprise * first / np.sqrt(log.lengths + 20)[log.student]
    matrix = sparse.csr_array((scaled, (log.student, trail.slot)), (len(log.students), size))
    noise = 0.8 * np.bincount(trail.slot, scaled**2, size)[:, None]  # most of the diagonal
    basis = np.random.default_rng(0).normal(size=(size, TRAITS))
    for _ in range(_ROUNDS):
        basis = np.linalg.qr(matrix.T @ (matrix @ basis) - noise * basis).Q
    basis[-1] = 0
    return basis * np.sqrt(size / 30)


def affinity(loading: Floats, trail: Trail) -> Floats:
    """How far each query's exercise draws on traits in which the student has done well."""
    total = np.zeros(len(trail.target))
    for trait in loading.T:
        total += trait[trail.target] * trail.answers.total(trait[trail.slot] * trail.surprise, 0.99)
    return total / np.sqrt(trail.answers.total(trail.ones, 0.98) + 10)
