"""The model of skills and answers that mastery is estimated under: its parameters and formulas.

A student has an ability, and on each concept a skill from 0 to 1. Both are held as distributions
over a few grid points. Skills are independent given the ability. An exercise's *curve* is the
chance of a right answer at each skill, if that were the only one that it needed.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import expit

from ...records import Bank
from ...utils.arrays import Floats, Ints
from ..facility import FacilityPrior
from ..vocabulary import Vocabulary, tags_of

SKILLS = np.linspace(0, 1, 4)
ABILITIES, _weights = np.polynomial.hermite_e.hermegauss(5)  # of a standard normal
ABILITY_PRIOR = _weights / _weights.sum()
ABILITY_DRIFT = 0.001  # the chance, for each answer, that the ability is drawn afresh

HIGHEST_FLOOR = -1.0  # of a typical exercise, so that even an easy concept can be failed
_MOST_LOG_ODDS = 7.0
_LEAST_RANGE = 0.3  # between the two ends of a curve, in log-odds
_FADING_DAYS = 30.0  # after which half of what can fade has faded


class SkillParameters(NamedTuple):
    """What holds for a whole course. The defaults are the priors, and serve with no cohort.

    Attributes:
        floor: The log-odds of a right answer to a typical exercise, with no skill.
        ceiling: Likewise with full skill.
        prevalence: How skilled students are when they meet a concept, in log-odds.
        loading: How much skills depend on the ability.
        spread: How common middling skills are. Near 0, a student has a skill or lacks it.
        conjunction: At 1 an exercise needs all of its concepts. At 0 they make up for each other.
        learning: The chance that a right answer brings full skill.
        drift: The chance that a skill is drawn afresh between two occasions of practising it.
        fading: The chance that a skill is lost after a long time without practice.
        recall: The chance that a repeated exercise is answered rightly from memory.
        prerequisite: How strongly a skill implies those that it builds on, from 0 to 1.
    """

    floor: float = -2.0
    ceiling: float = 2.3
    prevalence: float = 0.6
    loading: float = 1.6
    spread: float = 0.7
    conjunction: float = 0.7
    learning: float = 0.04
    drift: float = 0.04
    fading: float = 0.0
    recall: float = 0.5
    prerequisite: float = 0.6


class BankCurves(NamedTuple):
    """Each exercise's curve is its `floor`, plus its `rise` times a `shape` from 0 to 1."""

    floor: Floats
    rise: Floats
    shape: Floats  # by pair of an exercise and one of its concepts


@dataclass(frozen=True, eq=False)
class SkillModel:
    """The course's parameters, and how each concept and exercise departs from them.

    Attributes:
        parameters: Those of the course.
        vocabulary: The slots of the tables below.
        concept_ease: Raises both ends of the curves of a concept's exercises, in log-odds.
        concept_prevalence: Is added to `prevalence` for a concept.
        exercise_ends: For each exercise, what it adds to the floor and to the ceiling.
        test: The exercises of an unmarked test, which count as a sitting.
        facility: Raises both ends of the curve of an exercise that is said to be easy.
        concept_facility: The mean of that over a concept's exercises, for its typical one.
    """

    parameters: SkillParameters = SkillParameters()  # noqa: RUF009
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    concept_ease: Floats = field(default_factory=lambda: np.zeros(1))
    concept_prevalence: Floats = field(default_factory=lambda: np.zeros(1))
    exercise_ends: Floats = field(default_factory=lambda: np.zeros((1, 2)))
    test: frozenset[str] = frozenset()
    facility: FacilityPrior = field(default_factory=FacilityPrior)
    concept_facility: Floats = field(default_factory=lambda: np.zeros(1))

    @cached_property
    def skill_priors(self) -> Floats:
        """P(skill | ability) for each concept slot, by an ordered logit."""
        given = self.parameters
        location = given.prevalence + self.concept_prevalence
        location = location[:, None, None] + given.loading * ABILITIES[:, None]
        at_least = expit(location - given.spread * np.linspace(-1, 1, len(SKILLS) - 1))
        return -np.diff(at_least, prepend=1, append=0)

    def concept_curves(self, concept_slots: Ints) -> Floats:
        """The curve of a typical exercise of each concept."""
        ease = (self.concept_ease + self.concept_facility)[concept_slots]
        at_floor = np.minimum(ease, HIGHEST_FLOOR - self.parameters.floor)
        return self.curves(np.column_stack([at_floor, ease]))

    def concept_curves_of(self, bank: Bank) -> Floats:
        """`concept_curves` for every concept of the bank."""
        return self.concept_curves(self.vocabulary.lookup(bank).concept_slot)

    def masteries(self, bank: Bank, skills: Floats) -> Floats:
        """The mastery of each concept of the bank, given its P(skill)."""
        return (skills * self.concept_curves_of(bank)).sum(axis=1)

    def exercise_curves(self, bank: Bank, exercises: Ints) -> Floats:
        """The curve of each of `exercises`, which are codes in `bank`."""
        owner, concept = tags_of(bank, exercises)
        eases = self.concept_ease[self.vocabulary.lookup(bank).concept_slot[concept]]
        mean_ease = np.bincount(owner, eases) / np.bincount(owner)
        own = self.exercise_ends[self.vocabulary.slots(bank, exercises)]
        return self.curves((mean_ease + self.facility.in_bank(bank)[exercises])[:, None] + own)

    def curves(self, offsets: Floats) -> Floats:
        """Curves whose ends are these `offsets` from the course's. Their log-odds are linear."""
        floor, ceiling = (offsets + np.array([self.parameters.floor, self.parameters.ceiling])).T
        floor = floor.clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS - _LEAST_RANGE)
        ceiling = ceiling.clip(floor + _LEAST_RANGE, _MOST_LOG_ODDS)
        return expit(floor[:, None] + (ceiling - floor)[:, None] * SKILLS)

    def chances(self, bank: Bank, skills: Floats) -> Floats:
        """The chance of a right answer to each exercise, given P(skill) for each concept."""
        (starts, concepts), (floor, rise, shape) = bank.q_matrix, self.curves_of_bank(bank)
        return floor + rise * self.combined(np.einsum("ij,ij->i", shape, skills[concepts]), starts)

    def curves_of_bank(self, bank: Bank) -> BankCurves:
        """The curves of all the bank's exercises. They are cached until the bank is freed."""
        if bank not in self._by_bank:
            curves = self.exercise_curves(bank, np.arange(len(bank)))
            floor, rise = curves[:, 0], curves[:, -1] - curves[:, 0]
            shape = (curves - floor[:, None]) / rise[:, None]
            counts = np.diff(bank.q_matrix[0])
            self._by_bank[bank] = BankCurves(floor, rise, np.repeat(shape, counts, axis=0))
        return self._by_bank[bank]

    @cached_property
    def _by_bank(self) -> WeakKeyDictionary[Bank, BankCurves]:
        return WeakKeyDictionary()

    def combined(self, shares: Floats, starts: Ints) -> Floats:
        """For each run of `shares` from 0 to 1, a mix of their product and their mean."""
        product = np.multiply.reduceat(shares, starts[:-1])
        return self.mixed(product, np.add.reduceat(shares, starts[:-1]) / np.diff(starts))

    def mixed(self, product: Floats, mean: Floats) -> Floats:
        """The product as far as an exercise needs all of its concepts, and otherwise the mean."""
        return mean + self.parameters.conjunction * (product - mean)

    def weights(self) -> dict[str, Any]:
        """The model, under the keys of the model file."""
        return {
            "concept_ease": self.concept_ease,
            "concept_prevalence": self.concept_prevalence,
            "exercise_ends": self.exercise_ends,
            "parameters": self.parameters._asdict(),
            "vocabulary": self.vocabulary.weights(),
            "test": sorted(self.test),
            "facility": self.facility.weights(),
            "concept_facility": self.concept_facility,
        }

    @classmethod
    def from_weights(cls, weights: dict[str, Any]) -> "SkillModel":
        """The inverse of `weights()`."""
        vocabulary = Vocabulary(**weights["vocabulary"])
        return cls(
            SkillParameters(**weights["parameters"]),
            vocabulary,
            weights["concept_ease"],
            weights["concept_prevalence"],
            weights["exercise_ends"],
            frozenset(weights["test"]),
            FacilityPrior(vocabulary, **weights["facility"]),
            weights["concept_facility"],
        )


def faded_share(fading: float, days: Any) -> Any:
    """The chance that a skill has been lost after some `days` without practice."""
    return fading * days / (days + _FADING_DAYS)
