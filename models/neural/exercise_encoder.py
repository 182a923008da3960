"""Encoding any bank's exercises as tensors, in the slots that a network was trained with."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ...records import Bank, Exercise, Log
from ...retrieval import ExerciseIndex
from ...retrieval.server import OnServer
from ...utils.arrays import Floats, Ints
from ..base import Weights
from ..vocabulary import Vocabulary, tags_of

_COMMON = 100  # the answers that an exercise needs for an embedding of its own
_COMPONENTS = 48


@dataclass(frozen=True)
class TableSizes:
    """How many of each thing the cohort had. Each count is also the slot for an unseen one."""

    exercises: int
    common: int  # exercises answered often enough for a vector of their own
    concepts: int
    text: int  # the length of a text's vector; 0 if texts aren't used


class ExerciseTensors(NamedTuple):
    """Exercises in an array of any shape. The last three fields have one more axis.

    Attributes:
        slot: Among all the cohort's exercises.
        common: The slot among those that have an embedding of their own.
        concepts: The concepts' slots, padded with `TableSizes.concepts`. Unseen concepts are
            numbered above that, so that they stay apart.
        shares: Each concept's weight: equal within an exercise, and 0 for padding.
        text: The text's principal components.
    """

    slot: Tensor
    common: Tensor
    concepts: Tensor
    shares: Tensor
    text: Tensor

    def at(self, index: Tensor) -> "ExerciseTensors":
        """The rows of a table at `index`, with no more padding than they need."""
        slot, common, concepts, shares, text = (field[index] for field in self)
        most = max(1, int((shares > 0).sum(-1).max()))
        return ExerciseTensors(slot, common, concepts[..., :most], shares[..., :most], text)


@dataclass(frozen=True)
class TextComponents:
    """The principal components of sentence embeddings. The fields are keys of the model file.

    Attributes:
        embedder: The sentence embedder's name.
        mean: The mean embedding of the cohort's exercises.
        basis: The principal axes, scaled so that the mean length of a projection is 1.
        known: The projection of each exercise slot, so that only a new exercise needs the embedder.
    """

    embedder: str
    mean: Floats
    basis: Floats
    known: Floats

    @classmethod
    def fit(cls, exercises: Sequence[Exercise], embedder: str) -> "TextComponents":
        """Find the components of the texts of `exercises`, as `embedder` embeds them."""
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

    def on_server_of(self, other: str) -> "TextComponents":
        """The same, using the Chroma server of the embedder `other`. A model file names none."""
        if not isinstance(other, OnServer) or isinstance(self.embedder, OnServer):
            return self
        return replace(self, embedder=OnServer.at(self.embedder, other.url))

    @cached_property
    def _index(self) -> ExerciseIndex:
        return ExerciseIndex(self.embedder)


@dataclass(frozen=True)
class ExerciseEncoder:
    """What a network knows of exercises, besides its weights.

    Attributes:
        vocabulary: The slots of the cohort's exercises and concepts.
        common: The slots of the exercises that have an embedding of their own.
        texts: None for a model that reads no text.
    """

    vocabulary: Vocabulary
    common: Vocabulary
    texts: TextComponents | None

    @classmethod
    def fit(cls, cohort: Log, embedder: str | None) -> "ExerciseEncoder":
        """From the exercises that `cohort` answered. With no `embedder`, texts are left out."""
        bank, used = cohort.bank, pd.unique(cohort.exercise)
        common = used[np.bincount(cohort.exercise)[used] >= _COMMON]
        texts = TextComponents.fit([bank[e] for e in used], embedder) if embedder else None
        return cls(Vocabulary.of(cohort), Vocabulary([bank[e].id for e in common]), texts)

    @property
    def sizes(self) -> TableSizes:
        """The sizes that a network's tables need."""
        known, text = self.vocabulary, self.texts.known.shape[1] if self.texts else 0
        return TableSizes(
            len(known.exercises), len(self.common.exercises), len(known.concepts), text
        )

    def table(self, bank: Bank, codes: Ints, device: torch.device) -> ExerciseTensors:
        """A row for each of the exercises `codes` of `bank`, and then a blank one for padding."""
        sizes, slots = self.sizes, self.vocabulary.slots(bank, codes)
        concepts, shares = self._concepts(bank, codes)
        slots = np.append(slots, sizes.exercises)
        common = np.append(self.common.slots(bank, codes), sizes.common)
        fields = slots, common, concepts, shares, self._text(bank, codes, slots)
        return ExerciseTensors(*(torch.as_tensor(field, device=device) for field in fields))

    def _concepts(self, bank: Bank, codes: Ints) -> tuple[Ints, Floats]:
        padding = self.sizes.concepts
        exercise, tags = tags_of(bank, codes)
        slots, counts = self.vocabulary.lookup(bank).concept_slot[tags], np.bincount(exercise)
        place = exercise, np.arange(len(exercise)) - np.searchsorted(exercise, exercise)
        concepts = np.full((len(codes) + 1, counts.max()), padding)
        shares = np.zeros(concepts.shape, np.float32)
        concepts[place] = np.where(slots < padding, slots, padding + 1 + tags)
        shares[place] = 1 / counts[exercise]
        return concepts, shares

    def _text(self, bank: Bank, codes: Ints, slots: Ints) -> Floats:
        if self.texts is None:
            return np.zeros((len(slots), 0), np.float32)
        vectors = self.texts.known[slots]
        unknown = np.flatnonzero(slots[:-1] == self.sizes.exercises).tolist()
        if new := [row for row in unknown if bank[codes[row]].text]:
            vectors[new] = self.texts.embed([bank[code] for code in codes[new]])
        return vectors

    def weights(self) -> Weights:
        """The encoder, for the model file."""
        texts = asdict(self.texts) if self.texts else None
        return {"all": self.vocabulary.weights(), "common": self.common.weights(), "texts": texts}

    @classmethod
    def from_weights(cls, weights: Weights) -> "ExerciseEncoder":
        """The inverse of `weights()`."""
        texts = TextComponents(**weights["texts"]) if weights["texts"] else None
        return cls(Vocabulary(**weights["all"]), Vocabulary(**weights["common"]), texts)


def _centred(vectors: Floats, mean: Floats) -> Floats:
    """Less the mean, except that the zero vector of an exercise with no words stays zero."""
    return (vectors - mean) * vectors.any(axis=1, keepdims=True)
