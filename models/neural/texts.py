"""Exercises' texts as short vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...records import Exercise
from ...records.arrays import Floats
from ...retrieval import ExerciseIndex
from ...retrieval.server import OnServer

_COMPONENTS = 48


@dataclass(frozen=True)
class Texts:
    """The principal components of an embedder's vectors for the cohort's exercises."""

    embedder: str
    mean: Floats
    basis: Floats
    known: Floats  # by exercise slot, so that only a new exercise needs the embedder

    @classmethod
    def of(cls, exercises: Sequence[Exercise], embedder: str) -> "Texts":
        vectors = ExerciseIndex(embedder).vectors(exercises).astype(float)
        mean = vectors.sum(axis=0) / max(vectors.any(axis=1).sum(), 1)
        centred = _centred(vectors, mean)
        axes = np.linalg.svd(centred, full_matrices=False)[2][:_COMPONENTS].T
        basis = axes / max(np.linalg.norm(centred @ axes, axis=1).mean(), 1e-3)
        known = np.pad(centred @ basis, ((0, 1), (0, 0)))
        return cls(embedder, mean, basis, known.astype(np.float32))

    def embed(self, exercises: Sequence[Exercise]) -> Floats:
        """Vectors for new exercises that have a text; zeros if the cohort's had no words."""
        if not self.known.any():
            return np.zeros((len(exercises), self.basis.shape[1]))
        return _centred(self._index.vectors(exercises), self.mean) @ self.basis

    def indexed_like(self, other: str) -> "Texts":
        """With its own embedder, on the Chroma server that `other` names. A file names none."""
        if not isinstance(other, OnServer) or isinstance(self.embedder, OnServer):
            return self
        return replace(self, embedder=OnServer.at(self.embedder, other.url))

    @cached_property
    def _index(self) -> ExerciseIndex:
        return ExerciseIndex(self.embedder)


def _centred(vectors: Floats, mean: Floats) -> Floats:
    return (vectors - mean) * vectors.any(axis=1, keepdims=True)
