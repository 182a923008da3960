"""The expected gain of each exercise: what its concepts are worth, and how well it fits."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from ..models.difficulty import Difficulty
from ..models.knowledge import GOOD
from ..models.vocabulary import tags_of
from ..records import Log
from ..records.arrays import Floats, Ints, Mask
from .curriculum import Curriculum
from .practice_state import PracticeState

FILTER_WEIGHT = 1.5  # the filter's mastery counts as this many recent answers
MAX_FORGOTTEN, STABLE_DAYS = 0.3, 14.0
UNCERTAINTY = 0.4  # added to the need for a concept with no answer; it shrinks with each one
READINESS_EXPONENT, MIN_READINESS = (
    4,
    0.01,
)  # how steeply, and how far, a weak prerequisite holds back
DEPENDENT_WEIGHT = 0.25  # the weight of the need for what builds on a concept
HORIZON = 10  # a concept that is this many ahead of the student is worth half
BEST_PROBABILITY, SUITABILITY_WIDTH = (
    0.55,
    0.4,
)  # the best chance of a right answer, and the bell's width around it
REVISIT_WEIGHT, MIN_MARKS_MISSING = (
    0.5,
    0.02,
)  # an old exercise against a new one; one with no marks lost
SPACING = 0.7  # an exercise just answered is held back by this share, which decays by it too


@dataclass(frozen=True, eq=False)
class GainTerms:
    """The parts of one student's gains."""

    # By concept.
    recent_mastery: Floats
    mastery_lost: Floats  # the part of it that time has taken
    uncertainty: Floats
    readiness: Floats  # how ready it leaves the student for what builds on it, up to 1
    ahead: Floats
    value: Floats
    # By link.
    dependent_need: Floats  # what it adds to its prerequisite's worth, as a share
    # By exercise.
    probability: Floats
    fit: Floats  # its suitability times its novelty


class GainModel:
    """Holds what is the same for every student of a log."""

    def __init__(self, log: Log, difficulty: Difficulty) -> None:
        bank, codes = log.bank, np.arange(len(log.bank))
        self.curriculum = Curriculum(log)
        owner, tags = tags_of(bank, codes)
        self.q_matrix = sparse.csr_array((np.ones(len(tags)), (owner, tags)))
        self._sizes = np.bincount(owner)
        self._own_ease = difficulty.ease(bank, codes) - difficulty.typical(bank, codes)

    def concepts_of(self, exercise: int) -> Ints:
        return self.q_matrix.indices[slice(*self.q_matrix.indptr[exercise : exercise + 2])]

    def terms(self, state: PracticeState, wanted: Mask) -> GainTerms:
        """`wanted` marks the concepts that count."""
        order, size = self.curriculum, len(wanted)
        recent_mastery, forgotten, uncertainty = (
            _recent_mastery(state),
            _forgotten(state),
            uncertainty_in(state),
        )
        mastery_lost = recent_mastery * forgotten
        need = (1 - recent_mastery + mastery_lost + uncertainty) ** 2 * wanted
        readiness = np.maximum(
            np.clip((recent_mastery - uncertainty / 2) / GOOD, 0, 1) ** READINESS_EXPONENT,
            MIN_READINESS,
        )
        ready = np.ones(size)
        np.minimum.at(ready, order.after, readiness[order.before])
        ahead = order.ahead(state.answers > 0, wanted)
        ready /= 1 + ahead / HORIZON
        dependent_need = DEPENDENT_WEIGHT * need[order.after]
        value = need * ready * (1 + np.bincount(order.before, dependent_need, size))
        probability = self.probability(state)
        suitability = np.exp(-(((probability - BEST_PROBABILITY) / SUITABILITY_WIDTH) ** 2) / 2)
        fit = suitability * _novelty(state, self._mean(forgotten))
        return GainTerms(
            recent_mastery,
            mastery_lost,
            uncertainty,
            readiness,
            ahead,
            value,
            dependent_need,
            probability,
            fit,
        )

    def probability(self, state: PracticeState) -> Floats:
        """The mastery filter's chance of a right answer to each exercise."""
        return expit(self._mean(state.log_odds) + self._own_ease)

    def gain(self, terms: GainTerms) -> Floats:
        return self._mean(terms.value) * np.sqrt(self._sizes) * terms.fit

    def _mean(self, by_concept: Floats) -> Floats:
        return self.q_matrix @ by_concept / self._sizes


def uncertainty_in(state: PracticeState) -> Floats:
    return UNCERTAINTY / (1 + state.answers)


def _recent_mastery(state: PracticeState) -> Floats:
    """Mastery drawn towards the latest answers, since the filter is slow to see learning."""
    total_credit = FILTER_WEIGHT * expit(state.log_odds) + state.recent_credit
    return total_credit / (FILTER_WEIGHT + state.recent_answers)


def _forgotten(state: PracticeState) -> Floats:
    """A power law, slower for each right answer."""
    age = np.nan_to_num(state.idle_days) / (STABLE_DAYS * (1 + state.total_credit))
    return MAX_FORGOTTEN * (1 - (1 + age) ** -0.5)


def _novelty(state: PracticeState, forgotten: Floats) -> Floats:
    """1 for a new exercise. An old one goes by the marks lost or forgotten, and needs a rest."""
    missing = 1 - np.append(state.credit, 0)[state.latest] * (1 - forgotten)
    again = (
        REVISIT_WEIGHT * np.maximum(missing, MIN_MARKS_MISSING) * (1 - SPACING ** (state.since + 1))
    )
    return np.where(state.latest < 0, 1, again)
