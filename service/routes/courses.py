"""The routes about a course as a whole: its students, its report and its model."""

from asyncio import wrap_future
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import literal, select

from ... import models
from ..listings import student_page
from ..response_schemas import ModelResponse, StudentsResponse
from .parameters import (
    DEFAULT_COURSE,
    PAGE_SIZE,
    AfterParameter,
    CourseParameter,
    LimitParameter,
    NowParameter,
    ServiceParameter,
)

router = APIRouter(tags=["Class"])

_MEDIA_TYPES = {"html": "text/html", "json": "application/json"}


class _ModelFileResponse(Response):
    media_type = "application/octet-stream"


@router.get("/students", response_model=StudentsResponse)
def list_students(
    service: ServiceParameter,
    after: AfterParameter = None,
    limit: LimitParameter = PAGE_SIZE,
    course: CourseParameter = DEFAULT_COURSE,
) -> Any:
    """A page of the course's students, by id."""
    return student_page(service.database, course, after, limit)


# The routes that wait for a job are asynchronous, so that they hold none of the server's threads.
@router.get("/report", responses={200: {"content": {"text/html": {}}}})
async def get_report(
    service: ServiceParameter,
    output_format: Annotated[Literal["html", "json"], Query(alias="format")] = "html",
    hide_names: bool = False,
    now: NowParameter = None,
    course: CourseParameter = DEFAULT_COURSE,
) -> Response:
    """The page of `whykt report`, or its findings as JSON."""
    job = await run_in_threadpool(service.report, course, hide_names, now and now.isoformat())
    report = await wrap_future(job)
    return Response(report[output_format], media_type=_MEDIA_TYPES[output_format])


@router.get("/model", response_model=ModelResponse)
def get_model(service: ServiceParameter, course: CourseParameter = DEFAULT_COURSE) -> Any:
    """Which model the course uses."""
    return service.describe_model(course)


@router.get("/model/file", response_class=_ModelFileResponse)
def get_model_file(service: ServiceParameter, course: CourseParameter = DEFAULT_COURSE) -> Response:
    """The model as a file for `--model`."""
    return _ModelFileResponse(models.to_bytes(service.courses.current(course).model))


@router.post("/fit", response_model=ModelResponse)
async def refit(service: ServiceParameter, course: CourseParameter = DEFAULT_COURSE) -> Any:
    """Fit the model on the course's answers. The old one serves until this replies."""
    job = await run_in_threadpool(service.refit, course)
    await wrap_future(job)
    return await run_in_threadpool(service.describe_model, course)


@router.delete("/fit", response_model=ModelResponse)
def drop_fit(service: ServiceParameter, course: CourseParameter = DEFAULT_COURSE) -> Any:
    """Go back to the model that the service started from."""
    service.use_model(course, None)
    return service.describe_model(course)


@router.get("/health", openapi_extra={"security": []})
def get_health(
    service: ServiceParameter, course: CourseParameter = DEFAULT_COURSE
) -> dict[str, bool]:
    """Whether the database answers. That is the same for every course."""
    return {"ok": bool(service.database.read(select(literal(1))))}
