"""Who may ask, and how much. It is checked before any route sees a request."""

import hmac
from collections.abc import Callable
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..utils.hosts import is_loopback_host
from .errors import STORAGE_ERRORS, RequestError, error_response

LARGEST_BODY = 16 * 2**20  # bytes
STATIC_PATH = "/static"  # the docs page's files

_PUBLIC_PATHS = ("/", "/docs", "/openapi.json", "/health")  # none of them holds any record
_RESPONSE_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": (
        "default-src 'self' data: blob: 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'"
    ),
}
_TOO_LARGE = f"The body is over the limit of {LARGEST_BODY // 2**20} MB. Send it in parts."


class SecurityMiddleware:
    """Refuses other origins, unknown callers, and bodies that are too large or not JSON.

    FastAPI's own limit on bodies replies in plain text, and doesn't say what the limit is.

    Routes find the course of a course's token in `request.state.token_course`. For any other
    caller that is None.

    Args:
        app: The application behind it.
        token: What callers must send. With None, only requests to a loopback name are served.
        course_of: Gives the course that another token opens, or None.
    """

    def __init__(
        self,
        app: ASGIApp,
        token: str | None,
        course_of: Callable[[str], str | None] = lambda _: None,
    ) -> None:
        self._app = app
        self._token = token
        self._course_of = course_of

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        headers, path = Headers(scope=scope), scope["path"]
        state = scope["state"] = {**scope.get("state", {}), "token_course": None}
        try:
            if path not in _PUBLIC_PATHS and not path.startswith(f"{STATIC_PATH}/"):
                check_origin(headers)
                state["token_course"] = await self._check_caller(headers)
            unread = [{"type": "http.request", "body": await _read_body(headers, receive)}]
        except (RequestError, *STORAGE_ERRORS) as error:
            return await error_response(error)(scope, receive, send_with_headers)

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, receive_again, send_with_headers)

    async def _check_caller(self, headers: Headers) -> str | None:
        """The one course that the caller may use, or None if they may use all."""
        if not self._token:
            check_loopback_host(headers)
            return None
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            if hmac.compare_digest(given.strip().encode(), self._token.encode()):
                return None
            if course := await run_in_threadpool(self._course_of, given.strip()):
                return course
        raise RequestError(
            "Send the server's token or the course's, as `Authorization: Bearer TOKEN`.", 401
        )


def check_origin(headers: Headers) -> None:
    """Refuse a browser's request from another origin.

    Browsers set `Origin` and `Sec-Fetch-Site`, and no page can change them.

    Raises:
        RequestError: A 403.
    """
    origin, site = headers.get("origin"), headers.get("sec-fetch-site")
    is_foreign = origin is not None and origin.partition("://")[2] != headers.get("host")
    if is_foreign or site not in (None, "same-origin", "none"):
        raise RequestError("A page on another origin can't use this service.", 403)


def check_loopback_host(headers: Headers) -> None:
    """Refuse a request whose `Host` is not a loopback name, which stops DNS rebinding.

    Raises:
        RequestError: A 403.
    """
    if not _is_loopback(headers.get("host", "")):
        raise RequestError("With no token, the Host must be localhost or a loopback address.", 403)


def _is_loopback(host: str) -> bool:
    try:
        return is_loopback_host(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


async def _read_body(headers: Headers, receive: Receive) -> bytes:
    """The whole body, measured as it comes, since it may state no length."""
    if int(headers.get("content-length", 0)) > LARGEST_BODY:
        raise RequestError(_TOO_LARGE, 413)
    body, more_body = bytearray(), True
    while more_body:
        message = await receive()
        if message["type"] != "http.request":
            raise RequestError("The request was cut off.")
        body += message.get("body", b"")
        more_body = message.get("more_body", False)
        if len(body) > LARGEST_BODY:
            raise RequestError(_TOO_LARGE, 413)
    media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
    if body and media_type != "application/json":
        raise RequestError("Send the body as JSON, with `Content-Type: application/json`.", 415)
    return bytes(body)
