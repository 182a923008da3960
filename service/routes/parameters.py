"""The parameters that routes share. Ids go in the query, where they may hold any character."""

from datetime import date, datetime
from typing import Annotated

from fastapi import Depends, Query, Request
from pydantic import AfterValidator

from ...records.cell_text import to_half_width
from ..errors import RequestError
from ..fields import QueryId
from ..service import Service

DEFAULT_COURSE = "default"
PAGE_SIZE, LARGEST_PAGE = 100, 1000


async def _service(request: Request) -> Service:
    return request.app.state.service


ServiceParameter = Annotated[Service, Depends(_service)]
CourseParameter = Annotated[
    QueryId, Query(description="Each course has its own ids and statistics.")
]
StudentParameter = Annotated[
    QueryId, AfterValidator(to_half_width), Query(openapi_examples={"ann": {"value": "ann"}})
]
ExerciseParameter = Annotated[QueryId, Query(openapi_examples={"q1": {"value": "q1"}})]
NowParameter = Annotated[
    datetime | date | None,
    Query(description="Mastery fades up to this date. By default, the student's latest answer."),
]
AfterParameter = Annotated[QueryId | None, Query(description="The `next` of the previous page.")]
LimitParameter = Annotated[int, Query(ge=1, le=LARGEST_PAGE, description="The size of the page.")]


async def refuse_unknown_parameters(request: Request) -> None:
    """FastAPI ignores them, so `cuorse=7b` would read or write the default course."""
    operations = request.app.openapi()["paths"][request.scope["route"].path]
    parameters = operations[request.method.lower()].get("parameters", ())
    known = [each["name"] for each in parameters if each["in"] == "query"]
    for name in request.query_params:
        if name not in known:
            taken = ", ".join(known) or "none"
            raise RequestError(f"There is no parameter {name[:60]!r}. This route takes: {taken}.")
