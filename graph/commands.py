"""The functions behind `whykt trace` and `whykt demo`."""

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any

from ..llm import BudgetSpent
from ..records import LogSource, Source
from ..records.demo import demo_class
from ..records.output import replacing
from ..records.progress import progress
from .result import Trace
from .tracer import Id, Tracer


def trace(
    log: LogSource,
    student: Id,
    exercise: Id | None = None,
    *,
    at: int | None = None,
    exercises: Source | None = None,
    **settings: Any,
) -> Trace:
    """Trace one student. With neither `exercise` nor `at`, an exercise is chosen: see `note`."""
    tracer = Tracer(log, exercises, **settings)
    if at is None:
        return tracer.pipeline.run(tracer.next_case(student, exercise))
    return tracer.trace(student, exercise, at=at)


def trace_all(
    log: LogSource, exercise: Id | None = None, *, exercises: Source | None = None, **settings: Any
) -> Iterator[Trace]:
    """Trace every student, on `exercise` or on one chosen for each."""
    tracer = Tracer(log, exercises, **settings)
    traces = tracer.pipeline.run_many(tracer.class_cases(exercise))
    return iter(progress(traces, "Tracing students", len(tracer.log.students)))


def write_traces(traces: Iterable[Trace], path: str | os.PathLike[str]) -> dict[str, Any]:
    """Write a line of JSON a trace. If the LLM's budget runs out, what is done is kept."""
    summary: dict[str, Any] = {"out": str(path), "students": 0, "failed": 0, "stopped": None}
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        try:
            for each in traces:
                file.write(json.dumps(each.to_dict(), ensure_ascii=False) + "\n")
                summary["students"] += 1
                summary["failed"] += bool(each.failures)
        except BudgetSpent as error:
            summary["stopped"] = str(error)
    return summary


def demo(student: Id = "s1", **settings: Any) -> Trace:
    """Trace a student of the simulated demo class."""
    return trace(demo_class(), student, **settings)
