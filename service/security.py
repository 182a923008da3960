"""Who may ask, and how much. It is checked before any route sees a request."""

import hmac
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..records.hosts import is_loopback_host
from .errors import Refusal
from .problems import problem

LARGEST_BODY = 16 * 2**20  # bytes
STATIC = "/static"
_PUBLIC = ("/", "/docs", "/openapi.json", "/health")  # none of them holds any record
_POLICY = (
    b"default-src 'self' data: blob: 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"content-security-policy", _POLICY),
]
_TOO_LARGE = f"The body is over the limit of {LARGEST_BODY // 2**20} MB. Send it in parts."

Headers = dict[bytes, bytes]


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, (token or "").encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        headers, path = dict(scope["headers"]), scope["path"]
        try:
            if not (path in _PUBLIC or path.startswith(f"{STATIC}/")):
                _check_origin(headers)
                self._check_caller(headers)
            body = await _body(headers, receive)
        except Refusal as refusal:
            return await problem(refusal)(scope, receive, marked)
        waiting = [{"type": "http.request", "body": body}]

        async def replayed() -> Message:
            return waiting.pop() if waiting else await receive()

        await self._app(scope, replayed, marked)

    def _check_caller(self, headers: Headers) -> None:
        """With no token, a host name other than loopback's is a page that has rebound its own."""
        if self._token:
            scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
            if not (
                hmac.compare_digest(given.strip(), self._token) and scheme.lower() == b"bearer"
            ):
                raise Refusal("Send the server's token, as `Authorization: Bearer TOKEN`.", 401)
        elif not _is_local(headers.get(b"host", b"")):
            raise Refusal("With no token, the Host must be localhost or a loopback address.", 403)


@lru_cache(maxsize=8)
def _is_local(host: bytes) -> bool:
    try:
        return is_loopback_host(urlsplit(f"//{host.decode()}").hostname or "")
    except ValueError:
        return False


def _check_origin(headers: Headers) -> None:
    """Browsers set both of these, and no page can change them."""
    origin, site = headers.get(b"origin"), headers.get(b"sec-fetch-site")
    foreign = origin is not None and origin.partition(b"://")[2] != headers.get(b"host")
    if foreign or site not in (None, b"same-origin", b"none"):
        raise Refusal("A page on another origin can't use this service.", 403)


async def _body(headers: Headers, receive: Receive) -> bytes:
    """The whole of it, counted as it comes, since it may state no length."""
    if int(headers.get(b"content-length", 0)) > LARGEST_BODY:
        raise Refusal(_TOO_LARGE, 413)
    body, more = bytearray(), True
    while more:
        if (message := await receive())["type"] != "http.request":
            raise Refusal("The request was cut off.")
        body += message.get("body", b"")
        more = message.get("more_body", False)
        if len(body) > LARGEST_BODY:
            raise Refusal(_TOO_LARGE, 413)
    kind = headers.get(b"content-type", b"").partition(b";")[0].strip().lower()
    if body and kind != b"application/json":
        raise Refusal("Send the body as JSON, with `Content-Type: application/json`.", 415)
    return bytes(body)
