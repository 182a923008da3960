"""The ease of an exercise that nobody has answered, from exercises with similar texts."""

import logging
from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from ...records import Bank, Exercise, InputError
from ...retrieval import ExerciseIndex
from ...utils.arrays import Floats
from ..base import Weights
from ..rasch import RaschModel

MIN_ANCHORS, MAX_ANCHORS = 50, 500
_NOISE = 2.0  # the variance that the text can't explain, where the kernel's is 1


class TextDifficulty:
    """A Gaussian process from text embeddings to the ease that concepts leave unexplained.

    Nothing is embedded until an exercise needs it.

    Args:
        anchors: Answered exercises with a text, which are the process's training points.
        effects: Each anchor's own effect in the Rasch model.
    """

    def __init__(self, anchors: Sequence[Exercise] = (), effects: Sequence[float] = ()) -> None:
        self.anchors, self.effects = list(anchors), list(effects)
        # Both are caches, by the embedder's name.
        self._estimates: dict[str, dict[Exercise, float]] = {}
        self._processes: dict[str, _GaussianProcess] = {}

    @classmethod
    def fit(cls, bank: Bank, difficulty: RaschModel) -> "TextDifficulty":
        """Take as anchors the exercises of `bank` whose `difficulty` is most certain."""
        known = [bank[bank.codes[name]] for name in difficulty.vocabulary.exercises]
        by_certainty = np.argsort(difficulty.exercise_variance[:-1], kind="stable").tolist()
        slots = [slot for slot in by_certainty if known[slot].text][:MAX_ANCHORS]
        if len(slots) < MIN_ANCHORS:
            return cls()
        anchors = [Exercise(e.id, e.concepts, e.text) for e in map(known.__getitem__, slots)]
        return cls(anchors, difficulty.exercise[slots].tolist())

    def ease(self, exercises: Sequence[Exercise], embedder: str) -> list[float]:
        """Estimate the own effect of unanswered exercises, in log-odds.

        Args:
            exercises: The exercises. One with no text gets 0.
            embedder: The sentence embedder. If it can't be loaded, all get 0, with a warning.
        """
        if not self.anchors:
            return [0.0] * len(exercises)
        estimates = self._estimates.setdefault(embedder, {})
        if new := [each for each in exercises if each.text and each not in estimates]:
            estimates.update(zip(new, self._estimate(new, embedder), strict=True))
        return [estimates.get(each, 0.0) for each in exercises]

    def _estimate(self, exercises: list[Exercise], embedder: str) -> list[float]:
        index = ExerciseIndex(embedder)
        try:
            if embedder not in self._processes:
                anchors = index.vectors(self.anchors).astype(float)
                self._processes[embedder] = _GaussianProcess(anchors, np.array(self.effects))
            vectors = index.vectors(exercises).astype(float)
        except InputError as error:
            logging.getLogger(__name__).warning("New exercises are rated by concept: %s", error)
            return [0.0] * len(exercises)
        return [self._processes[embedder].mean(vector) for vector in vectors]

    def weights(self) -> Weights:
        """The anchors and their effects, for the model file."""
        return {
            "anchors": [(e.id, e.concepts, e.text) for e in self.anchors],
            "effects": self.effects,
        }

    @classmethod
    def from_weights(cls, weights: Weights) -> "TextDifficulty":
        """The inverse of `weights()`."""
        anchors = [Exercise(name, tuple(tags), text) for name, tags, text in weights["anchors"]]
        return cls(anchors, weights["effects"])


class _GaussianProcess:
    """Regression with an RBF kernel, whose width is set by the variance of the training points."""

    def __init__(self, vectors: Floats, effects: Floats) -> None:
        self._vectors, self._width = vectors, 2 * vectors.var(axis=0).sum() + 1e-6
        kernel = np.array([self._kernel(vector) for vector in vectors])
        with threadpool_limits(1):
            self._weights = np.linalg.solve(kernel + _NOISE * np.eye(len(kernel)), effects)

    def mean(self, vector: Floats) -> float:
        """The posterior mean at `vector`."""
        return float((self._kernel(vector) * self._weights).sum())

    def _kernel(self, vector: Floats) -> Floats:
        return np.exp(-((self._vectors - vector) ** 2).sum(axis=1) / self._width)
