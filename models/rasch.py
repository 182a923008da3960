"""How easy each exercise is, allowing for who answered it: a hierarchical Rasch model."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

from ..records import Bank, Exercise, Log
from ..utils.arrays import Floats, Ints
from .facility import PRIOR_SLOPES, USUAL_LOG_ODDS, FacilityPrior, covariates_by_slot, unexplained
from .vocabulary import Vocabulary, tags_of

BASE = USUAL_LOG_ODDS  # the prior mean of the log-odds of a right answer
# Prior variances, in squared log-odds.
BASE_VARIANCE, CONCEPT_VARIANCE, EXERCISE_VARIANCE, STUDENT_VARIANCE = 1.0, 0.6, 1.0, 0.6
_SLOPE_VARIANCE = 0.25  # of each slope on facility
_PRIOR_STUDENTS = 10  # the weight of STUDENT_VARIANCE against the cohort's own variance
# For each part of the model, the number of students with whom it moves half way from its prior.
HALF_TRUSTED = {
    "base": 8,
    "ability_variance": 5,
    "exercise_variance": 5,
    "concept": 5,
    "exercise": 3,
}
_HALF_FOR_SLOPES = 12
_WHOLE_STUDENT = 5  # wrong answers, and as many right ones
_ROUNDS = 6
_MAX_STEP = 1.5  # in log-odds


@dataclass(frozen=True, eq=False)
class RaschModel:
    """The ease of exercises, which is their difficulty negated, in log-odds.

    An exercise's ease is `base`, plus the mean effect of its concepts, plus that of its facility,
    plus its own effect. The defaults are the prior, for use with no cohort.

    Attributes:
        vocabulary: The slots of the tables below.
        base: The log-odds of a right answer in general.
        concept: Each concept's effect.
        exercise: Each exercise's own effect.
        exercise_variance: The posterior variance of that effect.
        ability_variance: The variance of a new student's ability, plus the uncertainty of `base`.
        facility: The effects of the exercises' stated facilities.

    Example:
        >>> from whykt.records.demo import demo_class
        >>> log = demo_class()
        >>> RaschModel.fit(log).ease(log.bank, np.arange(3)).shape
        (3,)
    """

    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    base: float = BASE
    concept: Floats = field(default_factory=lambda: np.zeros(1))
    exercise: Floats = field(default_factory=lambda: np.zeros(1))
    exercise_variance: Floats = field(default_factory=lambda: np.full(1, EXERCISE_VARIANCE))
    ability_variance: float = STUDENT_VARIANCE + BASE_VARIANCE
    facility: FacilityPrior = field(default_factory=FacilityPrior)

    @classmethod
    def fit(cls, cohort: Log) -> "RaschModel":
        """Fit on `cohort` by Newton steps, on the exercises and on the abilities in turn."""
        if not len(cohort):
            return cls()
        vocabulary = Vocabulary.of(cohort)
        slot, student = vocabulary.slots(cohort.bank, cohort.exercise), cohort.student
        q_matrix, size = vocabulary.q_matrix(cohort.bank), vocabulary.size
        base, concept_effect = BASE, np.zeros(len(vocabulary.concepts) + 1)
        ease, own_effect, variance = np.full(size, BASE), np.zeros(size), np.zeros(size)
        ability, ability_variance = np.zeros(len(cohort.students)), STUDENT_VARIANCE
        stated, slopes = covariates_by_slot(cohort.bank, vocabulary), PRIOR_SLOPES
        students = effective_students(cohort)
        slope_variance = _SLOPE_VARIANCE * credibility(students, _HALF_FOR_SLOPES) ** 2
        for _ in range(_ROUNDS):
            gradient, information = _derivatives(cohort, ease[slot] + ability[student], slot, size)
            left = unexplained(stated, slopes)
            prior_variance = EXERCISE_VARIANCE * left
            variance = 1 / (information + 1 / prior_variance)
            # What the answers alone say of each ease, multiplied by its precision.
            weighted_ease = information * ease + gradient
            shrinkage = variance / prior_variance
            base, slopes, concept_effect = _shared_effects(
                (stated, slope_variance),
                (q_matrix, CONCEPT_VARIANCE * left.mean() ** 2),
                weighted_ease * shrinkage,
                information * shrinkage,
                concept_effect,
            )
            prior_ease = base + stated @ slopes + q_matrix @ concept_effect
            ease += _clipped((weighted_ease + prior_ease / prior_variance) * variance - ease)
            own_effect = ease - prior_ease

            log_odds = ease[slot] + ability[student]
            gradient, information = _derivatives(cohort, log_odds, student, len(ability))
            ability, ability_variance, shift = _ability_step(
                ability, ability_variance, gradient, information
            )
            ease += shift
        own_effect[vocabulary.unseen_slot] = 0
        ability_variance += BASE_VARIANCE / (1 + len(ability))
        fitted = cls(
            vocabulary, float(base), concept_effect, own_effect, variance, ability_variance
        )
        facility = FacilityPrior.of(cohort, vocabulary, slopes)
        return replace(fitted._towards_prior(students), facility=facility)

    def _towards_prior(self, students: float) -> "RaschModel":
        """A course's first few students may be its staff, or otherwise unlike those to come."""
        prior = RaschModel()

        def shrunk(name: str) -> Any:
            start = np.ravel(getattr(prior, name)).item()
            return start + credibility(students, HALF_TRUSTED[name]) * (getattr(self, name) - start)

        return replace(self, **{name: shrunk(name) for name in HALF_TRUSTED})

    def ease(self, bank: Bank, exercises: Ints) -> Floats:
        """The ease of `exercises`, which are codes in `bank`."""
        if len(exercises) > len(bank):
            return self.ease(bank, np.arange(len(bank)))[exercises]
        own_effect = self.exercise[self.vocabulary.slots(bank, exercises)]
        return self.prior_ease(bank, exercises) + own_effect

    def prior_ease(self, bank: Bank, exercises: Ints) -> Floats:
        """The ease that `exercises` would have if nobody had answered them."""
        return self.concept_ease(bank, exercises) + self.facility.in_bank(bank)[exercises]

    def concept_ease(self, bank: Bank, exercises: Ints) -> Floats:
        """The ease that `exercises` would have if only their concepts were known."""
        exercise, concept = tags_of(bank, exercises)
        effects = self.concept[self.vocabulary.lookup(bank).concept_slot[concept]]
        return self.base + np.bincount(exercise, effects) / np.bincount(exercise)

    def ease_of(self, exercise: Exercise, concepts: list[str]) -> float:
        """`ease` for one exercise, with its concepts' names. It need be in no bank."""
        own_effect = self.exercise.item(self.vocabulary.slot(exercise.id))
        return self.prior_ease_of(exercise, concepts) + own_effect

    def prior_ease_of(self, exercise: Exercise, concepts: list[str]) -> float:
        """`prior_ease` for one exercise, likewise."""
        effects = [self.concept.item(self.vocabulary.concept_slot(name)) for name in concepts]
        return self.base + sum(effects) / len(effects) + self.facility.effect(exercise)

    def weights(self) -> dict[str, Any]:
        """The model, under the keys of the model file."""
        return {
            "vocabulary": self.vocabulary.weights(),
            "base": self.base,
            "concept": self.concept,
            "exercise": self.exercise,
            "doubt": self.exercise_variance,
            "ability_variance": self.ability_variance,
            "facility": self.facility.weights(),
        }

    @classmethod
    def from_weights(cls, weights: dict[str, Any]) -> "RaschModel":
        """The inverse of `weights()`."""
        vocabulary = Vocabulary(**weights["vocabulary"])
        return cls(
            vocabulary=vocabulary,
            base=weights["base"],
            concept=weights["concept"],
            exercise=weights["exercise"],
            exercise_variance=weights["doubt"],
            ability_variance=weights["ability_variance"],
            facility=FacilityPrior(vocabulary, **weights["facility"]),
        )


def effective_students(cohort: Log) -> float:
    """Their number, where one whose answers are nearly all right, or all wrong, counts for less."""
    right = np.bincount(cohort.student, cohort.correct, len(cohort.students))
    rarer = np.minimum(right, cohort.lengths - right)
    enough = np.minimum(cohort.lengths / 4, _WHOLE_STUDENT)
    return float(np.minimum((rarer + 1) / (enough + 1), 1).sum())


def credibility(students: float, half: float = 5) -> float:
    """The weight of what this many students show: next to 0 for one, and 1/2 for `half`."""
    return float(students**2 / (students**2 + half**2))


def _derivatives(log: Log, log_odds: Floats, group: Ints, groups: int) -> tuple[Floats, Floats]:
    """The log-likelihood's gradient and Fisher information, for an effect on each group of rows."""
    p = expit(log_odds)
    gradient = np.bincount(group, log.correct - p, groups)
    information = np.bincount(group, p * (1 - p), groups)
    return gradient.astype(float), information.astype(float)


def _ability_step(
    ability: Floats, population_variance: float, gradient: Floats, information: Floats
) -> tuple[Floats, float, float]:
    """One Newton step on the abilities, and one EM step on their variance in the population.

    Returns:
        The abilities, their variance, and a common shift that was moved out of them for the caller
        to add to the eases. The likelihood can't tell able students from easy exercises, so
        alternating steps would find that shift only slowly.
    """
    variance = 1 / (information + 1 / population_variance)
    ability = ability + _clipped((gradient - ability / population_variance) * variance)
    shift = float(ability.sum()) / (len(ability) + population_variance / BASE_VARIANCE)
    squares = float(((ability - shift) ** 2 + variance).sum()) + _PRIOR_STUDENTS * STUDENT_VARIANCE
    return ability - shift, squares / (len(ability) + _PRIOR_STUDENTS), shift


def _shared_effects(
    by_facility: tuple[Floats, float],
    by_tags: tuple[sparse.csr_array, float],
    weighted_ease: Floats,
    precision: Floats,
    effect: Floats,
) -> tuple[float, Floats, Floats]:
    """The base, the slopes on facility and the concepts' effects, by ridge regression.

    The first two are each a design matrix, and the prior variance of its coefficients. Each
    exercise's target is `weighted_ease / precision`. The iteration starts from `effect`.
    """
    (stated, slope_variance), (q_matrix, concept_variance) = by_facility, by_tags
    design, by_concept = np.column_stack([np.ones(len(stated)), stated]), q_matrix.T
    fixed = prior = np.array([BASE, *PRIOR_SLOPES])
    prior_precision = 1 / np.array([BASE_VARIANCE, slope_variance, slope_variance])
    covariance = np.linalg.inv(design.T * precision @ design + np.diag(prior_precision))
    curvature = by_concept @ precision + 1 / concept_variance
    for _ in range(_ROUNDS):
        residual = weighted_ease - precision * (q_matrix @ effect)
        fixed = covariance @ (residual @ design + prior * prior_precision)
        gradient = by_concept @ (residual - precision * (design @ fixed))
        effect = effect + (gradient - effect / concept_variance) / curvature
    return fixed[0], fixed[1:], effect


def _clipped(step: Floats) -> Floats:
    return step.clip(-_MAX_STEP, _MAX_STEP)
