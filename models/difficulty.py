"""How easy each exercise is, allowing for who answered it: a hierarchical Rasch model."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from ..records import Bank, Log
from ..records.arrays import Floats, Ints
from .contract import Weights
from .vocabulary import Vocabulary, tags_of

BASE = 0.5  # log-odds of a right answer, before any cohort
_ROUNDS = 12


@dataclass(frozen=True, eq=False)
class Difficulty:
    """An exercise's ease is `base`, plus the mean effect of its concepts, plus its own."""

    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    base: float = BASE
    concept: Floats = field(default_factory=lambda: np.zeros(1))
    exercise: Floats = field(default_factory=lambda: np.zeros(1))

    @classmethod
    def of(cls, cohort: Log) -> "Difficulty":
        if not len(cohort):
            return cls()
        vocabulary = Vocabulary.of(cohort)
        lookup = vocabulary.lookup(cohort.bank)
        slot, student = lookup.exercise_slot[cohort.exercise], cohort.student
        exercise, ability = np.zeros(len(vocabulary.exercises) + 1), np.zeros(len(cohort.students))
        base = BASE
        for _ in range(_ROUNDS):
            for effect, index in ((exercise, slot), (ability, student)):
                p = expit(base + exercise[slot] + ability[student])
                slope = np.bincount(index, cohort.correct - p, len(effect)) - effect
                effect += (slope / (np.bincount(index, p * (1 - p), len(effect)) + 1)).clip(-1, 1)
                shift = effect.sum() / (len(effect) + 1)
                effect -= shift
                base += shift
        exercise[-1] = 0
        return cls(vocabulary, base, np.zeros(len(vocabulary.concepts) + 1), exercise)

    def ease(self, bank: Bank, exercises: Ints) -> Floats:
        lookup = self.vocabulary.lookup(bank)
        owner, tags = tags_of(bank, exercises)
        total = np.bincount(owner, self.concept[lookup.concept_slot[tags]], len(exercises))
        mean = total / np.bincount(owner, minlength=len(exercises))
        return self.base + mean + self.exercise[lookup.exercise_slot[exercises]]

    def weights(self) -> Weights:
        return vars(self) | {"vocabulary": self.vocabulary.weights()}

    @classmethod
    def restored(cls, weights: Weights) -> "Difficulty":
        return cls(**weights | {"vocabulary": Vocabulary(**weights["vocabulary"])})
