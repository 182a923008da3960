"""The expected gain of each exercise: the value of its concepts, and how well it fits."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..models.mastery.estimate import GOOD
from ..models.misconceptions import invites
from ..models.vocabulary import tags_of
from ..records import InputError, Log
from ..utils.arrays import Floats, Ints, Mask
from .curriculum import Curriculum
from .practice_state import PracticeState

MAX_FORGOTTEN = 0.3  # the share of mastery that time can take
STABLE_DAYS = 14.0  # the time scale of forgetting before any right answer
UNCERTAINTY = 0.4  # added to the need for a concept with no answer; it shrinks with each one
READINESS_EXPONENT = 4  # how steeply a weak prerequisite holds a concept back
MIN_READINESS = 0.01
DEPENDENT_WEIGHT = 0.25  # the weight of the need for the concepts that build on a concept
HORIZON = 10  # a concept that is this many ahead of the student has half its value
BEST_PROBABILITY = 0.55  # of a right answer, at which an exercise is most suitable
FIRST_PROBABILITY = 0.95  # likewise for a new student; the difference halves with each answer
MISCONCEPTION_WEIGHT = 1.5  # of an exercise that invites one of the student's misconceptions
SUITABILITY_WIDTH = 0.4  # the standard deviation of the Gaussian around it
REVISIT_WEIGHT = 0.5  # of an exercise already answered, against a new one
MIN_MARKS_MISSING = 0.02  # so that an exercise with full marks keeps a little gain
SPACING = 0.7  # a repeat is held back by this share, to the power of the answers since it, plus 1

# With a target success rate.
TARGET_WIDTH = 0.12  # in place of `SUITABILITY_WIDTH`
CORRECTION = 0.1  # is added to the aim for each right answer that the student is short of
CORRECTION_DECAY = 0.9  # the weight of an answer in that count, against the next one's


@dataclass(frozen=True, eq=False)
class GainTerms:
    """The terms of one student's gains. docs/recommend.md has their formulas."""

    # By concept.
    mastery: Floats
    mastery_lost: Floats  # the part of it that has been forgotten
    uncertainty: Floats
    readiness: Floats  # from 0 to 1: how far it prepares the student for what builds on it
    ahead: Floats  # by how many concepts it lies ahead of the student in the course
    value: Floats
    # By link.
    dependent_need: Floats  # the share that the later concept adds to its prerequisite's value
    # By exercise.
    probability: Floats
    fit: Floats  # its suitability times its novelty


class GainModel:
    """Computes gains. It holds the curriculum and the Q-matrix, which all students share."""

    def __init__(self, log: Log) -> None:
        bank, codes = log.bank, np.arange(len(log.bank))
        self.curriculum = Curriculum(log)
        owner, tags = tags_of(bank, codes)
        self.q_matrix = sparse.csr_array((np.ones(len(tags)), (owner, tags)))
        self._sizes = np.bincount(owner)

    def concepts_of(self, exercise: int) -> Ints:
        return self.q_matrix.indices[slice(*self.q_matrix.indptr[exercise : exercise + 2])]

    def terms(self, state: PracticeState, wanted: Mask, aim: float | None = None) -> GainTerms:
        """The terms for one student.

        Args:
            state: The student's record.
            wanted: Marks the concepts that count.
            aim: The chance of a right answer to keep close to, from `aim_for`.
        """
        curriculum, size = self.curriculum, len(wanted)
        mastery, forgotten = state.mastery, _forgotten(state)
        uncertainty = uncertainty_in(state)
        mastery_lost = mastery * forgotten
        need = (1 - mastery + mastery_lost + uncertainty) ** 2 * wanted
        cautious_mastery = np.clip((mastery - uncertainty / 2) / GOOD, 0, 1)
        readiness = np.maximum(cautious_mastery**READINESS_EXPONENT, MIN_READINESS)
        ready = np.ones(size)
        np.minimum.at(ready, curriculum.after, readiness[curriculum.before])
        ahead = curriculum.ahead(state.answers > 0, wanted)
        ready /= 1 + ahead / HORIZON
        dependent_need = DEPENDENT_WEIGHT * need[curriculum.after]
        value = need * ready * (1 + np.bincount(curriculum.before, dependent_need, size))
        probability = state.chance
        newness = 0.5 ** len(state.history)
        if aim is None:
            best = BEST_PROBABILITY + newness * (FIRST_PROBABILITY - BEST_PROBABILITY)
            width = SUITABILITY_WIDTH
        else:
            best, width = aim, TARGET_WIDTH
        suitability = np.exp(-(((probability - best) / width) ** 2) / 2)
        suitability /= self._sizes ** (newness / 2)  # a new student starts on one concept
        fit = suitability * _novelty(state, self._mean(forgotten))
        if held := [each.name for each in state.misconceptions]:
            invited = [any(invites(each, name) for name in held) for each in state.history.bank]
            fit *= np.where(invited, MISCONCEPTION_WEIGHT, 1)
        return GainTerms(
            mastery,
            mastery_lost,
            uncertainty,
            readiness,
            ahead,
            value,
            dependent_need,
            probability,
            fit,
        )

    def gain(self, terms: GainTerms) -> Floats:
        return self._mean(terms.value) * np.sqrt(self._sizes) * terms.fit

    def _mean(self, by_concept: Floats) -> Floats:
        return self.q_matrix @ by_concept / self._sizes


def aim_for(success: float | None, state: PracticeState) -> float | None:
    """The chance of a right answer that brings a student's success rate to the target `success`.

    It lies above the target while their recent answers fall short of it, and below while they
    exceed it. That also makes up for chances that are too high or too low.

    Raises:
        InputError: `success` is not between 0 and 1.
    """
    if success is None:
        return None
    if not 0 < success < 1:
        raise InputError(f"A success rate lies between 0 and 1, as 0.75 does, not {success:g}.")
    occasion = state.occasion
    sizes = np.bincount(occasion)
    later = len(occasion) - np.cumsum(sizes)
    # The answers of a sitting share their weights, so that their order changes nothing.
    weights = CORRECTION_DECAY**later * (1 - CORRECTION_DECAY**sizes) / (1 - CORRECTION_DECAY)
    shortfall = (weights / sizes)[occasion] @ (success - state.history.correct)
    return float(np.clip(success + CORRECTION * shortfall, 0, 1))


def uncertainty_in(state: PracticeState) -> Floats:
    return UNCERTAINTY / (1 + state.answers)


def _forgotten(state: PracticeState) -> Floats:
    """The share of each concept forgotten: a power law of time, slower after right answers."""
    age = np.nan_to_num(state.idle_days) / (STABLE_DAYS * (1 + state.total_credit))
    return MAX_FORGOTTEN * (1 - (1 + age) ** -0.5)


def _novelty(state: PracticeState, forgotten: Floats) -> Floats:
    """1 for a new exercise. A repeat's grows with the marks lost or forgotten, and with spacing."""
    missing = 1 - np.append(state.credit, 0)[state.latest] * (1 - forgotten)
    spacing = 1 - SPACING ** (state.since + 1)
    revisit = REVISIT_WEIGHT * np.maximum(missing, MIN_MARKS_MISSING) * spacing
    return np.where(state.latest < 0, 1, revisit)
