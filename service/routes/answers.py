"""Answers and exercises."""

from typing import Annotated, Any

from fastapi import Body, FastAPI, Header, Path, Query

from ..fields import LONGEST_ID, QueryId
from ..request_schemas import MOST_ROWS, Amendment, AnswerRow, ExerciseRow
from ..response_schemas import Stored, StoredAnswer, StoredExercise
from ..service import Service
from .parameters import DEFAULT_COURSE, Course

_EXAMPLE = [
    {"student": "ann", "exercise": "q1", "correct": 1, "concepts": ["Adding"]},
    {"student": "ann", "exercise": "q2", "correct": 0, "concepts": ["Fractions"]},
]

_Rows = Body(max_length=MOST_ROWS, fail_fast=True)
# Two answers, so that one is left for the other examples once the first is voided.
_AnswerRows = Body(max_length=MOST_ROWS, fail_fast=True, examples=[_EXAMPLE])
_AnswerId = Annotated[
    str,
    Path(pattern="^[0-9a-f]{16}-[0-9]{1,9}$", description="An id from the reply of POST /answers."),
]
_Key = Header(min_length=1, max_length=LONGEST_ID, description="A repeat with it counts once.")
_Next = Query(alias="next", description="Also predict this exercise, for the rows' one student.")


def add_answers(app: FastAPI, service: Service) -> None:
    @app.post(
        "/answers", tags=["Answers"], response_model=Stored, response_model_exclude_unset=True
    )
    def post_answers(
        rows: Annotated[list[AnswerRow], _AnswerRows],
        course: Course = DEFAULT_COURSE,
        following: Annotated[QueryId | None, _Next] = None,
        idempotency_key: Annotated[str | None, _Key] = None,
    ) -> Any:
        """Store rows of a log, all or none. An exercise that is new is created."""
        return service.post(course, rows, idempotency_key, following)

    @app.get("/answers", tags=["Answers"], response_model=list[dict[str, Any]])
    def get_log(course: Course = DEFAULT_COURSE) -> Any:
        """The answers that count, as a log that every whykt command reads."""
        return service.log_rows(course)

    @app.patch("/answers/{answer}", tags=["Answers"], response_model=StoredAnswer)
    def amend_answer(answer: _AnswerId, new: Amendment, course: Course = DEFAULT_COURSE) -> Any:
        """Change some of an answer's columns."""
        return service.ledger.amend(course, answer, new.changes())

    @app.delete("/answers/{answer}", tags=["Answers"], response_model=StoredAnswer)
    def void_answer(answer: _AnswerId, course: Course = DEFAULT_COURSE) -> Any:
        """Set an answer aside. It stays in the student's export, and can be restored."""
        return service.ledger.amend(course, answer, {"void": True})


def add_exercises(app: FastAPI, service: Service) -> None:
    @app.post("/exercises", tags=["Exercises"])
    def post_exercises(
        rows: Annotated[list[ExerciseRow], _Rows], course: Course = DEFAULT_COURSE
    ) -> dict[str, int]:
        """Add exercises, or retag, reword or retire those that exist."""
        service.list_exercises(course, rows)
        return {"exercises": len({row.exercise for row in rows})}

    @app.get("/exercises", tags=["Exercises"], response_model=list[StoredExercise])
    def get_exercises(course: Course = DEFAULT_COURSE) -> Any:
        """The course's exercises, as a table for `--exercises`."""
        return service.courses.current(course).catalog.rows()
