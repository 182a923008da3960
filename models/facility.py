"""An exercise's stated facility, as a prior on its ease that real answers override."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import logit

from ..records import Bank, Exercise, Log
from ..utils.arrays import Floats
from .vocabulary import Vocabulary

USUAL_LOG_ODDS = 1.0  # of a right answer, where nothing is known
PRIOR_SLOPES = np.array([1.0, 0.0])  # on the trusted part of a facility, and on the rest
_BOUNDS = 0.03, 0.97  # no author is sure enough for more
_STEEPER = 1.2  # one student's log-odds, than those of a share that averages over abilities
_EXPLAINED = 0.6  # of the variance of ease, by a facility whose slope is 1
_ANSWERS_WORTH = 5  # a facility counts as much as this many answers


def covariates(exercises: Sequence[Exercise]) -> Floats:
    """For each exercise, its facility's departure from the usual log-odds, split by the trust."""
    facility = np.array([each.facility for each in exercises], float)
    trust = np.array([each.facility_trust for each in exercises], float)
    departure = np.nan_to_num(_STEEPER * (logit(facility.clip(*_BOUNDS)) - USUAL_LOG_ODDS))
    return np.column_stack([trust * departure, (1 - trust) * departure])


@dataclass(frozen=True, eq=False)
class FacilityPrior:
    """What facilities add to the exercises' eases, in log-odds.

    A model's own effect for an exercise was fitted around the facility that it had then. If that
    has since been given or changed, it counts only as far as the answers were few.

    Attributes:
        vocabulary: The slots of the two tables.
        slopes: On each of the `covariates`. They say how far facilities proved right.
        at_fit: Each exercise's effect when the model was fitted.
        answers: How many answers to it the model learnt from.
    """

    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    slopes: Floats = field(default_factory=PRIOR_SLOPES.copy)
    at_fit: Floats = field(default_factory=lambda: np.zeros(1))
    answers: Floats = field(default_factory=lambda: np.zeros(1))
    _by_bank: WeakKeyDictionary[Bank, Floats] = field(default_factory=WeakKeyDictionary, init=False)

    @classmethod
    def of(cls, cohort: Log, vocabulary: Vocabulary, slopes: Floats) -> "FacilityPrior":
        """For a model of `cohort` that has found these `slopes`."""
        slots = vocabulary.slots(cohort.bank, cohort.exercise)
        answers = np.bincount(slots, minlength=vocabulary.size).astype(float)
        return cls(
            vocabulary, slopes, covariates_by_slot(cohort.bank, vocabulary) @ slopes, answers
        )

    def in_bank(self, bank: Bank) -> Floats:
        """The effect of each exercise, by its code."""
        if bank not in self._by_bank:
            slots = self.vocabulary.lookup(bank).exercise_slot
            self._by_bank[bank] = self._effects(slots, covariates(bank.exercises) @ self.slopes)
        return self._by_bank[bank]

    def effect(self, exercise: Exercise) -> float:
        """That of one exercise, which need be in no bank."""
        stated = 0.0 if exercise.facility is None else (covariates([exercise]) @ self.slopes)[0]
        return float(self._effects(self.vocabulary.slot(exercise.id), stated))

    def rated_share(self, bank: Bank) -> float:
        """The share of the bank that has a facility, each counting as far as it is trusted."""
        explained = 1 - unexplained(covariates(bank.exercises), self.slopes)
        return float(explained.sum() / _EXPLAINED / max(len(bank), 1))

    def _effects(self, slots: Any, stated: Any) -> Any:
        weight = _ANSWERS_WORTH / (_ANSWERS_WORTH + self.answers[slots])
        return self.at_fit[slots] + weight * (stated - self.at_fit[slots])

    def weights(self) -> dict[str, Floats]:
        """All but the vocabulary, for the model file."""
        return {"slopes": self.slopes, "at_fit": self.at_fit, "answers": self.answers}


def covariates_by_slot(bank: Bank, vocabulary: Vocabulary) -> Floats:
    """The `covariates` of a model's exercises, and zeros for the unseen one."""
    exercises = [bank[bank.codes[name]] for name in vocabulary.exercises]
    return covariates([*exercises, Exercise("")])


def unexplained(stated: Floats, slopes: Floats) -> Floats:
    """For each row of covariates, the share of the variance of ease that its facility leaves."""
    departure = stated.sum(axis=1)
    slope = np.divide(stated @ slopes, departure, np.zeros(len(stated)), where=departure != 0)
    return 1 - _EXPLAINED * slope.clip(0, 1) ** 2
