"""Following one student: add each answer as it comes, and ask about the next at any moment."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np

from ..records import Answer, Bank, Exercise, Log, Queries, Target
from .contract import Predictor
from .evidence_model import knowledge_filter
from .knowledge import KnowledgeFilter

Row = dict[str, Any]


class Follower(ABC):
    """One student under one model. Its results are those of the model on the whole history.

    An exercise need not be known to the model or be in the first log's bank. Follow the student
    anew after a late or changed answer, a retagged exercise or a refit. Followers may share a
    model across threads, but each is for one thread at a time.
    """

    @abstractmethod
    def __len__(self) -> int:
        """How many answers the student has given."""

    @abstractmethod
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

    @abstractmethod
    def predict(self, exercise: Exercise, shown_at: float | None = None) -> float:
        """The chance that the student's next answer, to this exercise, is right."""

    @abstractmethod
    def state(self) -> list[Row]:
        """`concept`, `mastery`, `low`, `high`, `level`, `answers` and `right`, by concept met."""


def follow(model: Predictor, past: Log, filter: KnowledgeFilter | None = None) -> Follower:
    """Follow the one student of `past`, who may have no answers yet.

    `filter` gives the knowledge state for a model that has none of its own.
    """
    if len(past.students) > 1:
        raise ValueError(f"a follower takes a log of one student, not of {len(past.students)}")
    return _Replayer(model, past, knowledge_filter(model) or filter or KnowledgeFilter())


class _Replayer(Follower):
    """For any predictor: asks it about the whole history each time."""

    def __init__(self, model: Predictor, past: Log, filter: KnowledgeFilter) -> None:
        self._model, self._past, self._filter = model, past, filter
        self._answers = past.answers_at(np.arange(len(past)))

    def __len__(self) -> int:
        return len(self._answers)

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
        answer = Answer(len(self) + 1, exercise, correct, time, score, duration, response)
        self._answers.append(answer)

    def predict(self, exercise: Exercise, shown_at: float | None = None) -> float:
        queries = Queries.after(self._log(exercise), Target(exercise, shown_at))
        return float(self._model.predict(queries)[0])

    def state(self) -> list[Row]:
        table = self._filter.state(self._log()).drop(columns="student")
        return [{str(key): value for key, value in row.items()} for row in table.to_dict("records")]

    def _log(self, *targets: Exercise) -> Log:
        """The answers so far, with a bank of only their exercises and the targets."""
        answers, past = self._answers, self._past
        met = {each.id: each for each in (*(answer.exercise for answer in answers), *targets)}
        bank = Bank(map(self._named, met.values()), past.bank.links)
        said = dict.fromkeys(each.response for each in answers if each.response is not None)
        codes: dict[str | None, int] = {response: code for code, response in enumerate(said)}
        return replace(
            past,
            students=past.students if len(past.students) else np.array([""], object),
            starts=np.array([0, len(answers)]),
            bank=bank,
            exercise=np.array([bank.codes[each.exercise.id] for each in answers], np.int32),
            correct=np.array([each.correct for each in answers], np.int8),
            time=np.array([each.time for each in answers], float),
            score=np.array([each.score for each in answers], float),
            duration=np.array([each.duration for each in answers], float),
            response=np.array([codes.get(each.response, -1) for each in answers], np.int32),
            responses=tuple(said),
            verdicts=None,
        )

    def _named(self, exercise: Exercise) -> Exercise:
        """An untagged exercise keeps the name that the whole bank gives its concept."""
        name = self._past.bank.concepts_of(exercise)[0].name
        plain = exercise.concepts or name == exercise.id
        return exercise if plain else replace(exercise, concepts=(name,))
