"""A route for the requests that follow every answer."""

import asyncio
import inspect
import json
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.routing import APIRoute
from pydantic import create_model

_THREADS = ThreadPoolExecutor(40)


class QuickRoute(APIRoute):
    """Reads all parameters in one pass and off the event loop, where FastAPI takes each in turn.

    The function may take query parameters, `rows` and `idempotency_key`, and gives a `Response`.
    A request that doesn't fit is left to FastAPI, which says why.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        usual = super().get_route_handler()
        fields: dict[str, Any] = {
            name: (each.annotation, ... if each.default is each.empty else each.default)
            for name, each in inspect.signature(self.endpoint).parameters.items()
        }
        parameters = create_model("Parameters", **fields)

        def call(request: Request, body: bytes) -> Response | None:
            try:
                sent = {
                    "rows": json.loads(body) if body else None,
                    "idempotency_key": request.headers.get("idempotency-key"),
                }
                values = parameters.model_validate(dict(request.query_params) | sent)
            except (ValueError, RecursionError):
                return None
            return self.endpoint(**vars(values))

        async def handle(request: Request) -> Response:
            loop, body = asyncio.get_running_loop(), await request.body()
            return await loop.run_in_executor(_THREADS, call, request, body) or await usual(request)

        return handle


def quick(app: FastAPI, method: str, path: str, **options: Any) -> Callable[[Any], None]:
    """A decorator like `app.get`."""
    options |= {"methods": [method], "route_class_override": QuickRoute}
    return partial(app.router.add_api_route, path, **options)
