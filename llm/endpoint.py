"""A server's address, held apart from its credentials."""

import logging
import os
from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote_plus, unquote, urlsplit

from ..records.errors import InputError
from ..records.hosts import is_loopback_host

OPENAI_URL = "https://api.openai.com/v1"


@dataclass(frozen=True)
class Endpoint:
    """`url` is safe to show. The other fields are sent to the server and go nowhere else."""

    url: str
    key: str = field(repr=False)
    login: str = field(repr=False)  # "user:password", from the address
    query: tuple[tuple[str, str], ...] = field(repr=False)

    @classmethod
    def find(cls, address: str | None) -> "Endpoint":
        """The endpoint at `address`, else at OPENAI_BASE_URL, else OpenAI's."""
        try:
            parts = urlsplit((address or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL).strip())
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            parts, valid = urlsplit(""), False
        if not valid:  # not echoed: there is no telling which part of it is a password
            raise InputError("The server's URL must look like http://localhost:8080/v1.")
        login, _, host = parts.netloc.rpartition("@")
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError("OPENAI_API_KEY holds characters that no key has.")
        query = tuple(parse_qsl(parts.query))
        return cls(f"{parts.scheme}://{host}{path}", key, unquote(login), query)

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Basic {self._basic}"} if self.login else {}

    @property
    def _basic(self) -> str:
        return b64encode(self.login.encode()).decode()

    def redact(self, text: str) -> str:
        """`text` without the credentials, which servers echo in their errors."""
        secrets = [self.key, self._basic, self.login.partition(":")[2] or self.login]
        secrets += [value for _, value in self.query]
        for secret in sorted(secrets, key=len, reverse=True):
            if len(secret) >= 4:  # a stand-in such as "x" would blank out every x
                text = text.replace(secret, "***").replace(quote_plus(secret), "***")
        return text

    def filter(self, record: logging.LogRecord) -> bool:
        """As a logging filter: the HTTP client logs each URL with its query."""
        record.msg, record.args = self.redact(record.getMessage()), ()
        return True


def is_loopback(url: str) -> bool:
    """Whether `url` names this machine."""
    host = urlsplit(url).hostname or ""
    return is_loopback_host(host) or host in ("0.0.0.0", "::")  # as a server prints its address
