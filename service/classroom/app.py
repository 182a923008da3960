"""The app as a FastAPI application: who may use it, and the pages for errors and for progress."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request, Response
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from ..app import NO_TELEMETRY
from ..errors import EXPECTED_ERRORS, RequestError, status_and_cause
from ..security import check_loopback_host, check_origin
from .classroom import Classroom
from .jobs import StillWorking
from .pages import HEADERS, LARGEST_UPLOAD, page, script, style
from .routes import router


def build_app(classroom: Classroom) -> FastAPI:
    """The application for a classroom, which is closed when the application stops."""
    app = FastAPI(openapi_url=None, lifespan=_lifespan, telemetry=NO_TELEMETRY)
    app.state.classroom = classroom
    app.include_router(router)
    app.add_route("/app.css", lambda _: Response(style(), media_type="text/css"))
    app.add_route("/app.js", lambda _: Response(script(), media_type="text/javascript"))
    for kind in (*EXPECTED_ERRORS, HTTPException):
        app.add_exception_handler(kind, _error_page)
    app.add_exception_handler(StillWorking, _progress_page)
    app.middleware("http")(_guard)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    yield
    app.state.classroom.close()


async def _guard(request: Request, handle: Callable[[Request], Awaitable[Response]]) -> Response:
    try:
        check_loopback_host(request.headers)
        check_origin(request.headers)
        _check_size(request.headers)
        response = await handle(request)
    except RequestError as error:
        response = page("error.html", status=error.status, cause=str(error), back=None)
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _check_size(headers: Headers) -> None:
    """A browser states the length of a form, and the server holds it to that."""
    if "transfer-encoding" in headers:
        raise RequestError("A form must state its length.", 411)
    if int(headers.get("content-length", 0)) > LARGEST_UPLOAD:
        raise RequestError(f"Add at most {LARGEST_UPLOAD // 2**20} MB of files at a time.", 413)


def _error_page(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, cause = error.status_code, f"{error.detail.rstrip('.')}."
    else:
        status, cause = status_and_cause(error)
    class_id = request.path_params.get("class_id")
    back = f"/classes/{class_id}/" if class_id and class_id.isalnum() else None
    return page("error.html", status=status, cause=cause, back=back)


def _progress_page(_: Request, working: Exception) -> Response:
    assert isinstance(working, StillWorking)
    return page("progress.html", status=202, stage=working.stage)
