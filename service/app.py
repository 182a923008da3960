"""The application: its routes, its errors and its description."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi_offline import FastAPIOffline
from sqlalchemy import exc, literal, select
from starlette.routing import Match

from ..records import InputError, WhyktError
from .errors import Refusal
from .guard import STATIC, Guard
from .replies import Problem
from .routes import classes, records, students
from .service import Service

_ROUTES = (
    records.add_answers,
    students.add_tracing,
    records.add_exercises,
    classes.add_report,
    classes.add_model,
    students.add_privacy,
)
_PROBLEM = {"application/json": {"schema": Problem.model_json_schema()}}
_PROBLEMS: Any = {
    "4XX": {"content": _PROBLEM, "description": "Refused, and nothing was changed."},
    "503": {"content": _PROBLEM, "description": "It can't be done now. Try again."},
}
# A request's address holds a student's id, so no variable may switch on FastAPI's telemetry.
_NO_TELEMETRY = dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False)


def application(service: Service, token: str | None) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        service.database.close()

    app = FastAPIOffline(
        title="whykt",
        summary="What a student knows, how they will do, and why: after every answer.",
        version=version("whykt"),
        redoc_url=None,
        static_url=STATIC,
        swagger_ui_parameters={"validatorUrl": None},
        responses=_PROBLEMS,
        generate_unique_id_function=lambda route: route.name,
        lifespan=lifespan,
        telemetry=_NO_TELEMETRY,
    )
    built_in = len(app.routes)
    for add in _ROUTES:
        add(app, service)
    app.routes[:] = app.routes[built_in:] + app.routes[:built_in]  # they are tried in order

    @app.get("/health", tags=["Class"], openapi_extra={"security": []})
    def get_health() -> dict[str, bool]:
        """Whether the database answers."""
        return {"ok": bool(service.database.read(select(literal(1))))}

    app.get("/", include_in_schema=False)(lambda: RedirectResponse("docs"))
    for kind in (RequestValidationError, WhyktError, exc.OperationalError, exc.TimeoutError):
        app.add_exception_handler(kind, _problem)
    app.add_exception_handler(405, _wrong_method)
    app.add_middleware(Guard, token=token)
    app.state.service, described = service, app.openapi()
    if token:
        described["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        described["security"] = [{"token": []}]
    return app


async def _problem(_: Request, error: Exception) -> JSONResponse:
    status, cause = 409 if isinstance(error, InputError) else 503, str(error)
    if isinstance(error, Refusal):
        status = error.status
    elif isinstance(error, RequestValidationError):
        status, cause = 422, " ".join(map(_fault, error.errors()[:5]))
    elif isinstance(error, exc.SQLAlchemyError):
        logging.getLogger(__name__).error("The database failed: %s", getattr(error, "orig", error))
        cause = "The database doesn't answer, or is full. Try again."
    return JSONResponse({"detail": cause}, status, {"Retry-After": "5"} if status > 428 else None)


async def _wrong_method(request: Request, _: Exception) -> JSONResponse:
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
    if fault["type"] == "extra_forbidden":
        return f"{place}: no such column. /docs lists them."
    return f"{place}: {fault['msg'].removeprefix('Value error, ')}."
