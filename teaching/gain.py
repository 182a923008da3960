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
from .practice_state import Standing

FILTER_WEIGHT = 1.5  # the filter's mastery counts as this many recent answers
MOST_FORGOTTEN, STABLE_DAYS = 0.3, 14.0
DOUBT = 0.4  # added to the need for a concept with no answer; it shrinks with each one
FIRMNESS, LEAST_READY = 4, 0.01  # how steeply, and how far, a weak prerequisite holds back
UNLOCKING = 0.25  # the weight of the need for what builds on a concept
HORIZON = 10  # a concept that is this many ahead of the student is worth half
SUITS, TOLERANCE = 0.55, 0.4  # the best chance of a right answer, and the bell's width around it
REVISIT, FULL_MARKS = 0.5, 0.02  # an old exercise against a new one; one with no marks lost
SPACING = 0.7  # an exercise just answered is held back by this share, which decays by it too


@dataclass(frozen=True, eq=False)
class Terms:
    """The parts of one student's gains."""

    # By concept.
    grasp: Floats
    lost: Floats  # the part of it that time has taken
    doubt: Floats
    footing: Floats  # how ready it leaves the student for what builds on it, up to 1
    ahead: Floats
    worth: Floats
    # By link.
    unlocked: Floats  # what it adds to its prerequisite's worth, as a share
    # By exercise.
    chance: Floats
    fit: Floats  # its suitability times its novelty


class Gains:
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

    def terms(self, standing: Standing, wanted: Mask) -> Terms:
        """`wanted` marks the concepts that count."""
        order, size = self.curriculum, len(wanted)
        grasp, forgotten, doubt = _grasp(standing), _forgotten(standing), doubt_in(standing)
        lost = grasp * forgotten
        need = (1 - grasp + lost + doubt) ** 2 * wanted
        footing = np.maximum(np.clip((grasp - doubt / 2) / GOOD, 0, 1) ** FIRMNESS, LEAST_READY)
        ready = np.ones(size)
        np.minimum.at(ready, order.after, footing[order.before])
        ahead = order.ahead(standing.answers > 0, wanted)
        ready /= 1 + ahead / HORIZON
        unlocked = UNLOCKING * need[order.after]
        worth = need * ready * (1 + np.bincount(order.before, unlocked, size))
        chance = self.chance(standing)
        suitability = np.exp(-(((chance - SUITS) / TOLERANCE) ** 2) / 2)
        fit = suitability * _novelty(standing, self._mean(forgotten))
        return Terms(grasp, lost, doubt, footing, ahead, worth, unlocked, chance, fit)

    def chance(self, standing: Standing) -> Floats:
        """The mastery filter's chance of a right answer to each exercise."""
        return expit(self._mean(standing.log_odds) + self._own_ease)

    def gain(self, terms: Terms) -> Floats:
        return self._mean(terms.worth) * np.sqrt(self._sizes) * terms.fit

    def _mean(self, by_concept: Floats) -> Floats:
        return self.q_matrix @ by_concept / self._sizes


def doubt_in(standing: Standing) -> Floats:
    return DOUBT / (1 + standing.answers)


def _grasp(standing: Standing) -> Floats:
    """Mastery drawn towards the latest answers, since the filter is slow to see learning."""
    earned = FILTER_WEIGHT * expit(standing.log_odds) + standing.lately_earned
    return earned / (FILTER_WEIGHT + standing.lately_given)


def _forgotten(standing: Standing) -> Floats:
    """A power law, slower for each right answer."""
    age = np.nan_to_num(standing.idle_days) / (STABLE_DAYS * (1 + standing.earned))
    return MOST_FORGOTTEN * (1 - (1 + age) ** -0.5)


def _novelty(standing: Standing, forgotten: Floats) -> Floats:
    """1 for a new exercise. An old one goes by the marks lost or forgotten, and needs a rest."""
    missing = 1 - np.append(standing.credit, 0)[standing.latest] * (1 - forgotten)
    again = REVISIT * np.maximum(missing, FULL_MARKS) * (1 - SPACING ** (standing.since + 1))
    return np.where(standing.latest < 0, 1, again)
