"""What a student should practise next, and why."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ..models import KnowledgeFilter, Predictor, knowledge_filter
from ..models.vocabulary import tags_of
from ..records import Exercise, Log
from .standing import Standing


@dataclass(frozen=True)
class Recommendation:
    """`probability` is the mastery filter's chance of a right answer."""

    exercise: Exercise
    gain: float
    probability: float
    reason: str


class Recommender:
    """Ranks the exercises of `log` for any of its students."""

    def __init__(self, log: Log, model: Predictor | None = None) -> None:
        self.log = log
        tracker = (model and knowledge_filter(model)) or KnowledgeFilter().fit(log)
        self.difficulty = difficulty = tracker.difficulty
        codes = np.arange(len(log.bank))
        self._owner, self._tags = tags_of(log.bank, codes)
        self._offset = difficulty.ease(log.bank, codes) - difficulty.typical(log.bank, codes)

    def recommend(self, student: str, count: int = 3) -> list[Recommendation]:
        """New exercises by expected gain, and then those to revisit."""
        own = self.log.of_students([self.log.student_code(student)])
        standing = Standing.of(own, self.difficulty, np.nan)
        log_odds, sizes = standing.log_odds[self._tags], np.bincount(self._owner)
        chance = expit(np.bincount(self._owner, log_odds) / sizes + self._offset)
        need = np.bincount(self._owner, expit(-log_odds)) / sizes
        gain = need * np.sqrt(chance * (1 - chance))
        gain *= 1 - 0.9 * np.append(standing.credit, 0)[standing.latest]
        return [
            Recommendation(own.bank[e], float(gain[e]), float(chance[e]), self._why(standing, e))
            for e in np.lexsort((-gain, standing.latest >= 0))[:count]
        ]

    def _why(self, standing: Standing, exercise: int) -> str:
        if (row := standing.latest[exercise]) >= 0:
            return f"Revisit it: answer #{row + 1} scored {standing.credit[row]:.0%}."
        concept = min(self._tags[self._owner == exercise], key=lambda c: standing.log_odds[c])
        name, answers = self.log.bank.concepts[concept].name, standing.answers[concept]
        if not answers:
            return f"No answer on {name} yet."
        return f"{name}: {standing.earned[concept]:.3g} of {answers} right so far."
