"""What is known of one student."""

import json
from collections.abc import Iterable
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Path, Query
from fastapi.sse import EventSourceResponse, ServerSentEvent

from ..explaining import Event
from ..fields import QueryId
from ..response_schemas import Advice, Erased, Export, Mastery, Prediction, Run
from ..service import Service
from ..trace_store import load_trace
from .parameters import DEFAULT_COURSE, Course, Exercise, Student

MOST_RECOMMENDED = 100

_Names = Annotated[list[QueryId] | None, Query(description="Repeat it for each name.")]


def add_tracing(app: FastAPI, service: Service) -> None:
    @app.get("/prediction", tags=["Tracing"], response_model=Prediction)
    def get_prediction(
        student: Student, exercise: Exercise, course: Course = DEFAULT_COURSE
    ) -> Any:
        """The model's chance of a right answer. The student need not have answered yet."""
        return service.predict(course, student, exercise)

    @app.get("/mastery", tags=["Tracing"], response_model=Mastery)
    def get_mastery(student: Student, course: Course = DEFAULT_COURSE) -> Any:
        """The knowledge state, for each concept that the student has met."""
        return service.mastery(course, student)

    @app.get("/recommendations", tags=["Tracing"], response_model=Advice)
    def get_recommendations(
        student: Student,
        count: Annotated[int, Query(ge=1, le=MOST_RECOMMENDED)] = 5,
        concepts: _Names = None,
        candidates: _Names = None,
        exclude: _Names = None,
        revisit: bool = False,
        course: Course = DEFAULT_COURSE,
    ) -> Any:
        """The next exercises, best first, with the options of `whykt recommend`."""
        names = {"concepts": concepts, "candidates": candidates, "exclude": exclude}
        return service.recommend(course, student, count=count, revisit=revisit, **names)

    def start_trace(
        student: Student,
        exercise: Annotated[QueryId | None, Query()] = None,
        course: Course = DEFAULT_COURSE,
    ) -> Iterable[Event]:
        return service.explain(course, student, exercise)

    @app.get("/trace", tags=["Tracing"], response_class=EventSourceResponse)
    def get_trace(
        events: Annotated[Iterable[Event], Depends(start_trace)],
    ) -> Iterable[ServerSentEvent]:
        """Run the graph, by default on the exercise that is recommended first.

        Server-sent events: a `step` for each node, and then the `trace` or an `error`. The
        trace's `run` is its id at /runs.
        """
        for name, data in events:
            yield ServerSentEvent(event=name, raw_data=json.dumps(data))

    @app.get("/runs/{run}", tags=["Tracing"], response_model=Run)
    def get_run(
        run: Annotated[str, Path(pattern="^[0-9a-f]{24}$")], course: Course = DEFAULT_COURSE
    ) -> Any:
        """A stored explanation, with all that each node read, asked and gave."""
        return load_trace(service.database, course, run)


def add_privacy(app: FastAPI, service: Service) -> None:
    @app.get("/student", tags=["A student's data"], response_model=Export)
    def export_student(student: Student, course: Course = DEFAULT_COURSE) -> Any:
        """Their answers, traces and cached LLM replies."""
        return service.export(course, student)

    @app.delete("/student", tags=["A student's data"], response_model=Erased)
    def erase_student(student: Student, course: Course = DEFAULT_COURSE) -> Any:
        """Erase their answers, and every trace and cached reply that they fed."""
        return service.erase(course, student)
