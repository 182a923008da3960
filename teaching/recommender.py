"""What a student should practise next, and why."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..graph.held_out import knowledge_filter_for
from ..models import KnowledgeFilter, Predictor
from ..models.blend import shifted
from ..models.mastery.filtering import StudentState
from ..models.mastery.ratings import log_odds_shift
from ..records import Exercise, InputError, Log, Queries, Target
from ..records.moments import Moment, epoch_seconds_of
from ..utils.arrays import Mask
from .gain import GainModel, GainTerms, aim_for
from .practice_state import PracticeState
from .progress import Progress
from .ratings import Ratings, rated_skills
from .reasons import ReasonWriter
from .scope import Names, PracticeScope, ScopeResolver

REPEAT_DISCOUNT = 0.7  # on a concept's value, for each exercise on it higher in the list
_COUNT = 3


@dataclass(frozen=True)
class Recommendation:
    """One exercise to practise.

    Attributes:
        exercise: The exercise.
        gain: Its expected gain, which has no unit and only compares exercises for one student.
        probability: Of a right answer today: the model's, or with none the mastery filter's.
        reason: Why it was chosen. It cites the student's own answers, and no other student's.
        concept: The concept that adds most to the gain.
        purpose: `start`, `strengthen`, `confirm`, `refresh`, `keep up` or, in a plan, `continue`.
        revisit: Whether the student has answered it before.
        full_marks: Whether their latest attempt at it had full marks.
    """

    exercise: Exercise
    gain: float
    probability: float
    reason: str
    concept: str
    purpose: str
    revisit: bool
    full_marks: bool

    def to_dict(self) -> dict[str, Any]:
        exercise = self.exercise
        about = {"exercise": exercise.id, "concepts": [*exercise.concepts], "text": exercise.text}
        return vars(self) | about


@dataclass(frozen=True, eq=False)
class RankedExercise:
    """An exercise's code, its gain, and the terms that it was chosen on."""

    exercise: int
    gain: float
    terms: GainTerms


class Recommender:
    """Ranks the exercises of a log for any of its students. The work on the class is done once.

    Args:
        log: The class's answers, taken as they are. The command passes `classwork(log)`.
        model: A fitted model, which gives the probabilities. With none, the mastery filter does.
        now: The time up to which forgetting is counted. By default it is the latest that two
            students have reached, or the student's own latest if that is later.
        avoid: The ids of exercises to choose only where there is no other.
        filter: Gives mastery. By default it is the model's, or else is fitted on `log`.
        ratings: The levels that a teacher has corrected, by student's id. They move the choices
            and the probabilities.

    Example:
        >>> from whykt.records import read_log
        >>> recommender = Recommender(read_log("demo"))
        >>> [each.exercise.id for each in recommender.recommend("s1", candidates=["7"])]
        ['7']
    """

    def __init__(
        self,
        log: Log,
        model: Predictor | None = None,
        now: Moment | None = None,
        avoid: Iterable[str] = (),
        filter: KnowledgeFilter | None = None,
        ratings: Ratings | None = None,
    ) -> None:
        self.log, self.model, self.ratings = log, model, ratings or {}
        self.now = _latest_time(log) if now is None else epoch_seconds_of(now, log)
        self._now_given = now is not None
        self.filter = filter or knowledge_filter_for(log, model)
        self.gains = GainModel(log)
        self.scopes = ScopeResolver(log, self.gains, avoid)

    def recommend(
        self,
        student: str | int,
        count: int = _COUNT,
        *,
        concepts: Names | None = None,
        candidates: Names | None = None,
        exclude: Names | None = None,
        revisit: bool = False,
        success: float | None = None,
    ) -> list[Recommendation]:
        """The best exercises for one student, best first.

        Args:
            student: The student's id.
            count: How many to give, at most.
            concepts: The goals. Only they and what they build on count. By default, every concept.
            candidates: The exercises to choose among.
            exclude: The exercises to leave out.
            revisit: Rank by gain alone. By default new exercises come first, then those with marks
                lost, and then the rest.
            success: The share of right answers to aim for, such as 0.75.
        """
        scope = self.scopes.of(concepts, candidates, exclude)
        state = self.state(student)
        return self.explained(self._ranked(state, scope, count, revisit, success), state, scope)

    def recommend_each(self, students: Log, model: Predictor) -> list[list[Recommendation]]:
        """What `recommend` gives by default for several students, from one call of a model.

        Args:
            students: Their part of the log.
            model: It has not learnt from any of them.
        """
        scope, states = self.scopes.of(None, None, None), list(map(self.state, students.students))
        ranked = [
            self._ranked(state, scope, _COUNT, revisit=False, success=None) for state in states
        ]
        codes = np.array([[each.exercise for each in own] for own in ranked])
        owners = np.repeat(np.arange(len(states)), codes.shape[1])
        chances = model.predict(Queries.at_ends(students, owners, codes.ravel()))
        return [
            self._worded(choices, state, scope, self._corrected(state, own.tolist(), each.tolist()))
            for choices, state, own, each in zip(
                ranked, states, codes, np.split(chances, len(states)), strict=True
            )
        ]

    def progress(self, student: str | int, *, concepts: Names | None = None) -> Progress:
        """What a student has mastered, what they are ready for, and whether to move on.

        Args:
            student: The student's id.
            concepts: The goals. Only they and what they build on count. By default, every concept.
        """
        history, scope = self._history(student), self.scopes.of(concepts, None, None)
        return self.progress_of(history, self.now_for(history), scope)

    def progress_of(self, history: Log, now: float, scope: PracticeScope) -> Progress:
        """The progress of the one student of `history`, at `now` in epoch seconds or NaN."""
        running = StudentState()
        self.filter.update(running, history)
        estimates = self.filter.rows(running, now)
        return Progress.of(estimates, history.bank, self.gains.curriculum, scope)

    def probability(self, student: str | int, exercise: str | int) -> float:
        """The `probability` that a recommendation of this exercise would have."""
        code = self.log.exercise_code(str(exercise))
        return self._probabilities(self.state(student), [code])[0]

    def for_history(self, history: Log, now: Moment | None = None) -> "Recommender":
        """A recommender for one student, which shares this one's work on the class.

        Args:
            history: A log of that student alone, with this recommender's bank. It may be empty.
            now: The time up to which forgetting is counted. By default, their latest answer's.
        """
        own = copy(self)
        own.log, own.now, own._now_given = history, np.nan, False
        if now is not None and len(history):
            own.now, own._now_given = epoch_seconds_of(now, history), True
        return own

    def state(self, student: str | int) -> PracticeState:
        history = self._history(student)
        return self.state_of(history, self.now_for(history))

    def state_of(self, history: Log, now: float) -> PracticeState:
        """The state of the one student in `history`, at `now` in epoch seconds or NaN."""
        return PracticeState.of(
            history, self.filter, now, self.ratings.get(history.students[0], ())
        )

    def now_for(self, history: Log) -> float:
        """The time that was given; or else the class's, or the student's own if that is later."""
        if self._now_given or history.clock == "order":
            return self.now
        return float(np.fmax.reduce(history.time, initial=self.now))

    def best(self, terms: GainTerms, among: Mask) -> RankedExercise:
        gain = np.where(among, self.gains.gain(terms), -1)
        return RankedExercise(int(gain.argmax()), float(gain.max()), terms)

    def explained(
        self, choices: Sequence[RankedExercise], state: PracticeState, scope: PracticeScope
    ) -> list[Recommendation]:
        """The choices as recommendations, each with its probability and reason."""
        probabilities = self._probabilities(state, [choice.exercise for choice in choices])
        return self._worded(choices, state, scope, probabilities)

    def _ranked(
        self,
        state: PracticeState,
        scope: PracticeScope,
        count: int,
        revisit: bool,
        success: float | None,
    ) -> list[RankedExercise]:
        terms = self.gains.terms(state, scope.wanted, aim_for(success, state))
        remaining = scope.allowed.copy()
        choices: list[RankedExercise] = []
        # Lowest first: 0 for a new exercise, 1 for one with marks lost, and 2 for full marks.
        priority = (state.latest >= 0).astype(int) + state.full_marks
        if revisit:
            priority[:] = 0
        for _ in range(min(checked_count(count), remaining.sum())):
            choices.append(self.best(terms, remaining & (priority == priority[remaining].min())))
            remaining[choices[-1].exercise] = False
            value = terms.value.copy()
            value[self.gains.concepts_of(choices[-1].exercise)] *= REPEAT_DISCOUNT
            terms = replace(terms, value=value)
        return choices

    def _worded(
        self,
        choices: Sequence[RankedExercise],
        state: PracticeState,
        scope: PracticeScope,
        probabilities: Sequence[float],
    ) -> list[Recommendation]:
        found = []
        for choice, probability in zip(choices, probabilities, strict=True):
            reason = ReasonWriter(choice.exercise, choice.terms, state, self.gains)
            found.append(
                Recommendation(
                    self.log.bank[choice.exercise],
                    choice.gain,
                    probability,
                    reason.text(probability, scope.goals),
                    reason.concept,
                    reason.purpose,
                    revisit=bool(state.latest[choice.exercise] >= 0),
                    full_marks=bool(state.full_marks[choice.exercise]),
                )
            )
        return found

    def _history(self, student: str | int) -> Log:
        return self.log.of_students([self.log.student_code(str(student))])

    def _probabilities(self, state: PracticeState, exercises: list[int]) -> list[float]:
        if self.model is None:
            return state.chance[exercises].tolist()
        model = self.model.for_student(state.history)
        targets = (Target(self.log.bank[code]) for code in exercises)
        chances = model.predict(Queries.after(state.history, *targets)).tolist()
        return self._corrected(state, exercises, chances)

    def _corrected(
        self, state: PracticeState, exercises: list[int], chances: list[float]
    ) -> list[float]:
        """A model's chances, moved by what it can't know: ratings, and a time that was given."""
        history, skill_model = state.history, self.filter.model
        if not (state.ratings or (self._now_given and skill_model.parameters.fading)):
            return chances
        then = skill_model.masteries(history.bank, self.filter.skills(history))
        now = self.now if self._now_given else None
        today = rated_skills(self.filter, history, now, state.ratings)[1]
        needed = map(self.gains.concepts_of, exercises)
        shifts = (log_odds_shift(skill_model, then[c].tolist(), today[c].tolist()) for c in needed)
        return list(map(shifted, chances, shifts))


def checked_count(count: int) -> int:
    if count < 1:
        raise InputError(f"Ask for at least 1 exercise, not {count}.")
    return count


def _latest_time(log: Log) -> float:
    """The latest time that two students have reached, so that no one mistyped date sets it."""
    latest = pd.Series(log.time).groupby(log.student).max().dropna()
    return np.nan if log.clock == "order" or latest.empty else float(latest.nlargest(2).min())
