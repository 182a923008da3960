"""The expected gain of each exercise: what its concepts are worth, and how well it suits."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit

from ..models.difficulty import Difficulty
from ..models.knowledge import GOOD
from ..models.vocabulary import tags_of
from ..records import Log
from ..records.arrays import Floats, Ints
from .prerequisites import Prerequisites
from .standing import Standing

Mask = NDArray[np.bool_]

FILTER_WEIGHT = 2.0  # the filter's mastery counts as this many recent answers
MOST_LOST, STABLE_DAYS = 0.3, 14.0
UNLOCKING = 0.5
BLOCKED = 1.0
SUITS, TOLERANCE = 0.6, 0.3
REVISIT, FULL_MARKS, SPACING = 0.5, 0.1, 0.7
SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Terms:
    """The parts of one student's gains."""

    # By concept.
    grasp: Floats
    lost: Floats  # the part of it that time has taken
    ready: Floats  # 1 when every prerequisite is good
    worth: Floats
    # By link.
    unlocked: Floats  # what it adds to its prerequisite's worth, as a share
    # By exercise.
    chance: Floats
    suitability: Floats
    novelty: Floats


class Gains:
    """Holds what is the same for every student of a log."""

    def __init__(self, log: Log, difficulty: Difficulty) -> None:
        bank, codes = log.bank, np.arange(len(log.bank))
        self.prerequisites = Prerequisites(log)
        owner, tags = tags_of(bank, codes)
        self.q_matrix = sparse.csr_array((np.ones(len(tags)), (owner, tags)))
        self._sizes = np.bincount(owner)
        self._own_ease = difficulty.ease(bank, codes) - difficulty.typical(bank, codes)

    def concepts_of(self, exercise: int) -> Ints:
        return self.q_matrix.indices[slice(*self.q_matrix.indptr[exercise : exercise + 2])]

    def terms(self, standing: Standing, wanted: Mask) -> Terms:
        """`wanted` marks the concepts that count."""
        links, size = self.prerequisites, len(wanted)
        grasp = _grasp(standing)
        lost = grasp * _forgotten(standing)
        need = (1 - grasp + lost) * wanted
        ready = np.ones(size)
        np.minimum.at(ready, links.after, (grasp[links.before] / GOOD) ** BLOCKED)
        unlocked = UNLOCKING * need[links.after]
        worth = need * ready * (1 + np.bincount(links.before, unlocked, size))
        chance = self.chance(standing)
        suitability = np.exp(-(((chance - SUITS) / TOLERANCE) ** 2) / 2)
        return Terms(grasp, lost, ready, worth, unlocked, chance, suitability, _novelty(standing))

    def chance(self, standing: Standing) -> Floats:
        """The mastery filter's chance of a right answer to each exercise."""
        return expit(self.q_matrix @ standing.log_odds / self._sizes + self._own_ease)

    def gain(self, terms: Terms) -> Floats:
        return self.q_matrix @ terms.worth / self._sizes**SHARE * terms.suitability * terms.novelty


def _grasp(standing: Standing) -> Floats:
    """Mastery drawn towards the latest answers, since the filter is slow to see learning."""
    earned = FILTER_WEIGHT * expit(standing.log_odds) + standing.lately_earned
    return earned / (FILTER_WEIGHT + standing.lately_given)


def _forgotten(standing: Standing) -> Floats:
    """A power law, slower for each right answer."""
    age = np.nan_to_num(standing.idle_days) / (STABLE_DAYS * (1 + standing.earned))
    return MOST_LOST * (1 - (1 + age) ** -0.5)


def _novelty(standing: Standing) -> Floats:
    """1 for a new exercise. An old one goes by the marks that it lost, and needs a rest."""
    missed = 1 - np.append(standing.credit, 0)[standing.latest]
    again = REVISIT * (FULL_MARKS + (1 - FULL_MARKS) * missed)
    return np.where(standing.latest < 0, 1, again * (1 - SPACING ** (standing.since + 1)))
