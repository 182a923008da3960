"""How easy each exercise is, allowing for who answered it: a hierarchical Rasch model."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse
from scipy.special import expit

from ...records import Bank, Log
from ...records.arrays import Floats, Ints
from ..base import Weights
from ..vocabulary import Vocabulary, tags_of

BASE = 1.0  # log-odds of a right answer, before any cohort
BASE_VARIANCE, CONCEPT_VARIANCE, EXERCISE_VARIANCE, STUDENT_VARIANCE = 1.0, 0.6, 1.0, 0.6
_PRIOR_STUDENTS = 10
_ROUNDS = 6
_LONGEST_STEP = 1.5


@dataclass(frozen=True, eq=False)
class Difficulty:
    """Ease in log-odds: `base`, plus the mean effect of an exercise's concepts, plus its own."""

    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    base: float = BASE
    concept: Floats = field(default_factory=lambda: np.zeros(1))
    exercise: Floats = field(default_factory=lambda: np.zeros(1))
    doubt: Floats = field(default_factory=lambda: np.full(1, EXERCISE_VARIANCE))  # of `exercise`
    # Of a new student's ability. With few others, it includes the doubt about `base`.
    ability_variance: float = STUDENT_VARIANCE + BASE_VARIANCE

    @classmethod
    def of(cls, cohort: Log) -> "Difficulty":
        """Alternate Newton steps on the exercises and on the students' abilities."""
        if not len(cohort):
            return cls()
        vocabulary = Vocabulary.of(cohort)
        slot, student = vocabulary.slots(cohort.bank, cohort.exercise), cohort.student
        shares = vocabulary.shares(cohort.bank)
        ease, doubt = np.full(vocabulary.size, BASE), np.zeros(vocabulary.size)
        base, concept, own = BASE, np.zeros(len(vocabulary.concepts) + 1), np.zeros(len(ease))
        ability, spread = np.zeros(len(cohort.students)), STUDENT_VARIANCE
        for _ in range(_ROUNDS):
            slope, information = _derivatives(cohort, ease[slot] + ability[student], slot, ease)
            doubt, evidence = 1 / (information + 1 / EXERCISE_VARIANCE), information * ease + slope
            kept = doubt / EXERCISE_VARIANCE
            base, concept = _pooled(shares, evidence * kept, information * kept, concept)
            typical = base + shares @ concept
            ease += _capped((evidence + typical / EXERCISE_VARIANCE) * doubt - ease)
            own = ease - typical
            derivatives = _derivatives(cohort, ease[slot] + ability[student], student, ability)
            ability, spread, shift = _abilities(ability, spread, *derivatives)
            ease += shift
        own[-1] = 0
        variance = spread + BASE_VARIANCE / (1 + len(ability))
        return cls(vocabulary, float(base), concept, own, doubt, variance)

    def typical(self, bank: Bank, exercises: Ints) -> Floats:
        """The ease that these exercises would have if only their concepts were known."""
        owner, tags = tags_of(bank, exercises)
        effects = self.concept[self.vocabulary.lookup(bank).concept_slot[tags]]
        return self.base + np.bincount(owner, effects) / np.bincount(owner)

    def typical_of(self, concepts: list[str]) -> float:
        """`typical` for one exercise, which need not be in any bank."""
        effects = [self.concept.item(self.vocabulary.concept_slot(name)) for name in concepts]
        return self.base + sum(effects) / len(effects)

    def ease(self, bank: Bank, exercises: Ints) -> Floats:
        return self.typical(bank, exercises) + self.exercise[self.vocabulary.slots(bank, exercises)]

    def weights(self) -> Weights:
        return vars(self) | {"vocabulary": self.vocabulary.weights()}

    @classmethod
    def restored(cls, weights: Weights) -> "Difficulty":
        fields: Weights = weights | {"vocabulary": Vocabulary(**weights["vocabulary"])}
        return cls(**fields)


def _derivatives(log: Log, log_odds: Floats, group: Ints, effect: Floats) -> tuple[Floats, Floats]:
    """The likelihood's slope and information in the effect of each group of rows."""
    p = expit(log_odds)
    slope = np.bincount(group, log.correct - p, len(effect))
    return slope.astype(float), np.bincount(group, p * (1 - p), len(effect)).astype(float)


def _abilities(
    ability: Floats, spread: float, slope: Floats, information: Floats
) -> tuple[Floats, float, float]:
    """Better abilities, their variance, and the common part that was taken out of them."""
    doubt = 1 / (information + 1 / spread)
    ability = ability + _capped((slope - ability / spread) * doubt)
    # Easy exercises and able students look alike, so trade one for the other directly.
    shift = float(ability.sum()) / (len(ability) + spread / BASE_VARIANCE)
    squares = float(((ability - shift) ** 2 + doubt).sum()) + _PRIOR_STUDENTS * STUDENT_VARIANCE
    return ability - shift, squares / (len(ability) + _PRIOR_STUDENTS), shift


def _capped(step: Floats) -> Floats:
    return step.clip(-_LONGEST_STEP, _LONGEST_STEP)


def _pooled(
    shares: sparse.csr_array, evidence: Floats, weight: Floats, concept: Floats
) -> tuple[float, Floats]:
    """The base and concept effects that best explain the exercises' eases, `evidence / weight`."""
    base, members = BASE, shares.T
    curvature = members @ weight + 1 / CONCEPT_VARIANCE
    for _ in range(_ROUNDS):
        left = evidence - weight * (shares @ concept)
        base = (left.sum() + BASE / BASE_VARIANCE) / (weight.sum() + 1 / BASE_VARIANCE)
        slope = members @ (left - weight * base) - concept / CONCEPT_VARIANCE
        concept = concept + slope / curvature
    return base, concept
