"""Any predictor for one student, by asking it about their whole history each time."""

from dataclasses import replace

import numpy as np

from ..records import Answer, Bank, Exercise, Log, Queries, Target
from .base import Predictor


class Replay:
    """Stands where `LiveEvidence` does, for a model that can't carry on from a state."""

    def __init__(self, model: Predictor, past: Log) -> None:
        self._model, self._past = model, past
        self._answers = past.answers_at(np.arange(len(past)))

    def add(self, answer: Answer, concepts: list[str]) -> None:
        self._answers.append(answer)

    def predict(self, exercise: Exercise, concepts: list[str], shown_at: float | None) -> float:
        queries = Queries.after(self._log(exercise), Target(exercise, shown_at))
        return float(self._model.predict(queries)[0])

    def _log(self, target: Exercise) -> Log:
        """The answers so far, with a bank of only their exercises and the target."""
        answers, past = self._answers, self._past
        met = {each.id: each for each in (*(answer.exercise for answer in answers), target)}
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
