"""Starting the service: as an ASGI application, or as `whykt serve` or `whykt app`."""

import gc
import os
import re
import socket
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from ..records import InputError
from ..utils.extras import require_extra
from ..utils.home import data_folder
from ..utils.hosts import is_loopback_host

if TYPE_CHECKING:
    from fastapi import FastAPI

    from ..graph.settings import TraceOptions

File = str | os.PathLike[str]

_LOOPBACK = "127.0.0.1"
_TOKEN = re.compile(r"[!-~]{16,}")
# Longer than clients and proxies keep an idle connection, so that none is closed as they reuse it.
_KEEP_ALIVE = 75  # seconds


def create_app(
    database: File | None = None,
    *,
    token_file: File | None = None,
    **settings: "Unpack[TraceOptions]",
) -> "FastAPI":
    """The service as an ASGI application, for a server of your own.

    Args:
        database: An SQLite file or a `postgresql://` URL. By default it is `WHYKT_DATABASE`, or
            else a file in the user's data folder.
        token_file: Holds the token that callers must send. By default that is `WHYKT_TOKEN`.
        settings: Those of a trace, such as `model` and `llm`, except `shots`, `task` and `graph`.

    Raises:
        InputError: A setting, the token or the database can't be used.

    Example:
        ```python
        app = create_app("school.sqlite", model="model.whykt")  # uvicorn my_module:app
        ```
    """
    require_extra("serve", "The service")
    from .app import build_app
    from .service import Service

    token = _read_token(token_file)
    return build_app(Service(database or os.environ.get("WHYKT_DATABASE"), **settings), token)


def serve(
    database: File | None = None,
    *,
    host: str = _LOOPBACK,
    port: int = 8000,
    token_file: File | None = None,
    ready: Callable[[str, str], object] | None = None,
    **settings: "Unpack[TraceOptions]",
) -> None:
    """Run the service until it is interrupted.

    Args:
        database: As for `create_app`.
        host: The address to listen on. Any but a loopback one needs a token.
        port: The port, or 0 for any that is free.
        token_file: As for `create_app`.
        ready: Called with the service's address and the database's name, once it is listening.
        settings: As for `create_app`.

    Raises:
        InputError: As for `create_app`, or the address can't be used.

    Example:
        ```python
        serve("school.sqlite", port=8080, llm="local")
        ```
    """
    require_extra("serve", "The service")
    if not is_loopback_host(host) and not _read_token(token_file):
        raise InputError(
            f"Serving on {host!r} needs a token, since other machines could reach it. "
            "Set WHYKT_TOKEN, or give --token-file."
        )
    app = create_app(database, token_file=token_file, **settings)
    service = app.state.service
    service.warm_up()
    with _listen(host, port) as listener:
        if ready:
            ready(_address(host, listener), service.database.name)
        _run(app, listener, service.stop_jobs)


def serve_app(
    database: File | None = None,
    *,
    port: int = 8700,
    ready: Callable[[str, str], object] | None = None,
) -> None:
    """Run the teacher's app on this computer's loopback address, until it is interrupted.

    Args:
        database: The SQLite file of the classes; by default in the user's data folder. One with no
            class gets the demo class.
        port: As for `serve`, and so is `ready`.
    """
    require_extra("serve", "The app")
    from .classroom.app import build_app
    from .classroom.classroom import Classroom

    with _listen(_LOOPBACK, port) as listener:  # first, so that a second start disturbs nothing
        classroom = Classroom(Path(database or data_folder("service") / "classes.sqlite"))
        if not classroom.store.titles():
            classroom.add_demo()
        if ready:
            ready(_address(_LOOPBACK, listener), classroom.store.database.name)
        _run(build_app(classroom), listener)


def _run(app: "FastAPI", listener: socket.socket, stop: Callable[[], None] = lambda: None) -> None:
    """`stop` ends the work that a request may be waiting for."""
    import uvicorn

    class StoppingServer(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            stop()
            await super().shutdown(sockets)

    gc.freeze()  # or each full collection would walk every library, and stall a request
    config = uvicorn.Config(
        app,
        access_log=False,  # it would list students' ids
        log_level="warning",
        proxy_headers=False,
        timeout_keep_alive=_KEEP_ALIVE,
        ws="none",
    )
    StoppingServer(config).run([listener])


def _address(host: str, listener: socket.socket) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise InputError(f"Can't listen on {host}, port {port}: {cause}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _read_token(file: File | None) -> str | None:
    try:
        token = Path(file).read_text("utf-8-sig", "replace") if file else os.getenv("WHYKT_TOKEN")
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}.") from None
    if not file and not token:
        return None
    token = (token or "").strip()
    if not _TOKEN.fullmatch(token):
        raise InputError(
            f"{file or 'WHYKT_TOKEN'}: a token is 16 or more ASCII characters with no space. "
            "`openssl rand -hex 24` makes one."
        )
    return token
