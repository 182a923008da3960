"""A difficulty for an exercise that nobody has answered, from those that read like it."""

import logging
from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from ...records import Bank, Exercise, InputError
from ...records.arrays import Floats
from ...retrieval import ExerciseIndex
from ..base import Weights
from ..mastery.rasch import Difficulty

FEWEST, MOST = 50, 500  # answered exercises with a text, to learn from
_NOISE = 2.0  # the variance that wording can't explain, against the kernel's 1


class Wording:
    """A Gaussian process from text embeddings to the ease that concepts leave unexplained.

    Nothing is embedded until an exercise needs it.
    """

    def __init__(self, anchors: Sequence[Exercise] = (), effects: Sequence[float] = ()) -> None:
        self.anchors, self.effects = list(anchors), list(effects)
        self._found: dict[str, dict[Exercise, float]] = {}  # by embedder, as are the processes
        self._processes: dict[str, _Process] = {}

    @classmethod
    def of(cls, bank: Bank, difficulty: Difficulty) -> "Wording":
        """Anchored on the exercises whose difficulty is best known."""
        known = [bank[bank.codes[name]] for name in difficulty.vocabulary.exercises]
        surest = np.argsort(difficulty.doubt[:-1], kind="stable").tolist()
        slots = [slot for slot in surest if known[slot].text][:MOST]
        if len(slots) < FEWEST:
            return cls()
        anchors = [Exercise(e.id, e.concepts, e.text) for e in map(known.__getitem__, slots)]
        return cls(anchors, difficulty.exercise[slots].tolist())

    def ease(self, exercises: Sequence[Exercise], embedder: str) -> list[float]:
        """Log-odds to add for each of these unanswered exercises; 0 for one with no text."""
        if not self.anchors:
            return [0.0] * len(exercises)
        found = self._found.setdefault(embedder, {})
        if new := [each for each in exercises if each.text and each not in found]:
            found.update(zip(new, self._estimate(new, embedder), strict=True))
        return [found.get(each, 0.0) for each in exercises]

    def _estimate(self, exercises: list[Exercise], embedder: str) -> list[float]:
        index = ExerciseIndex(embedder)
        try:
            if embedder not in self._processes:
                anchors = index.vectors(self.anchors).astype(float)
                self._processes[embedder] = _Process(anchors, np.array(self.effects))
            vectors = index.vectors(exercises).astype(float)
        except InputError as error:
            logging.getLogger(__name__).warning("New exercises are rated by concept: %s", error)
            return [0.0] * len(exercises)
        return [self._processes[embedder].mean(vector) for vector in vectors]

    def weights(self) -> Weights:
        return {
            "anchors": [(e.id, e.concepts, e.text) for e in self.anchors],
            "effects": self.effects,
        }

    @classmethod
    def restored(cls, weights: Weights) -> "Wording":
        anchors = [Exercise(name, tuple(tags), text) for name, tags, text in weights["anchors"]]
        return cls(anchors, weights["effects"])


class _Process:
    """With a Gaussian kernel as wide as the anchors are spread."""

    def __init__(self, vectors: Floats, effects: Floats) -> None:
        self._vectors, self._width = vectors, 2 * vectors.var(axis=0).sum() + 1e-6
        kernel = np.array([self._kernel(vector) for vector in vectors])
        with threadpool_limits(1):
            self._weights = np.linalg.solve(kernel + _NOISE * np.eye(len(kernel)), effects)

    def mean(self, vector: Floats) -> float:
        return float((self._kernel(vector) * self._weights).sum())

    def _kernel(self, vector: Floats) -> Floats:
        return np.exp(-((self._vectors - vector) ** 2).sum(axis=1) / self._width)
