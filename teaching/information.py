"""How much each exercise would tell about a group's mastery, given those already chosen."""

from collections.abc import Sequence

import numpy as np

from ..models.mastery.estimate import FEWEST_ANSWERS
from ..models.mastery.skill_model import SkillModel
from ..models.vocabulary import tags_of
from ..records import Log
from ..utils.arrays import Floats, Ints

_SCENARIOS = 1000  # over all the students
_FIRST_LEVEL = 0.5  # the worth of an answer that gives a level, as a share of the variance then


class ExpectedInformation:
    """The expected fall in the variance of mastery, summed over a student's concepts.

    The answers to the exercises already chosen are not known, so they are drawn: each student has
    several scenarios, and the fall is the mean over those.

    Args:
        model: How answers follow from skills.
        histories: A log for each student. They share one bank.
        skills: For each student, P(skill) on every concept.
    """

    def __init__(self, model: SkillModel, histories: Sequence[Log], skills: Floats) -> None:
        self._model, bank = model, histories[0].bank
        self._random = np.random.default_rng(0)
        self._owner, self._concept = tags_of(bank, np.arange(len(bank)))  # by entry
        self._starts = bank.q_matrix[0]
        self._curves = self._model.curves_of_bank(bank)
        self._typical = self._model.concept_curves_of(bank)
        copies = max(_SCENARIOS // len(histories), 1)
        self._student = np.repeat(np.arange(len(histories)), copies)  # by scenario
        self._chances = np.array(
            [self._chances_by_skill(*each) for each in zip(histories, skills, strict=True)]
        )
        self._skills = skills[self._student]
        counts = [
            np.bincount(tags_of(bank, each.exercise)[1], minlength=len(bank.concepts))
            for each in histories
        ]
        self._answers = np.array(counts)[self._student]
        self._gains = np.zeros(len(self._owner))
        self._update(np.arange(len(bank.concepts)))

    def by_exercise(self) -> Floats:
        return np.bincount(self._owner, self._gains).astype(float)

    def main_concept(self, exercise: int) -> int:
        """The concept about which an exercise would tell most."""
        entries = self._entries(exercise)
        return int(self._concept[entries][self._gains[entries].argmax()])

    def choose(self, exercise: int) -> None:
        """From now on, take it that everyone will have answered this exercise."""
        entries = self._entries(exercise)
        concepts, chances = self._concept[entries], self._chances[:, entries][self._student]
        skills = self._skills[:, concepts]
        expected = (skills * chances).sum(axis=2).mean(axis=1)
        right = self._random.random(len(expected)) < expected
        skills *= np.where(right[:, None, None], chances, 1 - chances)
        self._skills[:, concepts] = skills / skills.sum(axis=2, keepdims=True)
        self._answers[:, concepts] += 1
        self._update(concepts)

    def _entries(self, exercise: int) -> slice:
        return slice(*self._starts[exercise : exercise + 2])

    def _chances_by_skill(self, history: Log, skills: Floats) -> Floats:
        """For each entry, the chance of a right answer at each skill on its concept."""
        own, owner = self._curves.shape, self._owner
        floor, rise = self._curves.floor[owner, None], self._curves.rise[owner, None]
        share = (own * skills[self._concept]).sum(axis=1).clip(1e-9)
        other_product = (np.multiply.reduceat(share, self._starts[:-1])[owner] / share)[:, None]
        other_sum = (np.bincount(owner, share)[owner] - share)[:, None]
        mean = (own + other_sum) / np.diff(self._starts)[owner, None]
        chances = floor + rise * self._model.mixed(own * other_product, mean)
        recall = self._model.parameters.recall * np.isin(owner, history.exercise)[:, None]
        return (recall + (1 - recall) * chances).astype(np.float32)

    def _update(self, concepts: Ints) -> None:
        for concept in concepts.tolist():
            entries = np.flatnonzero(self._concept == concept)
            skills, chances = self._skills[:, concept], self._chances[:, entries][self._student]
            deviation = self._typical[concept] - (skills @ self._typical[concept])[:, None]
            right = np.einsum("sk,sek->se", skills, chances)
            covariance = np.einsum("sk,sek->se", skills * deviation, chances)
            fall = covariance**2 / (right * (1 - right))
            variance = (skills * deviation**2).sum(axis=1)
            gives_level = self._answers[:, concept] == FEWEST_ANSWERS - 1
            bonus = _FIRST_LEVEL * (variance * gives_level).mean()
            self._gains[entries] = fall.mean(axis=0) + bonus
