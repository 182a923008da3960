"""Any bank's exercises, in the terms that a network was trained in."""

from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ...records import Bank, Log
from ...records.arrays import Floats, Ints
from ..base import Weights
from ..vocabulary import Vocabulary, tags_of
from .settings import Sizes
from .texts import Texts

_COMMON = 100  # answers


class Exercises(NamedTuple):
    """Exercises in an array of any shape. The last three fields have one more axis."""

    slot: Tensor
    common: Tensor
    concepts: Tensor  # padded with `Sizes.concepts`; new concepts are numbered above it
    shares: Tensor  # equal among an exercise's concepts, and 0 for padding
    text: Tensor

    def at(self, index: Tensor) -> "Exercises":
        """Some of a table's exercises, padded no more than they need."""
        slot, common, concepts, shares, text = (field[index] for field in self)
        most = max(1, int((shares > 0).sum(-1).max()))
        return Exercises(slot, common, concepts[..., :most], shares[..., :most], text)


@dataclass(frozen=True)
class Catalogue:
    vocabulary: Vocabulary
    common: Vocabulary
    texts: Texts | None

    @classmethod
    def of(cls, cohort: Log, embedder: str | None) -> "Catalogue":
        """With no embedder, texts are left out."""
        bank, used = cohort.bank, pd.unique(cohort.exercise)
        common = used[np.bincount(cohort.exercise)[used] >= _COMMON]
        texts = Texts.of([bank[e] for e in used], embedder) if embedder else None
        return cls(Vocabulary.of(cohort), Vocabulary([bank[e].id for e in common]), texts)

    @property
    def sizes(self) -> Sizes:
        known, text = self.vocabulary, self.texts.known.shape[1] if self.texts else 0
        return Sizes(len(known.exercises), len(self.common.exercises), len(known.concepts), text)

    def table(self, bank: Bank, codes: Ints, device: torch.device) -> Exercises:
        """A row for each of these exercises, and then a blank one."""
        sizes, slots = self.sizes, self.vocabulary.slots(bank, codes)
        concepts, shares = self._concepts(bank, codes)
        slots = np.append(slots, sizes.exercises)
        common = np.append(self.common.slots(bank, codes), sizes.common)
        fields = slots, common, concepts, shares, self._text(bank, codes, slots)
        return Exercises(*(torch.as_tensor(field, device=device) for field in fields))

    def _concepts(self, bank: Bank, codes: Ints) -> tuple[Ints, Floats]:
        blank = self.sizes.concepts
        owner, tags = tags_of(bank, codes)
        slots, counts = self.vocabulary.lookup(bank).concept_slot[tags], np.bincount(owner)
        place = owner, np.arange(len(owner)) - np.searchsorted(owner, owner)
        concepts = np.full((len(codes) + 1, counts.max()), blank)
        shares = np.zeros(concepts.shape, np.float32)
        concepts[place] = np.where(slots < blank, slots, blank + 1 + tags)
        shares[place] = 1 / counts[owner]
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
        texts = asdict(self.texts) if self.texts else None
        return {"all": self.vocabulary.weights(), "common": self.common.weights(), "texts": texts}

    @classmethod
    def restored(cls, weights: Weights) -> "Catalogue":
        texts = Texts(**weights["texts"]) if weights["texts"] else None
        return cls(Vocabulary(**weights["all"]), Vocabulary(**weights["common"]), texts)
