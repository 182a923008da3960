"""A server's address, and the credentials that may be sent to it."""

import logging
import os
import re
from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import SplitResult, parse_qsl, quote_plus, unquote, urlsplit

from ..utils.errors import InputError
from ..utils.hosts import is_loopback_host

OPENAI_URL = "https://api.openai.com/v1"
OPENAI_KEY = "OPENAI_API_KEY"

_OPENAI_URLS = re.compile(r"https://([a-z]+\.)?api\.openai\.com(:443)?(/.*)?")  # regional ones too
_VARIABLE = re.compile(r"[A-Z_][A-Z0-9_]*")


@dataclass(frozen=True)
class Endpoint:
    """An OpenAI-compatible server. Make one with `Endpoint.find`.

    Attributes:
        base_url: Where requests go, with no credentials in it.
        variable: The environment variable that the user named for the key, if any.
        uses_openai_account: Whether OpenAI's variables (its key, organisation, project and custom
            headers) are meant for this server.
        key: The API key. Like `login` and `query`, it is sent to the server and nowhere else.
        login: "user:password", from the address.
        query: The address's query parameters.
    """

    base_url: str
    variable: str
    uses_openai_account: bool
    key: str = field(repr=False)
    login: str = field(repr=False)
    query: tuple[tuple[str, str], ...] = field(repr=False)

    @classmethod
    def find(cls, address: str | None, variable: str = "") -> "Endpoint":
        """The endpoint at `address`, else at OPENAI_BASE_URL, else OpenAI's.

        Args:
            address: A URL, which may end in `#VARIABLE` to name the variable that holds its key.
            variable: Such a name, to be used in place of the address's.

        Raises:
            InputError: If the URL, the variable's name or the key is malformed.

        Example:
            >>> Endpoint.find("https://me:secret@example.org/v1/#EXAMPLE_KEY").url
            'https://example.org/v1#EXAMPLE_KEY'
        """
        default = os.environ.get("OPENAI_BASE_URL") or OPENAI_URL
        parts = _split(address or default)
        if parts is None:  # not echoed: there is no telling which part of it is a password
            raise InputError("The server's URL must look like http://localhost:8080/v1.")
        base_url, variable = _base_url(parts), variable or parts.fragment
        is_default = (usual := _split(default)) is not None and base_url == _base_url(usual)
        is_openai = is_default or bool(_OPENAI_URLS.fullmatch(base_url))
        _check_variable(variable, is_openai)
        uses_openai_account = is_openai and variable in ("", OPENAI_KEY)
        key = _read_key(OPENAI_KEY if uses_openai_account else variable)
        login = unquote(parts.netloc.rpartition("@")[0])
        query = tuple(parse_qsl(parts.query))
        return cls(base_url, variable, uses_openai_account, key, login, query)

    @property
    def url(self) -> str:
        """The address as it may be shown and stored: it names the key's variable, but no secret."""
        return f"{self.base_url}#{self.variable}" if self.variable else self.base_url

    @property
    def unset_variable(self) -> str | None:
        """The variable that has to be set before a request is worth sending, if there is one."""
        if self.key:
            return None
        return self.variable or (OPENAI_KEY if _OPENAI_URLS.fullmatch(self.base_url) else None)

    @property
    def key_advice(self) -> str:
        """What to tell the user when the server refuses the credentials."""
        if self.login:
            return "Check the login in the URL."
        if self.variable or self.uses_openai_account:
            return f"Check the key in {self.variable or OPENAI_KEY}."
        return (
            f"No key was sent: {OPENAI_KEY} goes only to OpenAI or to OPENAI_BASE_URL. Put this "
            f"server's key in a variable, and name it after the URL: {self.base_url}#MY_API_KEY"
        )

    @property
    def authorization(self) -> str:
        """The value of the Authorization header."""
        return f"Basic {self._encoded_login}" if self.login else f"Bearer {self.key or 'none'}"

    @property
    def _encoded_login(self) -> str:
        return b64encode(self.login.encode()).decode()

    def redact(self, text: str) -> str:
        """`text` without the credentials, which servers echo in their errors."""
        secrets = [self.key, self._encoded_login, self.login.partition(":")[2] or self.login]
        secrets += [value for _, value in self.query]
        for secret in sorted(secrets, key=len, reverse=True):
            if len(secret) >= 4:  # a placeholder such as "x" would blank out every x
                text = text.replace(secret, "***").replace(quote_plus(secret), "***")
        return text

    def filter(self, record: logging.LogRecord) -> bool:
        """Redact a log record, as a logging filter: the HTTP client logs URLs with their query."""
        record.msg, record.args = self.redact(record.getMessage()), ()
        return True


def is_loopback(url: str) -> bool:
    """Whether `url` names this machine."""
    host = urlsplit(url).hostname or ""
    return is_loopback_host(host) or host in ("0.0.0.0", "::")  # as a server prints its address


def _split(address: str) -> SplitResult | None:
    """The parts of an HTTP address, or None if it isn't one."""
    try:
        parts = urlsplit(address.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return None
    return parts if valid else None


def _base_url(parts: SplitResult) -> str:
    host = parts.netloc.rpartition("@")[2].lower()
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return f"{parts.scheme}://{host}{path}"


def _check_variable(variable: str, is_openai: bool) -> None:
    if variable and not _VARIABLE.fullmatch(variable):  # not echoed: it may be the key itself
        raise InputError(
            "After # comes the name of an environment variable, in capitals, such as "
            "#MY_API_KEY. The key itself goes in that variable."
        )
    if variable == OPENAI_KEY and not is_openai:
        raise InputError(
            f"{OPENAI_KEY} goes only to OpenAI or to OPENAI_BASE_URL. Put this server's key in "
            "another variable, and name that one after the #."
        )


def _read_key(variable: str) -> str:
    key = os.environ.get(variable, "").strip() if variable else ""
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds characters that no key has.")
    return key
