"""The routes that store a course's records: its answers, exercises and links."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Header, Path, Query, Request

from ..fields import LONGEST_ID, QueryId
from ..request_schemas import MOST_LINKS, MOST_ROWS, AnswerChanges, AnswerRow, ExerciseRow, LinkRow
from ..response_schemas import AnswerResponse, ExerciseResponse, LinkResponse, PostResponse
from .parameters import DEFAULT_COURSE, CourseParameter, ServiceParameter

answers_router = APIRouter(tags=["Answers"])
exercises_router = APIRouter(tags=["Exercises"])

# Two answers, so that one is left for the other examples once the first is voided.
_EXAMPLE = [
    {"student": "ann", "exercise": "q1", "correct": 1, "concepts": ["Adding"]},
    {"student": "ann", "exercise": "q2", "correct": 0, "concepts": ["Fractions"]},
]
_AnswerRows = Annotated[
    list[AnswerRow], Body(max_length=MOST_ROWS, fail_fast=True, examples=[_EXAMPLE])
]
_ExerciseRows = Annotated[list[ExerciseRow], Body(max_length=MOST_ROWS, fail_fast=True)]
_LinkRows = Annotated[list[LinkRow], Body(max_length=MOST_LINKS, fail_fast=True)]
_AnswerId = Annotated[
    str,
    Path(pattern="^[0-9a-f]{16}-[0-9]{1,9}$", description="An id from the reply of POST /answers."),
]
_IdempotencyKey = Annotated[
    str | None,
    Header(min_length=1, max_length=LONGEST_ID, description="A repeat with it counts once."),
]
_NextExercise = Annotated[
    QueryId | None,
    Query(alias="next", description="Also predict this exercise, for the rows' one student."),
]


@answers_router.post("/answers", response_model=PostResponse, response_model_exclude_unset=True)
def post_answers(
    request: Request,
    service: ServiceParameter,
    rows: _AnswerRows,
    course: CourseParameter = DEFAULT_COURSE,
    next_exercise: _NextExercise = None,
    idempotency_key: _IdempotencyKey = None,
) -> Any:
    """Store rows of a log, all or none. An exercise that is new is created."""
    reply = service.post_answers(course, rows, idempotency_key, next_exercise)
    if not reply["repeated"]:
        request.app.state.metrics.answers.inc(len(rows))
    return reply


@answers_router.get("/answers")
def get_log(
    service: ServiceParameter, course: CourseParameter = DEFAULT_COURSE
) -> list[dict[str, Any]]:
    """The answers that count, as a log that every whykt command reads."""
    return service.answer_rows(course)


@answers_router.patch("/answers/{answer}", response_model=AnswerResponse)
def amend_answer(
    service: ServiceParameter,
    answer: _AnswerId,
    new: AnswerChanges,
    course: CourseParameter = DEFAULT_COURSE,
) -> Any:
    """Change some of an answer's columns."""
    return service.answers.amend(course, answer, new.changes())


@answers_router.delete("/answers/{answer}", response_model=AnswerResponse)
def void_answer(
    service: ServiceParameter, answer: _AnswerId, course: CourseParameter = DEFAULT_COURSE
) -> Any:
    """Set an answer aside. It stays in the student's export, and can be restored."""
    return service.answers.amend(course, answer, {"void": True})


@exercises_router.post("/exercises")
def post_exercises(
    service: ServiceParameter, rows: _ExerciseRows, course: CourseParameter = DEFAULT_COURSE
) -> dict[str, int]:
    """Add exercises, or retag, reword or retire those that exist."""
    service.post_exercises(course, rows)
    return {"exercises": len({row.exercise for row in rows})}


@exercises_router.get("/exercises", response_model=list[ExerciseResponse])
def get_exercises(service: ServiceParameter, course: CourseParameter = DEFAULT_COURSE) -> Any:
    """The course's exercises, as a table for `--exercises`."""
    return service.exercise_rows(course)


@exercises_router.put("/links")
def put_links(
    service: ServiceParameter, rows: _LinkRows, course: CourseParameter = DEFAULT_COURSE
) -> dict[str, int]:
    """Replace all of the course's links from prerequisites to the concepts that build on them."""
    links = {(row.prerequisite, row.concept) for row in rows}
    service.replace_links(course, links)
    return {"links": len(links)}


@exercises_router.get("/links", response_model=list[LinkResponse])
def get_links(service: ServiceParameter, course: CourseParameter = DEFAULT_COURSE) -> Any:
    """The links that count, as a table for `--links`."""
    return service.link_rows(course)
