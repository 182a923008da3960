"""A sequence of exercises towards chosen concepts, which adapts as answers arrive."""

import numpy as np

from ..records import InputError, Log
from ..records.moments import Moment, epoch_seconds_of
from .gain import aim_for
from .practice_state import PracticeState
from .progress import Progress
from .recommender import (
    RankedExercise,
    Recommendation,
    Recommender,
    checked_count,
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
        success: The share of right answers to aim for, such as 0.75.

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
        success: float | None = None,
    ) -> None:
        self._recommender, self._success = recommender, success
        self._now: float | None = None  # the time of the latest answer that was recorded with one
        self.scope = recommender.scopes.of(concepts, candidates, exclude)
        log = recommender.log
        if student is None:
            self._history = log.regroup(np.arange(0), [0], np.array([""], object))
        else:
            self._history = log.of_students([log.student_code(str(student))])
        self._state: PracticeState | None = None

    @property
    def state(self) -> PracticeState:
        """The student's record after all their answers. It is worked out only when needed."""
        if self._state is None:
            self._state = self._state_of(self._history)
        return self._state

    def plan(self, count: int) -> list[Recommendation]:
        """The next steps, each chosen as if those before it were answered right.

        Args:
            count: How many different exercises to give, or all there are if that is fewer.
        """
        recommender, remaining = self._recommender, self.scope.allowed.copy()
        assumed, choices = self.state, list[RankedExercise]()
        aim = aim_for(self._success, self.state)  # from real answers alone
        for _ in range(min(checked_count(count), remaining.sum())):
            if choices:
                history = assumed.history.extended(np.array([choices[-1].exercise]), correct=1)
                assumed = self._state_of(history)
            terms = recommender.gains.terms(assumed, self.scope.wanted, aim)
            choices.append(recommender.best(terms, remaining))
            remaining[choices[-1].exercise] = False
        return recommender.explained(choices, self.state, self.scope)

    def progress(self) -> Progress:
        """What the student has mastered after all their answers, and whether to move on."""
        now = self._now_for(self._history)
        return self._recommender.progress_of(self._history, now, self.scope)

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
        self._history, self._state = self._history.extended(np.array([code]), **given), None

    def _state_of(self, history: Log) -> PracticeState:
        return self._recommender.state_of(history, self._now_for(history))

    def _now_for(self, history: Log) -> float:
        return self._recommender.now_for(history) if self._now is None else self._now
