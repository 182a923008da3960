"""A sequence of exercises towards chosen concepts, which adapts as answers arrive."""

from dataclasses import replace

import numpy as np

from ..records import InputError, Log
from .practice_state import PracticeState
from .recommender import (
    Moment,
    RankedExercise,
    Recommendation,
    Recommender,
    checked_count,
    epoch_seconds_of,
)
from .scope import Names


class Planner:
    """Plans a sequence of exercises for one student, and adapts it as their answers arrive.

    Args:
        recommender: The class's recommender, which the planner never changes.
        student: The student's id, or None for a newcomer.
        concepts: The goals. Only they and what they build on count. By default, every concept.
        candidates: The exercises to choose among.
        exclude: The exercises to leave out.

    Example:
        >>> from whykt.records import read_log
        >>> planner = Planner(Recommender(read_log("demo")), concepts=["Ratios"])
        >>> first = planner.plan(2)[0]
        >>> planner.answer(first.exercise.id, correct=False)
        >>> first.purpose, planner.plan(1)[0].purpose
        ('start', 'strengthen')
    """

    def __init__(
        self,
        recommender: Recommender,
        student: str | int | None = None,
        *,
        concepts: Names | None = None,
        candidates: Names | None = None,
        exclude: Names | None = None,
    ) -> None:
        self._recommender, self._now = recommender, recommender.now
        self.scope = recommender.scopes.of(concepts, candidates, exclude)
        if student is None:
            no_answers = recommender.log.regroup(np.arange(0), [0], np.array([""], object))
            self.state = PracticeState.of(no_answers, recommender.difficulty, self._now)
        else:
            self.state = recommender.state(student)

    def plan(self, count: int) -> list[Recommendation]:
        """The next steps, each chosen as if those before it were answered right.

        Args:
            count: How many different exercises to give, or all there are if that is fewer.
        """
        recommender, remaining = self._recommender, self.scope.allowed.copy()
        assumed, choices = self.state, list[RankedExercise]()
        for _ in range(min(checked_count(count), remaining.sum())):
            if choices:
                assumed = self._after(assumed, choices[-1].exercise, correct=1)
            terms = recommender.gains.terms(assumed, self.scope.wanted)
            choices.append(recommender.best(terms, remaining))
            remaining[choices[-1].exercise] = False
        return recommender.explained(choices, self.state, self.scope)

    def answer(
        self,
        exercise: str | int,
        correct: bool,
        score: float | None = None,
        time: Moment | None = None,
    ) -> None:
        """Add an answer to the student's history.

        Args:
            exercise: The id of any exercise of the log.
            correct: Whether the answer was right.
            score: Its share of full marks, from 0 to 1.
            time: When it was given, as an ISO date or epoch seconds. Forgetting runs up to it.
        """
        log = self._recommender.log
        if correct not in (0, 1) or not (score is None or 0 <= score <= 1):
            raise InputError("An answer is right or wrong, and its score is from 0 to 1.")
        code, given = log.exercise_code(str(exercise)), {"correct": int(correct), "score": score}
        if time is not None:
            self._now = given["time"] = epoch_seconds_of(time, log)
        self.state = self._after(self.state, code, **given)

    def _after(self, state: PracticeState, exercise: int, **given: float | None) -> PracticeState:
        history = _extended(state.history, exercise=exercise, **given)
        return PracticeState.of(history, self._recommender.difficulty, self._now)


def _extended(history: Log, **given: float | None) -> Log:
    row = {"time": np.nan, "score": np.nan, "duration": np.nan, "response": -1}
    row |= {name: value for name, value in given.items() if value is not None}
    columns = {name: np.append(getattr(history, name), value) for name, value in row.items()}
    starts = np.array([0, len(history) + 1])
    return replace(history, starts=starts, verdicts=None, other_columns=None, **columns)
