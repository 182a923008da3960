"""A collection on a Chroma server. It is sent hashes and vectors, and no text.

Chroma's own client waits for ever on a silent server and sends loopback traffic to a proxy,
so the three requests that are needed go over its HTTP API.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlsplit

from ..records import InputError, WhyktError
from ..records.arrays import Floats
from ..records.hosts import is_loopback_host

if TYPE_CHECKING:
    import httpx

CONNECT_SECONDS, REPLY_SECONDS = 5, 30
_PAUSES = (0.05, 0.2, 0.8)  # Chroma can answer 500 while another client fills a new collection
_COLLECTIONS = "/api/v2/tenants/default_tenant/databases/default_database/collections"


class OnServer(str):
    """An embedder's name that also says where its vectors are kept, so the two travel as one.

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


class ServerCollection:
    """The part of Chroma's `Collection` that the index uses."""

    def __init__(self, client: "httpx.Client", name: str, configuration: Any) -> None:
        self._client = client
        wanted = {"name": name, "configuration": configuration, "get_or_create": True}
        self._path = f"{_COLLECTIONS}/{self._post(_COLLECTIONS, wanted, 'id')['id']}"

    def get(self, ids: list[str], include: Sequence[str]) -> dict[str, Any]:
        return self._post(f"{self._path}/get", {"ids": ids, "include": include}, "ids", *include)

    def add(self, ids: list[str], embeddings: Floats) -> None:
        self._post(f"{self._path}/add", {"ids": ids, "embeddings": embeddings.tolist()})

    def _post(self, path: str, body: dict[str, Any], *keys: str) -> dict[str, Any]:
        reply = self._client.post(path, json=body)
        for pause in _PAUSES:  # each request is safe to repeat
            if reply.status_code == 500:
                time.sleep(pause)
                reply = self._client.post(path, json=body)
        reply.raise_for_status()
        try:
            content = reply.json()
            return {key: content[key] for key in keys}
        except (ValueError, LookupError, TypeError) as error:
            raise WhyktError(f"{self._client.base_url} is not a Chroma server.") from error


@contextmanager
def server_collection(url: str, name: str, configuration: Any) -> Iterator[ServerCollection]:
    import httpx

    timeout = httpx.Timeout(REPLY_SECONDS, connect=CONNECT_SECONDS)
    remote = not is_loopback_host(urlsplit(url).hostname or "")
    try:
        with httpx.Client(base_url=url, timeout=timeout, trust_env=remote) as client:
            yield ServerCollection(client, name, configuration)
    except httpx.HTTPStatusError as error:
        said = f"{error.response.status_code} {error.response.text[:200]!r}"
        raise WhyktError(f"The Chroma server at {url} answered {said}. Check --chroma.") from error
    except httpx.HTTPError as error:
        raise WhyktError(
            f"The Chroma server at {url} doesn't answer ({error}). Start it with `chroma run`, "
            "or leave out --chroma."
        ) from error
