"""The FastAPI application: its routes, its replies to errors, and its OpenAPI description."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI, Request
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.telemetry import TelemetryConfig
from fastapi_offline import FastAPIOffline
from starlette.routing import compile_path

from .errors import EXPECTED_ERRORS, error_response
from .metrics import Metrics, MetricsMiddleware
from .response_schemas import ErrorResponse
from .routes import admin, answers, courses, students
from .routes.access import refuse_course_tokens, refuse_other_courses
from .routes.parameters import refuse_unknown_parameters
from .security import STATIC_PATH, SecurityMiddleware
from .service import Service

# In this order, the docs page's examples run from top to bottom.
_COURSE_ROUTERS = (
    answers.answers_router,
    answers.exercises_router,
    students.tracing_router,
    courses.router,
    students.privacy_router,
)
_ERROR_CONTENT = {"application/json": {"schema": ErrorResponse.model_json_schema()}}
_ERROR_RESPONSES: Any = {
    "4XX": {"content": _ERROR_CONTENT, "description": "Refused, and nothing was changed."},
    "503": {"content": _ERROR_CONTENT, "description": "It can't be done now. Try again."},
}
# A request's address holds a student's id, so no variable may switch on FastAPI's telemetry.
NO_TELEMETRY = TelemetryConfig(tracing=False, metrics=False, logs=False, auto_configure=False)


def build_app(service: Service, token: str | None) -> FastAPI:
    """The application for a service.

    Args:
        service: It is kept as `app.state.service`, and closed when the application stops.
        token: What callers must send. With None, only requests to a loopback name are served.
    """
    app = FastAPIOffline(
        title="whykt",
        summary="What a student knows, how they will do, and why: after every answer.",
        version=version("whykt"),
        redoc_url=None,
        static_url=STATIC_PATH,
        swagger_ui_parameters={"validatorUrl": None},
        responses=_ERROR_RESPONSES,
        generate_unique_id_function=lambda route: route.name,
        lifespan=_lifespan,
        telemetry=NO_TELEMETRY,
    )
    app.state.service = service
    app.state.has_token = bool(token)
    app.state.metrics = Metrics()
    strict = Depends(refuse_unknown_parameters)
    for router in _COURSE_ROUTERS:
        app.include_router(router, dependencies=[strict, Depends(refuse_other_courses)])
    app.include_router(admin.router, dependencies=[Depends(refuse_course_tokens), strict])
    app.add_route("/", lambda _: RedirectResponse("docs"), include_in_schema=False)
    for kind in EXPECTED_ERRORS:
        app.add_exception_handler(kind, lambda _, error: error_response(error))
    app.add_exception_handler(405, _wrong_method)
    app.add_middleware(
        SecurityMiddleware,
        token=token,
        course_of=lambda given: app.state.service.tokens.course_of(given),
    )
    app.add_middleware(MetricsMiddleware, metrics=app.state.metrics)  # outermost, to count refusals
    description = app.openapi()
    if token:
        scheme = {"type": "http", "scheme": "bearer"}
        description["components"]["securitySchemes"] = {"token": scheme}
        description["security"] = [{"token": []}]
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    yield
    app.state.service.close()


async def _wrong_method(request: Request, _: Exception) -> JSONResponse:
    """Starlette would name the methods of only the first route with this path."""
    path = request.scope["path"].removeprefix(request.scope.get("root_path", ""))
    methods = ["get"]  # that of the docs page and its files
    for template, operations in request.app.openapi()["paths"].items():
        pattern, *_rest = compile_path(template)
        if pattern.match(path):
            methods = sorted(operations)
    allowed = ", ".join(methods).upper()
    return JSONResponse({"detail": f"This path takes {allowed}."}, 405, {"Allow": allowed})
