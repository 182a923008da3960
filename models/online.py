"""Following one student: add each answer as it comes, and ask about the next at any moment."""

from typing import Any

from ..records import Answer, Exercise, Log
from .base import Predictor
from .evidence.model import Evidence
from .evidence.online import LiveEvidence, number
from .live_mastery import LiveMastery
from .mastery.estimate import KnowledgeFilter
from .replay import Replay

Row = dict[str, Any]


class Follower:
    """One student under one model. Its results are those of the model on the whole history.

    An exercise need not be known to the model or be in the first log's bank. Follow the student
    anew after a late or changed answer, a refit, or a change to a known exercise's concepts.
    Followers may share a model across threads, but each is for one thread at a time.
    """

    def __init__(self, model: Predictor, past: Log, filter: KnowledgeFilter) -> None:
        self._bank, self._count = past.bank, len(past)
        self._mastery = LiveMastery(past, filter.difficulty)
        # A subclass may predict in its own way.
        self._model = LiveEvidence(model, past) if type(model) is Evidence else Replay(model, past)

    def __len__(self) -> int:
        """How many answers the student has given."""
        return self._count

    def add(
        self,
        exercise: Exercise,
        correct: bool,
        *,
        time: float | None = None,
        score: float | None = None,
        duration: float | None = None,
        response: str | None = None,
    ) -> None:
        """Take in an answer that comes after all the others. `time` is on the log's clock."""
        answer = Answer(self._count + 1, exercise, correct, time, score, duration, response)
        concepts = self._concepts(exercise)
        self._model.add(answer, concepts)
        self._mastery.add(exercise.id, concepts, float(correct), number(score))
        self._count += 1

    def predict(self, exercise: Exercise, shown_at: float | None = None) -> float:
        """The chance that the student's next answer, to this exercise, is right."""
        return self._model.predict(exercise, self._concepts(exercise), shown_at)

    def state(self) -> list[Row]:
        """`concept`, `mastery`, `low`, `high`, `level`, `answers` and `right`, by concept met."""
        return self._mastery.state()

    def _concepts(self, exercise: Exercise) -> list[str]:
        return [concept.name for concept in self._bank.concepts_of(exercise)]


def follow(model: Predictor, past: Log, filter: KnowledgeFilter | None = None) -> Follower:
    """Follow the one student of `past`, who may have no answers yet.

    `filter` gives the knowledge state for a model that has none of its own.
    """
    if len(past.students) > 1:
        raise ValueError(f"a follower takes a log of one student, not of {len(past.students)}")
    return Follower(model, past, model.knowledge_filter() or filter or KnowledgeFilter())
