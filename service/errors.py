"""The ways in which a request can fail, and the reply that each gets."""

import logging
from typing import Any

from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy import exc

from ..records import InputError, WhyktError

STORAGE_ERRORS = (exc.DBAPIError, exc.TimeoutError, OSError)
EXPECTED_ERRORS = (RequestValidationError, WhyktError, *STORAGE_ERRORS)

_MOST_CAUSES = 5  # in one reply
_RETRY_SOON = {"Retry-After": "5"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: _RETRY_SOON, 503: _RETRY_SOON}


class RequestError(WhyktError):
    """A request that is refused, and that changes nothing.

    Args:
        cause: The message for the caller.
        status: The HTTP status, if it isn't the class's own.
    """

    status = 422

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status or self.status


class NotFoundError(RequestError):
    """The request names something that the course doesn't have."""

    status = 404


class ConflictError(RequestError):
    """The request doesn't fit what is stored."""

    status = 409


class BusyError(RequestError):
    """The request is over a limit for now, and can be repeated."""

    status = 429


def error_response(error: Exception) -> JSONResponse:
    """The reply to one of `EXPECTED_ERRORS`: `{"detail": CAUSE}`, with a 4xx or a 503."""
    status, cause = status_and_cause(error)
    return JSONResponse({"detail": cause}, status, _HEADERS.get(status))


def status_and_cause(error: Exception) -> tuple[int, str]:
    if isinstance(error, RequestError):
        status, cause = error.status, str(error)
    elif isinstance(error, RequestValidationError):
        status, cause = 422, " ".join(map(_describe_invalid, error.errors()[:_MOST_CAUSES]))
    elif isinstance(error, InputError):
        status, cause = 409, str(error)
    elif isinstance(error, STORAGE_ERRORS):
        status, cause = 503, log_storage_error(error)
    else:
        status, cause = 503, str(error)
    return status, cause


def log_storage_error(error: Exception) -> str:
    """Log one line about one of `STORAGE_ERRORS`, and return that line for the caller."""
    if isinstance(error, OSError):
        message = f"The server can't use its disk ({error.strerror or error})."
    else:
        message = f"The database can't be used ({first_line(error)})."
    logging.getLogger(__name__).error(message)
    return message


def first_line(error: Exception) -> str:
    """The start of the database's own message. Its further lines may quote a student's row."""
    return str(getattr(error, "orig", error)).strip().partition("\n")[0]


def _describe_invalid(error: dict[str, Any]) -> str:
    """Where one of pydantic's errors is, and what is wrong. Rows count from 1."""
    if error["type"] == "json_invalid":
        return f"The body is not JSON: {error['ctx']['error']} at character {error['loc'][-1]}."
    parts = error["loc"][1:] or error["loc"]
    place = ", ".join(f"row {part + 1}" if isinstance(part, int) else part for part in parts)
    return f"{place}: {error['msg'].removeprefix('Value error, ')}."
