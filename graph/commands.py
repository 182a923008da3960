"""The functions behind `whykt trace` and `whykt demo`."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, Generic, TypeVar, Unpack, cast

from ..llm import BudgetSpent
from ..models.mastery.ratings import RatingSpec
from ..records import LogSource, Source
from ..records.moments import Moment
from ..utils.output import FileKind, FilePath, check_outputs, replacing
from ..utils.progress import progress
from .cluster import workers_at
from .estimate import Approval, ask_approval, warn_of_llm
from .held_out import HeldOutModels
from .request import Id, Supposed, trace_request
from .result import Trace
from .settings import TraceOptions
from .tracer import Tracer

T = TypeVar("T")

TRACES = FileKind.with_signature(
    "a file of traces", r'{"student": ".*", "exercise": ".*", "probability": [^,]*, "verdict": '
)


def trace(
    log: LogSource,
    student: Id,
    exercise: Id | None = None,
    *,
    at: int | None = None,
    rate: RatingSpec | None = None,
    now: Moment | None = None,
    suppose: Supposed | None = None,
    exercises: Source | None = None,
    approve: Approval | None = None,
    **options: Unpack[TraceOptions],
) -> Trace:
    """Say what one student knows, how they will do on an exercise, and why.

    For several traces of one log, a `Tracer` is quicker, as it keeps its fits.

    Args:
        log: Files, a folder, a data set's name, a DataFrame or a `Log`.
        student: The student's id.
        exercise: Predict this, after their whole history. By default one is chosen.
        at: Or replay their Nth answer, from the ones before it.
        rate: A teacher's corrections, as `{"Ratios": "good"}` or `["Ratios=good"]`. With `good@12`,
            it was given after answer #12, and later answers count against it.
        now: The date up to which mastery fades. By default that of the student's latest answer.
        suppose: Further answers to imagine first, as `{"12": "right"}` or `["12=right"]`.
        exercises: A table of exercises, as for `read_log`.
        approve: Is given an estimate of the LLM's cost before any call, and may raise to stop.
        options: The fields of `Settings`.

    Example:
        >>> trace("demo", "s1", "5", select="similar", store=False).prediction.verdict
        'wrong'
    """
    tracer = Tracer(log, exercises, **options)
    request = trace_request(student, exercise, at=at, rate=rate, now=now, suppose=suppose)
    tracer.first_state(request)  # a bad request fails before anything is approved
    ask_approval(approve, tracer, [request])
    return tracer.run(request)


def trace_all(
    log: LogSource,
    exercise: Id | None = None,
    *,
    now: Moment | None = None,
    exercises: Source | None = None,
    approve: Approval | None = None,
    ray: str | None = None,
    **options: Unpack[TraceOptions],
) -> Iterator[Trace]:
    """Trace every student, in the log's order.

    Args:
        log: As for `trace`, and so are `now`, `exercises`, `approve` and `options`.
        exercise: Predict this for everyone. By default one is chosen for each.
        ray: The address of a Ray cluster to spread the work over.

    Example:
        >>> len(list(trace_all("demo", "5", select="recent", model="irt", store=False)))
        30
    """
    tracer = Tracer(log, exercises, **options)
    requests = [trace_request(student, exercise, now=now) for student in tracer.log.students]
    tracer.first_state(requests[0])  # a bad request fails before any fit

    def traces() -> Iterator[Any]:
        with workers_at(ray) as workers:
            warn_of_llm(workers, tracer.chat is not None)
            cast(HeldOutModels, tracer.models).fit_all(workers)
            tracer.model_for(tracer.log.students[0])  # which fits the filter here, and only once
            ask_approval(approve, tracer, requests)
            yield
            done = tracer.run_many(requests, workers)
            yield from progress(done, "Tracing students", len(requests))

    next(started := traces())  # so errors come now, and dropping the iterator ends the connection
    return started


class WithinBudget(Generic[T]):
    """Traces until the LLM's budget runs out; `stopped` then says why."""

    def __init__(self, traces: Iterable[T]) -> None:
        self._traces = traces
        self.stopped: str | None = None

    def __iter__(self) -> Iterator[T]:
        try:
            yield from self._traces
        except BudgetSpent as error:
            self.stopped = str(error)


def write_traces(traces: Iterable[Trace], path: FilePath, *, force: bool = False) -> dict[str, Any]:
    """Write a line of JSON a trace. If the LLM's budget runs out, what is done is kept."""
    check_outputs((path, TRACES), force=force)
    done, students, failed = WithinBudget(traces), 0, 0
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        for each in done:
            file.write(json.dumps(each.to_dict(), ensure_ascii=False) + "\n")
            students, failed = students + 1, failed + bool(each.failures)
    return {"out": str(path), "students": students, "failed": failed, "stopped": done.stopped}
