"""What a course's token may reach. `SecurityMiddleware` has already refused unknown callers."""

from fastapi import Request

from ...records.cell_text import normalise
from ..errors import RequestError
from .parameters import DEFAULT_COURSE


async def refuse_other_courses(request: Request) -> None:
    """Refuse a course's token unless every `course` in the query is its own."""
    own = request.state.token_course
    asked = request.query_params.getlist("course") or [DEFAULT_COURSE]
    if own is not None and any(normalise(course) != own for course in asked):
        raise RequestError(f"This token opens only the course {own!r}. Give it as `course`.", 403)


async def refuse_course_tokens(request: Request) -> None:
    """Refuse any course's token."""
    if request.state.token_course is not None:
        raise RequestError("This route needs the server's token, not a course's.", 403)
