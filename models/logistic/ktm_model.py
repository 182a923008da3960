"""Knowledge tracing machines (Vie and Kashima, 2019): a factorisation machine."""

import numpy as np
from scipy import sparse

from ...records.arrays import Floats
from ..base import Weights
from ..timeline import Timeline
from .best_lr_model import BestLR
from .solver import information, log_loss, most_probable

_RANK, _VARIANCE = 5, 0.005  # of a feature's vector: its entries, and their prior variance


class KTM(BestLR):
    """Adds, for each pair of features, their product times the dot product of their vectors."""

    name = "ktm"

    def __init__(self) -> None:
        super().__init__()
        self.vectors: Floats = np.zeros((len(self.coefficients), _RANK))

    def estimate(self, timeline: Timeline, seed: int) -> None:
        super().estimate(timeline, seed)
        features, (mean, variance) = self.features(timeline), self.prior()
        squares, curvature = features.power(2), information(features)

        def objective(flat: Floats) -> tuple[float, Floats]:
            table = flat.reshape(len(mean), -1)  # a feature's coefficient, then its vector
            vectors, sums = table[:, 1:], features @ table
            pairs = np.einsum("ij,ij->i", sums[:, 1:], sums[:, 1:]) - squares @ (vectors**2).sum(1)
            loss, slope = log_loss(sums[:, 0] + pairs / 2, timeline.correct)
            sums[:, 0] = 1
            gradient = features.T @ (slope[:, None] * sums)
            gradient[:, 1:] -= (squares.T @ slope)[:, None] * vectors
            return loss, gradient.ravel()

        def flat(coefficients: Floats, vectors: Floats | float) -> Floats:
            return np.c_[coefficients, np.broadcast_to(vectors, (len(mean), _RANK))].ravel()

        # Vectors of zeros are a saddle point. Those of features never seen stay there.
        noise = np.random.default_rng(seed).normal(0, 0.01, (len(mean), _RANK))
        start = flat(self.coefficients, noise * (curvature > 0)[:, None])
        prior = flat(mean, 0), flat(variance, _VARIANCE)
        found = most_probable(objective, start, *prior, flat(curvature, curvature[:, None] / 5))
        table = found.reshape(len(mean), -1)
        self.coefficients, self.vectors = table[:, 0].copy(), table[:, 1:].copy()

    def effects(self, timeline: Timeline) -> dict[str, Floats]:
        """Half of each pair's product goes to the factor of each of its features."""
        features, effects = self.features(timeline), super().effects(timeline)
        for name, own in self.columns().items():
            effects[name] += _half_of_pairs(features, self.vectors, own)
        return effects

    def weights(self) -> Weights:
        return super().weights() | {"vectors": self.vectors}

    def restore(self, weights: Weights) -> None:
        super().restore(weights)
        self.vectors = weights["vectors"]


def _half_of_pairs(features: sparse.csr_array, vectors: Floats, own: Floats) -> Floats:
    chosen = vectors * own[:, None]
    with_all = ((features @ chosen) * (features @ vectors)).sum(axis=1)
    return (with_all - features.power(2) @ (chosen**2).sum(axis=1)) / 2
