"""A collection on a Chroma server. It is sent hashes and vectors, and no text."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from functools import partial
from threading import Lock, Thread
from typing import TYPE_CHECKING, Any, Self, cast
from urllib.parse import urlsplit
from urllib.request import getproxies

from ..records import InputError, WhyktError
from ..utils.hosts import is_loopback_host

if TYPE_CHECKING:
    from chromadb import Collection

REPLY_SECONDS = 30
_FIRST_PAUSE = 0.05  # Chroma can answer 500 while another client fills a new collection
_environment_lock = Lock()


class OnServer(str):
    """An embedder's name that also says where its vectors are kept, so one value carries both.

    As text it is the name alone, so the address gets into no result or model file.
    """

    url: str

    @classmethod
    def at(cls, embedder: str, url: str) -> Self:
        name = cls(embedder)
        name.url = _checked(url)
        return name


def _checked(url: str) -> str:
    try:
        parts = urlsplit(str(url).strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        if valid and "@" not in parts.netloc and not parts.query and not parts.fragment:
            return parts.geturl().rstrip("/")
    except ValueError:
        pass
    # Not echoed, as it may hold a password.
    raise InputError("--chroma takes a URL like http://localhost:8000, with no login or query.")


@contextmanager
def server_collection(url: str, name: str, configuration: Any) -> Iterator["Collection"]:
    """The collection through Chroma's client, with a time limit and retries on each request."""
    with closing(_request(url, _connect, url)) as client:
        options = {"embedding_function": None, "configuration": configuration}
        collection = _request(url, client.get_or_create_collection, name, **options)
        yield cast("Collection", _RetryingCollection(url, collection))


class _RetryingCollection:
    def __init__(self, url: str, collection: "Collection") -> None:
        self.get = partial(_request, url, collection.get)
        self.add = partial(_request, url, collection.add)
        self.query = partial(_request, url, collection.query)


def _connect(url: str) -> Any:
    import chromadb
    from chromadb.config import Settings

    parts = urlsplit(url)
    secure, host = parts.scheme == "https", parts.hostname or ""
    port = parts.port or (443 if secure else 80)
    # The client never closes an idle connection, so it is to keep none.
    settings = Settings(anonymized_telemetry=False, chroma_http_max_keepalive_connections=0)
    with _without_proxy(host):
        return chromadb.HttpClient(url, port, secure, settings=settings)


@contextmanager
def _without_proxy(host: str) -> Iterator[None]:
    """The client would send loopback traffic to a proxy, and only `no_proxy` can stop it."""
    if not (is_loopback_host(host) and getproxies().keys() - {"no"}):
        yield
        return
    with _environment_lock:
        before = os.environ.get("no_proxy")  # the lower-case name wins
        os.environ["no_proxy"] = f"{getproxies().get('no', '')},{host}"
        try:
            yield
        finally:
            if before is None:
                del os.environ["no_proxy"]
            else:
                os.environ["no_proxy"] = before


def _request(url: str, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """The client has no timeout, so it runs on a thread that can be abandoned."""
    from chromadb.errors import InternalError
    from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

    retrying = Retrying(
        retry=retry_if_exception_type(InternalError),  # each request is safe to repeat
        stop=stop_after_attempt(4),
        wait=wait_exponential(_FIRST_PAUSE, exp_base=4),
        reraise=True,
    )
    outcome = Future[Any]()

    def run() -> None:
        try:
            outcome.set_result(retrying(function, *arguments, **options))
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=run, daemon=True).start()
    try:
        return outcome.result(REPLY_SECONDS)
    except Exception as error:  # the client raises bare `Exception`s and `ValueError`s too
        cause = " ".join(str(error).split())[:200].rstrip(".") or "it is silent"
        raise WhyktError(
            f"The Chroma server at {url} doesn't answer as it should ({cause}). Start it with "
            "`chroma run`, or leave out --chroma."
        ) from error
