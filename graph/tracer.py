"""The Python entry: trace students of one log."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from functools import cached_property, lru_cache
from threading import Lock
from typing import Any

import numpy as np

from ..models import Predictor
from ..nodes import Context
from ..nodes.types import outcome
from ..records import Exercise, InputError, Log, LogSource, Queries, Source, Target, read_log
from ..records.arrays import Ints
from ..records.errors import whole_number
from ..records.folds import student_folds
from ..retrieval import Cohort
from .pipeline import Case, Pipeline
from .result import Trace
from .settings import Settings
from .steps import Step
from .targets import TargetChooser

_ONE_BY_ONE = 50  # a larger class is fitted in folds, not once for each student
_FOLDS = 5

Id = str | int


class Tracer:
    """Traces the students of `log`, learning only from the other students each time.

    `settings` are the fields of `Settings`. Each call takes a student and either an exercise to
    predict after their whole history, or `at=N` to replay from just before their Nth answer.
    """

    def __init__(self, log: LogSource, exercises: Source | None = None, **settings: Any) -> None:
        chosen = Settings.of(settings)
        self.log = read_log(log, exercises)
        chosen.task_type.check_log(self.log)
        self.pipeline = Pipeline(chosen, self.log.bank)
        self._fitted_without = lru_cache(maxsize=_ONE_BY_ONE)(self._fit_without)
        self._fitting = Lock()

    def trace(self, student: Id, exercise: Id | None = None, *, at: int | None = None) -> Trace:
        return self.pipeline.run(self.case(student, exercise, at=at))

    def stream(
        self, student: Id, exercise: Id | None = None, *, at: int | None = None
    ) -> Iterator[Step | Trace]:
        """Each node's `Step` as it finishes, and then the `Trace`."""
        return self.pipeline.stream(self.case(student, exercise, at=at))

    async def atrace(
        self, student: Id, exercise: Id | None = None, *, at: int | None = None
    ) -> Trace:
        *_, last = [item async for item in self.astream(student, exercise, at=at)]
        assert isinstance(last, Trace)
        return last

    async def astream(
        self, student: Id, exercise: Id | None = None, *, at: int | None = None
    ) -> AsyncIterator[Step | Trace]:
        case = await asyncio.to_thread(self.case, student, exercise, at=at)
        async for item in self.pipeline.astream(case):
            yield item

    def case(self, student: Id, exercise: Id | None = None, *, at: int | None = None) -> Case:
        """What the graph is given for one call."""
        if (exercise is None) == (at is None):
            raise InputError("Name either the exercise to predict or the answer to replay.")
        return self.next_case(student, exercise) if at is None else self._replay(student, at)

    def next_case(self, student: Id, exercise: Id | None = None) -> Case:
        """A case after the whole history, on an exercise that is chosen here unless named."""
        code = self.log.student_code(str(student))
        own, notes = self.log.of_students([code]), []
        if exercise is None:
            target, why = self._chooser.choose(str(student))
            notes.append(f"Exercise {target.id} was chosen because {why}.")
        else:
            target = self.log.bank[self.log.exercise_code(str(exercise))]
        note = " ".join([*notes, again(own, target)]).strip()
        return Case(own, Target(target), self._context(code), note)

    def class_cases(self, exercise: Id | None = None) -> Iterator[Case]:
        """A case for every student, in the log's order."""
        return (self.next_case(student, exercise) for student in self.log.students)

    def sampled_cases(self, count: int) -> Iterator[Case]:
        """Replays of `count` answers, drawn by the seed from those that have an earlier one."""
        log, rows = self.log, np.flatnonzero(self.log.position > 0)
        if count < 1 or not len(rows):
            raise InputError(
                f"{log.source}: a sample needs a size, and a student with two answers."
            )
        drawn = np.random.default_rng(self.pipeline.settings.seed).permutation(rows)[:count]
        for code, position in zip(log.student[drawn], log.position[drawn], strict=True):
            yield self._replay(str(log.students[code]), int(position) + 1)

    def model_for(self, student: Id) -> Predictor[Any]:
        """The one that has not learnt from this student."""
        return self._context(self.log.student_code(str(student))).model

    def _replay(self, student: Id, at: int) -> Case:
        code = self.log.student_code(str(student))
        own = self.log.of_students([code])
        who = f"student {own.students[0]!r}"
        if (at := whole_number("at", at, least=1)) > len(own):
            raise InputError(f"{own.source}: {who} has answers 1 to {len(own)}, so none is #{at}.")
        fitted = self.pipeline.fitted
        if fitted is not None and fitted.learnt_from(own)[0] >= at:
            raise InputError(
                f"The model was fitted on answer #{at} of {who}, so it can't predict it. "
                "Leave out --model, or fit it on other students."
            )
        query = Queries.at_rows(own, np.array([at - 1]))
        note = (
            f"This is a replay from just before answer #{at}, which is hidden with all later ones."
        )
        return Case(query.past(0), query.target(0), self._context(code), note)

    def _context(self, student: int) -> Context:
        fitted = self.pipeline.fitted
        ready = fitted is not None and fitted.knowledge_filter() is not None
        with self._fitting:  # threads that need one fit wait for it
            context = self._fitted_without(-1 if ready else self._folds[student])
            others = self._cohort.without(student)
        if context.task.has_own_nodes:  # they could read the whole log behind that view
            others = Cohort(self.log.of_students(np.arange(len(self.log.students)) != student))
        return replace(context, cohort=others)

    def _fit_without(self, fold: int) -> Context:
        return self.pipeline.context(self.log.of_students(self._folds != fold), others=self._cohort)

    @cached_property
    def _folds(self) -> Ints:
        count = len(self.log.students)
        return student_folds(self.log, count if count <= _ONE_BY_ONE else _FOLDS)

    @cached_property
    def _cohort(self) -> Cohort:
        return Cohort(self.log)

    @cached_property
    def _chooser(self) -> TargetChooser:
        return TargetChooser(self.log)


def again(own: Log, target: Exercise) -> str:
    """The note for a target that the student has answered before."""
    earlier = np.flatnonzero(own.exercise == own.exercise_code(target.id))
    if not len(earlier):
        return ""
    last = f"#{earlier[-1] + 1}, {outcome(bool(own.correct[earlier[-1]]))}"
    return f"The student has already answered it ({last}), so this predicts a new attempt."
