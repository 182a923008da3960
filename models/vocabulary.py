"""The exercises and concepts that a model was fitted on, and where they are in any other bank.

A *code* is a position in one log's bank, and differs between logs. A *slot* is a row of a model's
tables. Each table has one extra slot at the end, for whatever the cohort never met.
"""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy import sparse

from ..records import Bank, Log
from ..utils.arrays import Ints, ranges


class BankSlots(NamedTuple):
    """The slot of everything in one bank."""

    exercise_slot: Ints  # by exercise code
    concept_slot: Ints  # by concept code


class Vocabulary:
    """Gives each exercise id and each concept name a slot.

    Args:
        exercises: The exercises' ids, in the order of their slots.
        concepts: The concepts' names, likewise.

    Example:
        >>> vocabulary = Vocabulary(["q1", "q2"], ["Fractions"])
        >>> vocabulary.slot("q2"), vocabulary.slot("never met"), vocabulary.unseen_slot
        (1, 2, 2)
    """

    def __init__(self, exercises: Sequence[str] = (), concepts: Sequence[str] = ()) -> None:
        self.exercises = {name: slot for slot, name in enumerate(exercises)}
        self.concepts = {name: slot for slot, name in enumerate(concepts)}
        self._lookups: WeakKeyDictionary[Bank, BankSlots] = WeakKeyDictionary()

    @classmethod
    def of(cls, cohort: Log) -> "Vocabulary":
        """The exercises that `cohort` answered and their concepts, in order of first use."""
        bank, used = cohort.bank, pd.unique(cohort.exercise)
        concepts = pd.unique(tags_of(bank, used)[1])
        return cls([bank[e].id for e in used.tolist()], [bank.concepts[c].name for c in concepts])

    @property
    def size(self) -> int:
        """The length of a table by exercise slot."""
        return len(self.exercises) + 1

    @property
    def unseen_slot(self) -> int:
        """The slot of every exercise that the cohort never answered."""
        return len(self.exercises)

    def slot(self, exercise: str) -> int:
        """The slot of the exercise with this id."""
        return self.exercises.get(exercise, len(self.exercises))

    def concept_slot(self, concept: str) -> int:
        """The slot of the concept with this name."""
        return self.concepts.get(concept, len(self.concepts))

    def lookup(self, bank: Bank) -> BankSlots:
        """The slots of all of `bank`, which are cached for as long as it exists."""
        if bank not in self._lookups:
            exercises = [self.slot(exercise.id) for exercise in bank]
            concepts = [self.concept_slot(concept.name) for concept in bank.concepts]
            self._lookups[bank] = BankSlots(np.array(exercises, int), np.array(concepts, int))
        return self._lookups[bank]

    def slots(self, bank: Bank, exercises: Ints) -> Ints:
        """The slots of `exercises`, which are codes in `bank`."""
        return self.lookup(bank).exercise_slot[exercises]

    def q_matrix(self, bank: Bank) -> sparse.csr_array:
        """The Q-matrix of exercise slots by concept slots, each row scaled to sum to 1."""
        lookup = self.lookup(bank)
        known = np.flatnonzero(lookup.exercise_slot < self.unseen_slot)
        exercise, concept = tags_of(bank, known)
        places = lookup.exercise_slot[known[exercise]], lookup.concept_slot[concept]
        shape = self.size, len(self.concepts) + 1
        return sparse.csr_array((1 / np.bincount(exercise)[exercise], places), shape)

    def weights(self) -> dict[str, list[str]]:
        """The constructor's arguments, for the model file."""
        return {"exercises": list(self.exercises), "concepts": list(self.concepts)}


def tags_of(bank: Bank, exercises: Ints) -> tuple[Ints, Ints]:
    """List every pair of an exercise and one of its concepts.

    Args:
        bank: The bank that the codes refer to.
        exercises: Exercise codes, which may repeat.

    Returns:
        For each pair the position in `exercises`, and the concept's code.
    """
    starts, codes = bank.q_matrix
    counts = starts[exercises + 1] - starts[exercises]
    return np.repeat(np.arange(len(exercises)), counts), codes[ranges(starts[exercises], counts)]
