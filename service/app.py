"""The application: its routes and its description."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI
from fastapi.responses import RedirectResponse
from fastapi_offline import FastAPIOffline
from sqlalchemy import literal, select

from .problems import EXPECTED, problem, wrong_method
from .response_schemas import Problem
from .routes import answers, courses, students
from .routes.parameters import DEFAULT_COURSE, Course, refuse_unknown_parameters
from .security import STATIC, Guard
from .service import Service

_ROUTES = (
    answers.add_answers,
    students.add_tracing,
    answers.add_exercises,
    courses.add_report,
    courses.add_model,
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
        service.stop_jobs()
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
        dependencies=[Depends(refuse_unknown_parameters)],
        lifespan=lifespan,
        telemetry=_NO_TELEMETRY,
    )
    for add in _ROUTES:
        add(app, service)

    @app.get("/health", tags=["Class"], openapi_extra={"security": []})
    def get_health(course: Course = DEFAULT_COURSE) -> dict[str, bool]:
        """Whether the database answers."""
        return {"ok": bool(service.database.read(select(literal(1))))}

    app.get("/", include_in_schema=False)(lambda: RedirectResponse("docs"))
    for kind in EXPECTED:
        app.add_exception_handler(kind, lambda _, error: problem(error))
    app.add_exception_handler(405, wrong_method)
    app.add_middleware(Guard, token=token)
    app.state.service, described = service, app.openapi()
    if token:
        described["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        described["security"] = [{"token": []}]
    return app
