"""A short way to the routes that follow every answer."""

import inspect
import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any
from urllib.parse import parse_qsl

from fastapi import Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic import create_model
from pydantic_core import to_json
from starlette.types import ASGIApp, Receive, Scope, Send

from ..problems import EXPECTED, problem
from .workers import in_thread

_QUICK = ("post_answers", "get_prediction", "get_mastery")


class QuickJSON(JSONResponse):
    def render(self, content: Any) -> bytes:
        return to_json(content)


class Quick:
    """Calls a route's own function, with all parameters read in one pass and off the event loop.

    The function may take query parameters, `rows` and `idempotency_key`, and gives a `Response`.
    A request that doesn't fit, or finds no free thread, goes on to FastAPI.
    """

    def __init__(self, app: ASGIApp, routes: Iterable[APIRoute]) -> None:
        self._app = app
        self._calls = {
            (method, route.path): _caller(route.endpoint)
            for route in routes
            if route.name in _QUICK
            for method in route.methods or ()
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        reply = None
        if call := self._calls.get((scope.get("method", ""), scope.get("path", ""))):
            reply = await in_thread(partial(call, scope))
        await (reply or self._app)(scope, receive, send)


def _caller(function: Callable[..., Response]) -> Callable[[Scope], Response | None]:
    fields: dict[str, Any] = {
        name: (each.annotation, ... if each.default is each.empty else each.default)
        for name, each in inspect.signature(function).parameters.items()
    }
    parameters = create_model("Parameters", **fields)

    def call(scope: Scope) -> Response | None:
        try:
            values = parameters.model_validate(_sent(scope))
        except (ValueError, RecursionError):
            return None
        try:
            return function(**vars(values))
        except EXPECTED as error:
            return problem(error)

    return call


def _sent(scope: Scope) -> dict[str, Any]:
    keys = (value for name, value in scope["headers"] if name == b"idempotency-key")
    return {
        **dict(parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True)),
        "rows": json.loads(scope["body"]) if scope["body"] else None,
        "idempotency_key": next((key.decode("latin-1") for key in keys), None),
    }
