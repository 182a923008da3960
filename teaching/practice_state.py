"""One student's record on every concept and exercise, as the recommender needs it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..models import KnowledgeFilter
from ..models.mastery.ratings import Rating
from ..models.misconceptions import RecurringError, errors_in
from ..models.sittings import occasions
from ..models.vocabulary import tags_of
from ..records import Log
from ..utils.arrays import Floats, Ints, Mask
from .classwork import last_positions
from .ratings import rated_skills

_DAY = 86_400


@dataclass(frozen=True, eq=False)
class PracticeState:
    """One student's record. It doesn't depend on the order of the exercises within a sitting."""

    history: Log
    credit: Floats  # by answer: its score, or else its outcome
    occasion: Ints  # by answer: its number, which the answers of one sitting share
    misconceptions: list[RecurringError]
    ratings: Sequence[Rating]
    # By pair of an answer and one of its concepts.
    row: Ints
    concept: Ints
    # By concept.
    mastery: Floats
    answers: Ints
    total_credit: Floats
    idle_days: Floats  # NaN with no answer, or no real time
    # By exercise.
    chance: Floats  # of a right answer, by the mastery filter
    latest: Ints  # the row of the latest attempt, or -1
    since: Floats  # answers after it; infinite if there is none, or if it was in a sitting

    @property
    def full_marks(self) -> Mask:
        """By exercise: whether the latest attempt lost none."""
        return np.append(self.credit, 0)[self.latest] == 1

    @classmethod
    def of(
        cls, history: Log, filter: KnowledgeFilter, now: float, ratings: Sequence[Rating]
    ) -> "PracticeState":
        """From a log of one student. `now` is in epoch seconds, or NaN."""
        size, occasion = len(history.bank.concepts), occasions(history, filter.model.test)
        score = history.credit
        row, concept = tags_of(history.bank, history.exercise)
        skills, mastery = rated_skills(filter, history, now, ratings)
        last_time = np.append(history.time[row], np.nan)[last_positions(concept, size)]
        latest = last_positions(history.exercise, len(history.bank))
        alone = np.bincount(occasion)[occasion] == 1
        since = np.where(alone, np.arange(len(history))[::-1], np.inf)
        return cls(
            history,
            score,
            occasion,
            errors_in(history),
            ratings,
            row,
            concept,
            mastery=mastery,
            answers=np.bincount(concept, minlength=size),
            total_credit=np.bincount(concept, score[row], size).astype(float),
            idle_days=np.maximum(now - last_time, 0) / _DAY,
            chance=filter.model.chances(history.bank, skills),
            latest=latest,
            since=np.append(since, np.inf)[latest],
        )
