"""What a student should practise next, and why."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from ..models import KnowledgeFilter, Predictor
from ..records import Exercise, InputError, Log, Queries, Target
from ..records.arrays import Mask
from .gain import GainModel, GainTerms
from .practice_state import PracticeState
from .reasons import ReasonWriter
from .scope import Names, PracticeScope, ScopeResolver

Moment = str | date | float  # an ISO date or time, or epoch seconds
REPEAT_DISCOUNT = (
    0.7  # what is left of a concept's worth for each exercise on it higher in the list
)


@dataclass(frozen=True)
class Recommendation:
    """`gain` only compares exercises for one student. `reason` mentions no other student."""

    exercise: Exercise
    gain: float
    probability: float  # of a right answer today: the model's, or with none the mastery filter's
    reason: str
    concept: str  # the one that adds most to the gain
    purpose: str  # start, strengthen, confirm, refresh, keep up or, in a plan, continue
    revisit: bool  # the student has answered it before
    full_marks: bool  # at their latest attempt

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
    """Ranks the exercises of `log` for any of its students. The work on the class is done once.

    A fitted `model` gives the probabilities, and the difficulties if it is an evidence model.
    Forgetting runs up to `now`, which is by default the log's latest time. An exercise to
    `avoid` is chosen only where there is no other.
    """

    def __init__(
        self,
        log: Log,
        model: Predictor | None = None,
        now: Moment | None = None,
        avoid: Iterable[str] = (),
    ) -> None:
        self.log, self.model = log, model
        self.now = _latest_time(log) if now is None else epoch_seconds_of(now, log)
        tracker = (model and model.knowledge_filter()) or KnowledgeFilter().fit(log)
        self.difficulty = tracker.difficulty
        self.gains = GainModel(log, self.difficulty)
        self.scopes = ScopeResolver(log, self.gains, avoid)

    def recommend(
        self,
        student: str | int,
        count: int = 3,
        *,
        concepts: Names | None = None,
        candidates: Names | None = None,
        exclude: Names | None = None,
        revisit: bool = False,
    ) -> list[Recommendation]:
        """The best `count` exercises. Unless `revisit`: new ones, lost marks, then the rest."""
        scope = self.scopes.of(concepts, candidates, exclude)
        state = self.state(student)
        terms, left = self.gains.terms(state, scope.wanted), scope.allowed.copy()
        choices: list[RankedExercise] = []
        priority = np.zeros(len(left)) if revisit else 1 * (state.latest >= 0) + state.full_marks
        for _ in range(min(checked_count(count), left.sum())):
            choices.append(self.best(terms, left & (priority == priority[left].min())))
            left[choices[-1].exercise] = False
            value = terms.value.copy()
            value[self.gains.concepts_of(choices[-1].exercise)] *= REPEAT_DISCOUNT
            terms = replace(terms, value=value)
        return self.explained(choices, state, scope)

    def state(self, student: str | int) -> PracticeState:
        history = self.log.of_students([self.log.student_code(str(student))])
        return PracticeState.of(history, self.difficulty, self.now)

    def best(self, terms: GainTerms, among: Mask) -> RankedExercise:
        gain = np.where(among, self.gains.gain(terms), -1)
        return RankedExercise(int(gain.argmax()), float(gain.max()), terms)

    def explained(
        self, choices: Sequence[RankedExercise], state: PracticeState, scope: PracticeScope
    ) -> list[Recommendation]:
        codes, found = [choice.exercise for choice in choices], []
        for choice, probability in zip(choices, self._probabilities(state, codes), strict=True):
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

    def _probabilities(self, state: PracticeState, exercises: list[int]) -> list[float]:
        if self.model is None:
            return self.gains.probability(state)[exercises].tolist()
        targets = (Target(self.log.bank[code]) for code in exercises)
        return self.model.predict(Queries.after(state.history, *targets)).tolist()


def checked_count(count: int) -> int:
    if count < 1:
        raise InputError(f"Ask for at least 1 exercise, not {count}.")
    return count


def epoch_seconds_of(moment: Moment, log: Log) -> float:
    """Epoch seconds on the log's clock. A time with no zone is in UTC, as in a log."""
    if log.clock == "order":
        raise InputError(f"{log.source}: the answers have no real times, so a time has no use.")
    if not isinstance(moment, str | date):
        return float(moment)
    try:
        return pd.to_datetime(moment, format="ISO8601", utc=True).timestamp()
    except ValueError:
        raise InputError(f"{moment!r} is not a date. Write it as 2026-03-31.") from None


def _latest_time(log: Log) -> float:
    return np.nan if log.clock == "order" else float(np.fmax.reduce(log.time, initial=np.nan))
