"""Following one student: add each answer as it comes, and ask about the next at any moment."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..records import Answer, Bank, Exercise, Log, Queries, Target
from ..records.moments import Moment, epoch_seconds_of
from .base import Predictor
from .evidence.model import EvidenceModel
from .evidence.online import OnlineEvidence
from .mastery.estimate import KnowledgeFilter
from .mastery.filtering import StudentState
from .sittings import OpenSitting

_MOST_WAITING = 100  # answers that the mastery filter has yet to see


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
        self.filter, self._count = filter, len(past)
        self._mastery = _OnlineMastery(filter, past)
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
        self._model.add(answer)
        self._mastery.add(answer)
        self._count += 1

    def predict(self, exercise: Exercise, shown_at: float | None = None) -> float:
        """The probability that the student's next answer is right.

        Args:
            exercise: The exercise that they will answer.
            shown_at: When it is shown, in epoch seconds, if that is known.
        """
        return self._model.predict(exercise, shown_at)

    def state(self, now: Moment | None = None) -> list[dict[str, Any]]:
        """The rows of `KnowledgeFilter.state` as dicts, without the student, faded up to `now`."""
        return self._mastery.state(now)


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


class _OnlineMastery:
    """The mastery filter's running state. It takes in new answers when it is asked for."""

    def __init__(self, filter: KnowledgeFilter, past: Log) -> None:
        self._filter, self._state, self._waiting = filter, StudentState(), list[Answer]()
        settled, self._sitting = OpenSitting.at_end_of(past, filter.model.test)
        self._no_answers = past.regroup(np.arange(0), [0], np.array([""], object))
        filter.update(self._state, settled)

    def add(self, answer: Answer) -> None:
        self._waiting += self._sitting.add(answer)
        if len(self._waiting) >= _MOST_WAITING:
            self._catch_up()

    def state(self, now: Moment | None) -> list[dict[str, Any]]:
        today = None if now is None else epoch_seconds_of(now, self._no_answers)
        self._catch_up()
        state = self._state.copy() if self._sitting.answers else self._state
        self._update(state, self._sitting.answers)
        return self._filter.rows(state, today)

    def _catch_up(self) -> None:
        self._update(self._state, self._waiting)
        self._waiting = []

    def _update(self, state: StudentState, answers: list[Answer]) -> None:
        if answers:
            self._filter.update(state, _log_of(answers, self._no_answers), self._no_answers.bank)


class _FromWholeHistory:
    """The interface of `OnlineEvidence` for any model: it keeps the answers, and predicts anew."""

    def __init__(self, model: Predictor, past: Log) -> None:
        self._model, self._past = model, past
        self._answers = past.answers_at(np.arange(len(past)))

    def add(self, answer: Answer) -> None:
        self._answers.append(answer)

    def predict(self, exercise: Exercise, shown_at: float | None) -> float:
        past = _log_of(self._answers, self._past, exercise)
        return float(self._model.predict(Queries.after(past, Target(exercise, shown_at)))[0])


def _log_of(answers: list[Answer], like: Log, *others: Exercise) -> Log:
    """A log of one student's `answers`, with a bank of only their exercises and the `others`."""

    def named(exercise: Exercise) -> Exercise:
        """An untagged exercise is its own concept, and keeps the name that the whole bank gave."""
        name = like.bank.concepts_of(exercise)[0].name
        keeps_it = exercise.concepts or name == exercise.id
        return exercise if keeps_it else replace(exercise, concepts=(name,))

    met = {each.id: each for each in (*(answer.exercise for answer in answers), *others)}
    bank = Bank(map(named, met.values()), like.bank.links)
    student = like.students[0] if len(like.students) else ""
    return replace(like, bank=bank, verdicts=None).with_answers(student, answers)
