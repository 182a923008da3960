"""The routes that only the server's token opens: all courses, their tokens, and metrics."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from ..errors import ConflictError
from ..listings import course_page
from ..response_schemas import CoursesResponse, NewTokenResponse, TokenResponse
from .parameters import (
    DEFAULT_COURSE,
    PAGE_SIZE,
    AfterParameter,
    CourseParameter,
    LimitParameter,
    ServiceParameter,
)

router = APIRouter(tags=["The server"])

_TokenId = Annotated[
    str, Path(pattern="^[0-9a-f]{16}$", description="The token's `id`, not the token itself.")
]


@router.get("/courses", response_model=CoursesResponse)
def list_courses(
    service: ServiceParameter, after: AfterParameter = None, limit: LimitParameter = PAGE_SIZE
) -> Any:
    """A page of the courses, by name."""
    return course_page(service.database, after, limit)


@router.post("/tokens", response_model=NewTokenResponse)
def issue_token(
    request: Request, service: ServiceParameter, course: CourseParameter = DEFAULT_COURSE
) -> Any:
    """Make a token that opens this course alone. Only this reply shows it."""
    if not request.app.state.has_token:
        raise ConflictError(
            "This server has no token, so every course is open to every caller. "
            "Start it with WHYKT_TOKEN or --token-file."
        )
    return service.tokens.issue(course)


@router.get("/tokens", response_model=list[TokenResponse])
def list_tokens(service: ServiceParameter, course: CourseParameter = DEFAULT_COURSE) -> Any:
    """The ids of the course's tokens, oldest first."""
    return service.tokens.of_course(course)


@router.delete("/tokens/{token_id}", response_model=TokenResponse)
def revoke_token(
    service: ServiceParameter, token_id: _TokenId, course: CourseParameter = DEFAULT_COURSE
) -> Any:
    """Revoke a token, on every server at once."""
    return service.tokens.revoke(course, token_id)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(request: Request) -> Response:
    """This process's metrics, for Prometheus. They name no student and no course."""
    text = generate_latest(request.app.state.metrics.registry)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
