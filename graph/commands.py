"""The functions behind `whykt trace` and `whykt demo`."""

import json
import logging
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from ..llm import BudgetSpent
from ..records import LogSource, Source
from ..records.demo import demo_class
from ..records.output import FileKind, check_outputs, replacing
from ..records.progress import progress
from .cluster import workers_at
from .cluster.portable import ON_THIS_MACHINE
from .estimate import SAMPLE, Approval, estimate
from .pipeline import Case, Pipeline
from .result import Trace
from .tracer import Id, Tracer
from .whole_class import ClassTracer

TRACES = FileKind.with_signature(
    "a file of traces", r'{"student": ".*", "exercise": ".*", "probability": [^,]*, "verdict": '
)


def trace(
    log: LogSource,
    student: Id,
    exercise: Id | None = None,
    *,
    at: int | None = None,
    exercises: Source | None = None,
    approve: Approval | None = None,
    **settings: Any,
) -> Trace:
    """Trace one student. With neither `exercise` nor `at`, an exercise is chosen: see `note`."""
    tracer = Tracer(log, exercises, **settings)
    case = (
        tracer.next_case(student, exercise) if at is None else tracer.case(student, exercise, at=at)
    )
    case = replace(case, context=replace(case.context, unfinished=True))
    return next(run_approved(tracer.pipeline, [case], 1, approve))


def trace_all(
    log: LogSource,
    exercise: Id | None = None,
    *,
    exercises: Source | None = None,
    approve: Approval | None = None,
    ray: str | None = None,
    **settings: Any,
) -> Iterator[Trace]:
    """Trace every student, on `exercise` or on one chosen for each. `ray` is a cluster to use."""
    tracer = ClassTracer(log, exercises, **settings)
    total = len(tracer.log.students)
    if exercise is not None:
        tracer.log.exercise_code(str(exercise))  # fails before any fit

    def traces() -> Iterator[Any]:
        with workers_at(ray) as workers:
            if workers.remote and tracer.pipeline.chat:
                logging.getLogger(__name__).warning(ON_THIS_MACHINE)
            tracer.fit(workers)
            _approve(tracer.pipeline, tracer.class_cases(exercise), total, approve)
            yield
            yield from progress(tracer.trace_class(workers, exercise), "Tracing students", total)

    next(started := traces())  # so errors come now, and dropping the iterator ends the connection
    return started


def run_approved(
    pipeline: Pipeline, cases: Iterable[Case], total: int, approve: Approval | None
) -> Iterator[Trace]:
    """`Pipeline.run_many`, once `approve` has seen an estimate from the first few cases."""
    cases = iter(cases)
    sample = list(islice(cases, SAMPLE))
    _approve(pipeline, sample, total, approve)
    return pipeline.run_many(chain(sample, cases))


def _approve(
    pipeline: Pipeline, cases: Iterable[Case], total: int, approve: Approval | None
) -> None:
    if approve:
        sample = list(islice(cases, SAMPLE if pipeline.chat else 0))
        approve(estimate(pipeline, sample, total), bool(pipeline.chat and pipeline.chat.remote))


class WithinBudget:
    """Traces until the LLM's budget runs out; `stopped` then says why."""

    def __init__(self, traces: Iterable[Trace]) -> None:
        self._traces = traces
        self.stopped: str | None = None

    def __iter__(self) -> Iterator[Trace]:
        try:
            yield from self._traces
        except BudgetSpent as error:
            self.stopped = str(error)


def write_traces(
    traces: Iterable[Trace], path: str | os.PathLike[str], *, force: bool = False
) -> dict[str, Any]:
    """Write a line of JSON a trace. If the LLM's budget runs out, what is done is kept."""
    check_outputs((path, TRACES), force=force)
    done, students, failed = WithinBudget(traces), 0, 0
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        for each in done:
            file.write(json.dumps(each.to_dict(), ensure_ascii=False) + "\n")
            students, failed = students + 1, failed + bool(each.failures)
    return {"out": str(path), "students": students, "failed": failed, "stopped": done.stopped}


def demo(student: Id = "s1", **settings: Any) -> Trace:
    """Trace a student of the simulated demo class; by default with nothing to download."""
    settings.setdefault("select", "similar")
    return trace(demo_class(), student, **settings)
