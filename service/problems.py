"""An error as a reply that names its cause."""

import logging
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy import exc
from starlette.routing import Match

from ..records import InputError, WhyktError
from .errors import Refusal

STORAGE_ERRORS = (exc.DBAPIError, exc.TimeoutError, OSError)
EXPECTED = (RequestValidationError, WhyktError, *STORAGE_ERRORS)
_SOON = {"Retry-After": "5"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: _SOON, 503: _SOON}


def problem(error: Exception) -> JSONResponse:
    status, cause = 409 if isinstance(error, InputError) else 503, str(error)
    if isinstance(error, Refusal):
        status = error.status
    elif isinstance(error, RequestValidationError):
        status, cause = 422, " ".join(map(_fault, error.errors()[:5]))
    elif isinstance(error, STORAGE_ERRORS):
        cause = storage_failure(error)
    return JSONResponse({"detail": cause}, status, _HEADERS.get(status))


def storage_failure(error: Exception) -> str:
    """Log one line on a failure of the database or the disk, and return it for the caller."""
    if isinstance(error, OSError):
        message = f"The server can't use its disk ({error.strerror or error})."
    else:
        # PostgreSQL's further lines may quote a student's row.
        cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        message = f"The database can't be used ({cause})."
    logging.getLogger(__name__).error(message)
    return message


async def wrong_method(request: Request, _: Exception) -> JSONResponse:
    """Starlette would name the methods of only the first route with this path."""
    routes = (each for each in request.app.routes if each.matches(request.scope)[0] != Match.NONE)
    allowed = ", ".join(sorted({m for each in routes for m in getattr(each, "methods", ["GET"])}))
    return JSONResponse({"detail": f"This path takes {allowed}."}, 405, {"Allow": allowed})


def _fault(fault: dict[str, Any]) -> str:
    """Where it is and what is wrong. Rows count from 1."""
    if fault["type"] == "json_invalid":
        return f"The body is not JSON: {fault['ctx']['error']} at character {fault['loc'][-1]}."
    parts = fault["loc"][1:] or fault["loc"]
    place = ", ".join(f"row {p + 1}" if isinstance(p, int) else repr(p[:60])[1:-1] for p in parts)
    return f"{place}: {fault['msg'].removeprefix('Value error, ')}."
