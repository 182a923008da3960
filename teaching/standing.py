"""Where one student stands on every concept and exercise of the bank."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from ..models.difficulty import Difficulty
from ..models.knowledge import Course
from ..records import Log
from ..records.arrays import Floats, Ints

DAY = 86_400


@dataclass(frozen=True, eq=False)
class Standing:
    """Days are NaN where there is no answer, or no real time."""

    history: Log
    credit: Floats  # by answer: its score, or else its outcome
    row: Ints  # by pair of an answer and one of its concepts
    concept: Ints  # by pair
    # By concept.
    log_odds: Floats  # of mastery
    answers: Ints
    earned: Floats  # the sum of their credit
    idle_days: Floats
    # By exercise.
    latest: Ints  # the row of the latest attempt, or -1

    @classmethod
    def of(cls, history: Log, difficulty: Difficulty, now: float) -> "Standing":
        """From a log of one student, at `now` in epoch seconds, or NaN."""
        course, size = Course(history, difficulty), len(history.bank.concepts)
        row, concept = course.timeline.concepts.row, course.timeline.concept
        entry = _latest(concept, size)
        mastery = course.reading(np.arange(size), np.array([len(history) - 1]), entry)["mastery"]
        credit = np.where(np.isnan(history.score), history.correct, history.score)
        return cls(
            history,
            credit,
            row,
            concept,
            log_odds=logit(mastery),
            answers=np.bincount(concept, minlength=size),
            earned=np.bincount(concept, credit[row], size).astype(float),
            idle_days=np.maximum(now - np.append(history.time[row], np.nan)[entry], 0) / DAY,
            latest=_latest(history.exercise, len(history.bank)),
        )

    def rows_on(self, concept: int) -> Ints:
        return self.row[self.concept == concept]


def _latest(codes: Ints, size: int) -> Ints:
    """Each code's last position, or -1."""
    latest = np.full(size, -1)
    np.maximum.at(latest, codes, np.arange(len(codes)))
    return latest
