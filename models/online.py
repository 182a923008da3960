"""Following one student: add each answer as it comes, and ask about the next at any moment."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..records import Answer, Bank, Exercise, Log, Queries, Target
from .base import Predictor
from .evidence.model import EvidenceModel
from .evidence.online import OnlineEvidence
from .mastery.estimate import KnowledgeFilter, OnlineMastery


class Follower:
    """One student under one model. Its results equal those of the model on the whole history.

    Make one with `follow`, which has an example. An exercise need not be known to the model, or be
    in the bank of the student's log. Follow the student anew after a late or changed answer, a
    refit, or a change to a known exercise's concepts.

    Followers may share a model across threads, but each is for one thread at a time.

    Args:
        model: A predictor of right or wrong.
        past: The student's answers so far.
        filter: The filter that gives `state()`.
    """

    def __init__(self, model: Predictor, past: Log, filter: KnowledgeFilter) -> None:
        self._bank, self._count = past.bank, len(past)
        self._mastery = OnlineMastery(past, filter.difficulty)
        if type(model) is EvidenceModel:  # a subclass may predict in its own way
            self._model = OnlineEvidence(model, past)
        else:
            self._model = _FromWholeHistory(model, past)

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
        """Add an answer that comes after all the others.

        Args:
            exercise: The exercise that was answered.
            correct: Whether the answer was right.
            time: When it was given, on the clock of the student's log.
            score: Its partial credit, from 0 to 1.
            duration: The seconds that it took.
            response: What the student chose or wrote.
        """
        answer = Answer(self._count + 1, exercise, correct, time, score, duration, response)
        concepts = self._concepts(exercise)
        self._model.add(answer, concepts)
        self._mastery.add(answer, concepts)
        self._count += 1

    def predict(self, exercise: Exercise, shown_at: float | None = None) -> float:
        """The probability that the student's next answer is right.

        Args:
            exercise: The exercise that they will answer.
            shown_at: When it is shown, in epoch seconds, if that is known.
        """
        return self._model.predict(exercise, self._concepts(exercise), shown_at)

    def state(self) -> list[dict[str, Any]]:
        """`concept`, `mastery`, `low`, `high`, `level`, `answers` and `right`, by concept met."""
        return self._mastery.state()

    def _concepts(self, exercise: Exercise) -> list[str]:
        return [concept.name for concept in self._bank.concepts_of(exercise)]


def follow(model: Predictor, past: Log, filter: KnowledgeFilter | None = None) -> Follower:
    """Start to follow one student.

    With the evidence model, adding an answer and predicting take constant time. Any other model
    rereads the whole history for each prediction.

    Args:
        model: A predictor of right or wrong.
        past: A log of one student, who may have no answers yet.
        filter: Gives the knowledge state if the model has no filter of its own. By default it is
            an unfitted one.

    Raises:
        ValueError: `past` holds several students.

    Example:
        >>> from whykt.models import create
        >>> from whykt.records.demo import demo_class
        >>> follower = follow(create("evidence"), demo_class().of_students([0]))
        >>> exercise = Exercise("new-1", ("Fractions",))
        >>> before = follower.predict(exercise)
        >>> follower.add(exercise, True, duration=41)
        >>> follower.predict(exercise) > before
        True
    """
    if len(past.students) > 1:
        raise ValueError(f"a follower takes a log of one student, not of {len(past.students)}")
    return Follower(model, past, model.knowledge_filter() or filter or KnowledgeFilter())


class _FromWholeHistory:
    """The interface of `OnlineEvidence` for any model: it keeps the answers, and predicts anew."""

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
        bank = Bank(map(self._with_concept_name, met.values()), past.bank.links)
        responses = dict.fromkeys(each.response for each in answers if each.response is not None)
        codes: dict[str | None, int] = {response: code for code, response in enumerate(responses)}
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
            responses=tuple(responses),
            verdicts=None,
            other_columns=None,
        )

    def _with_concept_name(self, exercise: Exercise) -> Exercise:
        """An untagged exercise is its own concept, and keeps the name that the whole bank gave."""
        name = self._past.bank.concepts_of(exercise)[0].name
        if exercise.concepts or name == exercise.id:
            return exercise
        return replace(exercise, concepts=(name,))
