"""The exercises and concepts that a cohort met, and where they are in any other bank."""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy import sparse

from ..records import Bank, Log
from ..records.arrays import Ints, ranges
from .base import Weights


class Lookup(NamedTuple):
    """A bank in a model's terms. What the model never met has the last slot of its tables."""

    exercise_slot: Ints  # by exercise code
    concept_slot: Ints  # by concept code


class Vocabulary:
    """Gives each exercise id and concept name a slot, in order of first use."""

    def __init__(self, exercises: Sequence[str] = (), concepts: Sequence[str] = ()) -> None:
        self.exercises = {name: slot for slot, name in enumerate(exercises)}
        self.concepts = {name: slot for slot, name in enumerate(concepts)}
        self._lookups: WeakKeyDictionary[Bank, Lookup] = WeakKeyDictionary()

    @classmethod
    def of(cls, cohort: Log) -> "Vocabulary":
        bank, used = cohort.bank, pd.unique(cohort.exercise)
        concepts = pd.unique(tags_of(bank, used)[1])
        return cls([bank[e].id for e in used.tolist()], [bank.concepts[c].name for c in concepts])

    @property
    def size(self) -> int:
        """The length of a table by exercise slot."""
        return len(self.exercises) + 1

    def slot(self, exercise: str) -> int:
        return self.exercises.get(exercise, len(self.exercises))

    def concept_slot(self, concept: str) -> int:
        return self.concepts.get(concept, len(self.concepts))

    def lookup(self, bank: Bank) -> Lookup:
        if bank not in self._lookups:
            exercises = [self.slot(each.id) for each in bank]
            concepts = [self.concept_slot(each.name) for each in bank.concepts]
            self._lookups[bank] = Lookup(np.array(exercises, int), np.array(concepts, int))
        return self._lookups[bank]

    def slots(self, bank: Bank, exercises: Ints) -> Ints:
        return self.lookup(bank).exercise_slot[exercises]

    def shares(self, bank: Bank) -> sparse.csr_array:
        """Exercise slots by concept slots: an exercise's concepts have equal shares of it."""
        lookup = self.lookup(bank)
        known = np.flatnonzero(lookup.exercise_slot < len(self.exercises))
        owner, tags = tags_of(bank, known)
        places = lookup.exercise_slot[known[owner]], lookup.concept_slot[tags]
        shape = self.size, len(self.concepts) + 1
        return sparse.csr_array((1 / np.bincount(owner)[owner], places), shape)

    def weights(self) -> Weights:
        return {"exercises": list(self.exercises), "concepts": list(self.concepts)}


def tags_of(bank: Bank, exercises: Ints) -> tuple[Ints, Ints]:
    """A pair for each concept of each exercise: the position in `exercises`, and the concept."""
    starts, codes = bank.q_matrix
    counts = starts[exercises + 1] - starts[exercises]
    return np.repeat(np.arange(len(exercises)), counts), codes[ranges(starts[exercises], counts)]
