"""One student's record on every concept and exercise, as the recommender needs it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from ..models.mastery.estimate import MasteryRun
from ..models.rasch import RaschModel
from ..models.vocabulary import tags_of
from ..records import Log
from ..utils.arrays import Floats, Ints, Mask
from .classwork import credit, last_positions, occasions, reordered

_DAY = 86_400
RECENCY_DECAY = 0.5  # an answer's weight, against one on the concept's next occasion


@dataclass(frozen=True, eq=False)
class PracticeState:
    """One student's record. It doesn't depend on the order of the exercises within a sitting."""

    history: Log
    credit: Floats  # by answer: its score, or else its outcome
    # By pair of an answer and one of its concepts.
    row: Ints
    concept: Ints
    # By concept.
    log_odds: Floats  # of mastery
    answers: Ints
    total_credit: Floats
    recent_answers: Floats  # the sum of the answers' recency weights
    recent_credit: Floats  # the sum of credit times those weights
    idle_days: Floats  # NaN with no answer, or no real time
    # By exercise.
    latest: Ints  # the row of the latest attempt, or -1
    since: Floats  # answers after it; infinite if there is none, or if it was in a sitting

    @property
    def full_marks(self) -> Mask:
        """By exercise: whether the latest attempt lost none."""
        return np.append(self.credit, 0)[self.latest] == 1

    @classmethod
    def of(cls, history: Log, difficulty: RaschModel, now: float) -> "PracticeState":
        """From a log of one student. `now` is in epoch seconds, or NaN."""
        size, occasion = len(history.bank.concepts), occasions(history)
        score = credit(history)
        row, concept = tags_of(history.bank, history.exercise)
        weight = RECENCY_DECAY ** _later_occasions(concept, occasion[row])
        last_time = np.append(history.time[row], np.nan)[last_positions(concept, size)]
        latest = last_positions(history.exercise, len(history.bank))
        alone = np.bincount(occasion)[occasion] == 1
        since = np.where(alone, np.arange(len(history))[::-1], np.inf)
        return cls(
            history,
            score,
            row,
            concept,
            log_odds=_log_odds(history, occasion, difficulty),
            answers=np.bincount(concept, minlength=size),
            total_credit=np.bincount(concept, score[row], size).astype(float),
            recent_answers=np.bincount(concept, weight, size).astype(float),
            recent_credit=np.bincount(concept, weight * score[row], size).astype(float),
            idle_days=np.maximum(now - last_time, 0) / _DAY,
            latest=latest,
            since=np.append(since, np.inf)[latest],
        )


def _log_odds(history: Log, occasion: Ints, difficulty: RaschModel) -> Floats:
    """Each concept's log-odds of mastery.

    The filter would read the order within a sitting as learning, so it runs over each sitting in
    ascending and in descending order of exercise id, and the two results are averaged.
    """
    orders = [history]
    if (np.diff(occasion) == 0).any():
        rank = np.argsort(np.argsort([history.bank[code].id for code in history.exercise]))
        rows = np.lexsort((rank, occasion)), np.lexsort((-rank, occasion))
        orders = [reordered(history, each) for each in rows]
    return np.mean([_filtered(order, difficulty) for order in orders], axis=0)


def _filtered(history: Log, difficulty: RaschModel) -> Floats:
    course, concepts = MasteryRun(history, difficulty), np.arange(len(history.bank.concepts))
    entry = last_positions(course.timeline.concept, len(concepts))
    return logit(course.estimate(concepts, np.array([len(history) - 1]), entry)["mastery"])


def _later_occasions(concept: Ints, occasion: Ints) -> Ints:
    """For each pair, on how many later occasions its concept came up."""
    span = occasion.max(initial=0) + 1
    distinct, place = np.unique(concept * span + occasion, return_inverse=True)
    return np.searchsorted(distinct, (concept + 1) * span) - 1 - place
