"""The parameters that routes share. Ids go in the query, where they may hold any character."""

from typing import Annotated

from fastapi import Query, Request
from pydantic import AfterValidator

from ...records.spelling import narrow
from ..errors import Refusal
from ..fields import QueryId

DEFAULT_COURSE = "default"

Course = Annotated[QueryId, Query(description="Each course has its own ids and statistics.")]
Student = Annotated[
    QueryId, AfterValidator(narrow), Query(openapi_examples={"ann": {"value": "ann"}})
]
Exercise = Annotated[QueryId, Query(openapi_examples={"q1": {"value": "q1"}})]


async def refuse_unknown_parameters(request: Request) -> None:
    """FastAPI ignores them, so `cuorse=7b` would read or write the default course."""
    operations = request.app.openapi()["paths"].get(request.scope["route"].path, {})
    parameters = operations.get(request.method.lower(), {}).get("parameters", ())
    known = [each["name"] for each in parameters if each["in"] == "query"]
    for name in request.query_params:
        if name not in known:
            takes = ", ".join(known) or "none"
            raise Refusal(f"There is no parameter {name[:60]!r}. This route takes: {takes}.")
