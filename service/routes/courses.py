"""A course as a whole: its report and its model."""

from asyncio import wrap_future
from typing import Annotated, Any, Literal

from fastapi import FastAPI, Query, Response
from fastapi.concurrency import run_in_threadpool

from ..course_store import model_file
from ..response_schemas import Model
from ..service import Service
from .parameters import DEFAULT_COURSE, Course

_MEDIA_TYPES = {"html": "text/html", "json": "application/json"}


class _ModelFile(Response):
    media_type = "application/octet-stream"


def add_report(app: FastAPI, service: Service) -> None:
    either: Any = {200: {"content": {"text/html": {}}}}

    @app.get("/report", tags=["Class"], responses=either)
    async def get_report(
        form: Annotated[Literal["html", "json"], Query(alias="format")] = "html",
        hide_names: bool = False,
        course: Course = DEFAULT_COURSE,
    ) -> Response:
        """The page of `whykt report`, or its findings as JSON."""
        report = await wrap_future(await run_in_threadpool(service.report, course, hide_names))
        return Response(report[form], media_type=_MEDIA_TYPES[form])


def add_model(app: FastAPI, service: Service) -> None:
    @app.get("/model", tags=["Class"])
    def get_model(course: Course = DEFAULT_COURSE) -> Model:
        """Which model the course uses."""
        now = service.courses.current(course)
        counts = {name: now.model.meta.get(name) for name in ("students", "answers")}
        return Model(model=now.model.name, fit=now.fit, **counts)

    @app.get("/model/file", tags=["Class"], response_class=_ModelFile)
    def get_model_file(course: Course = DEFAULT_COURSE) -> Response:
        """The model as a file for `--model`."""
        return _ModelFile(model_file(service.courses.current(course).model))

    @app.post("/fit", tags=["Class"])
    async def refit(course: Course = DEFAULT_COURSE) -> Model:
        """Fit the model on the course's answers. The old one serves until this replies."""
        await wrap_future(await run_in_threadpool(service.refit, course))
        return await run_in_threadpool(get_model, course)

    @app.delete("/fit", tags=["Class"])
    def drop_fit(course: Course = DEFAULT_COURSE) -> Model:
        """Go back to the model that the service started from."""
        service.use_model(course, None)
        return get_model(course)
