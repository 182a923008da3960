"""The routes about one student: tracing them, and exporting or erasing their data."""

import json
from collections.abc import Iterable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query
from fastapi.sse import EventSourceResponse, ServerSentEvent

from ..explaining import TraceEvent
from ..fields import QueryId
from ..response_schemas import (
    ErasureResponse,
    ExportResponse,
    MasteryResponse,
    PredictionResponse,
    RecommendationsResponse,
    RunResponse,
)
from ..trace_store import load_trace
from .parameters import (
    DEFAULT_COURSE,
    CourseParameter,
    ExerciseParameter,
    NowParameter,
    ServiceParameter,
    StudentParameter,
)

MOST_RECOMMENDED = 100

tracing_router = APIRouter(tags=["Tracing"])
privacy_router = APIRouter(tags=["A student's data"])

_Names = Annotated[list[QueryId] | None, Query(description="Repeat it for each name.")]
_Success = Annotated[
    float | None, Query(gt=0, lt=1, description="The share of right answers to aim for, as 0.75.")
]
_RunId = Annotated[str, Path(pattern="^[0-9a-f]{24}$", description="The `run` of a trace.")]


@tracing_router.get("/prediction", response_model=PredictionResponse)
def get_prediction(
    service: ServiceParameter,
    student: StudentParameter,
    exercise: ExerciseParameter,
    now: NowParameter = None,
    course: CourseParameter = DEFAULT_COURSE,
) -> Any:
    """The model's chance of a right answer. The student need not have answered yet."""
    return service.predict(course, student, exercise, now)


@tracing_router.get("/mastery", response_model=MasteryResponse)
def get_mastery(
    service: ServiceParameter,
    student: StudentParameter,
    now: NowParameter = None,
    course: CourseParameter = DEFAULT_COURSE,
) -> Any:
    """The knowledge state, for each concept that the student has met."""
    return service.mastery(course, student, now)


@tracing_router.get("/recommendations", response_model=RecommendationsResponse)
def get_recommendations(
    service: ServiceParameter,
    student: StudentParameter,
    count: Annotated[int, Query(ge=1, le=MOST_RECOMMENDED)] = 5,
    concepts: _Names = None,
    candidates: _Names = None,
    exclude: _Names = None,
    revisit: bool = False,
    success: _Success = None,
    now: NowParameter = None,
    course: CourseParameter = DEFAULT_COURSE,
) -> Any:
    """The next exercises and the student's progress, with the options of `whykt recommend`."""
    scope = {"concepts": concepts, "candidates": candidates, "exclude": exclude}
    return service.recommend(
        course, student, count, revisit=revisit, success=success, now=now, **scope
    )


def _start_trace(
    service: ServiceParameter,
    student: StudentParameter,
    exercise: Annotated[QueryId | None, Query()] = None,
    rate: Annotated[
        list[QueryId] | None,
        Query(description="A teacher's correction, as Ratios=good. Repeatable."),
    ] = None,
    suppose: Annotated[
        list[QueryId] | None,
        Query(description="Another answer to imagine first, as 12=right. Repeatable."),
    ] = None,
    now: NowParameter = None,
    course: CourseParameter = DEFAULT_COURSE,
) -> Iterable[TraceEvent]:
    """A dependency runs before the stream begins, so its refusal can still be a 4xx."""
    return service.explain(course, student, exercise, rate=rate, now=now, suppose=suppose)


@tracing_router.get("/trace", response_class=EventSourceResponse)
def get_trace(
    events: Annotated[Iterable[TraceEvent], Depends(_start_trace)],
) -> Iterable[ServerSentEvent]:
    """Run the graph, by default on the exercise that is recommended first.

    Server-sent events: a `step` for each node, and then the `trace` or an `error`. The trace's
    `run` is its id at /runs.
    """
    for name, data in events:
        yield ServerSentEvent(event=name, raw_data=json.dumps(data))


@tracing_router.get("/runs/{run}", response_model=RunResponse)
def get_run(
    service: ServiceParameter, run: _RunId, course: CourseParameter = DEFAULT_COURSE
) -> Any:
    """A stored explanation, with all that each node read, asked and gave."""
    return load_trace(service.database, course, run)


@privacy_router.get("/student", response_model=ExportResponse)
def export_student(
    service: ServiceParameter, student: StudentParameter, course: CourseParameter = DEFAULT_COURSE
) -> Any:
    """Their answers, traces and cached LLM replies, and their number in reports."""
    return service.export(course, student)


@privacy_router.delete("/student", response_model=ErasureResponse)
def erase_student(
    service: ServiceParameter, student: StudentParameter, course: CourseParameter = DEFAULT_COURSE
) -> Any:
    """Erase their answers, and every trace and cached reply that they fed."""
    return service.erase(course, student)
