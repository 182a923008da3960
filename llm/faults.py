"""Sorts a server's errors, retries the passing ones, and tells a failed call from a dead server."""

import random
import re
import time
from collections.abc import Callable
from email.utils import parsedate_to_datetime
from typing import TypeVar

from .chat import Prompt
from .errors import BudgetSpent, CallFailed, ContextOverflow, ServerDown

T = TypeVar("T")
ATTEMPTS = 3
RATE_LIMITED_ATTEMPTS = 8
FIRST_PAUSE = 0.5  # seconds; it doubles with each attempt
LONGEST_PAUSE = 120.0
STAYS_DOWN = 10.0  # seconds in which queued calls fail without trying
PROBE = Prompt("", "Say yes.")

_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|ContextOverflow|maximum model length|max_model_len"
    r"|(prompt|input) (is )?too long|exceeds max length|input tokens exceed",
    re.IGNORECASE,
)
_QUOTA = re.compile(r"insufficient[ _](quota|balance)|billing_hard_limit|余额不足", re.IGNORECASE)


class Rejected(CallFailed):
    """The server won't take the request as it stands."""


class Retrier:
    """Makes requests to one server, from any number of threads."""

    def __init__(self, server: str, redact: Callable[[str], str] = str) -> None:
        self._server, self._redact = server, redact
        self._answered_at = self._paused_until = self._down_until = -float("inf")
        self._verdict = ""

    def call(self, ask: Callable[[Prompt], T], prompt: Prompt) -> T:
        """`ask(prompt)`. If that fails with no sign of life, a trivial prompt tests the server."""
        if time.monotonic() < self._down_until:
            raise ServerDown(self._verdict)
        began = time.monotonic()
        try:
            return ask(prompt)
        except ContextOverflow:
            raise
        except CallFailed as error:
            if self._answered_at < began and not _answers(ask):
                raise self._down(str(error)) from None
            raise

    def request(self, send: Callable[[], T]) -> T:
        """`send()`, again after a passing fault. Only this package's errors come out."""
        attempt = 0
        while True:
            attempt += 1
            if (wait := self._paused_until - time.monotonic()) > 0:
                time.sleep(wait)
            try:
                result = send()
            except Exception as error:  # a malformed body raises nearly anything
                failure = error
            else:
                self._answered_at = time.monotonic()
                return result
            # Outside the handler, so that the original, which may quote a key, isn't chained.
            self._recover(failure, attempt)

    def _recover(self, error: Exception, attempt: int) -> None:
        """Wait before the next attempt, or raise if there shouldn't be one."""
        status = getattr(error, "status_code", None)
        kind = getattr(error, "code", None) or type(error).__name__
        detail = self._redact(f"[{kind}] {error}")
        message = f"{self._server}: {' '.join(detail.split())[:500]}"
        self._raise_if_lasting(status if isinstance(status, int) else 0, message)
        if attempt >= (RATE_LIMITED_ATTEMPTS if status == 429 else ATTEMPTS):
            raise CallFailed(f"{message} (after {attempt} attempts)")
        asked = _retry_after(error)
        if asked is None:
            time.sleep(FIRST_PAUSE * 2 ** (attempt - 1) * random.uniform(0.75, 1.25))
        elif asked <= LONGEST_PAUSE:  # it holds for every thread
            self._paused_until = max(self._paused_until, time.monotonic() + asked)
        else:
            message = f"{message} (it asks for a wait of {asked:.0f} seconds)"
            raise BudgetSpent(message) if status == 429 else self._down(message)

    def _raise_if_lasting(self, status: int, message: str) -> None:
        if status == 402 or _QUOTA.search(message):
            raise BudgetSpent(f"The quota is used up at {message}")
        if status == 413 or (status != 429 and _OVERFLOW.search(message)):
            raise ContextOverflow(message)
        if status in (403, 500) and re.search("logprobs|response_format|json_schema", message):
            raise Rejected(message)
        if status in (401, 403):
            raise self._down(f"{message}. Check the key (OPENAI_API_KEY for `openai:` models).")
        if status in (404, 405):
            raise self._down(f"{message}. Check the model's name and the URL (often ending /v1).")
        if status in (400, 422, 501):
            raise Rejected(message)

    def _down(self, message: str) -> ServerDown:
        self._verdict = f"Can't use {message}"
        self._down_until = time.monotonic() + STAYS_DOWN
        return ServerDown(self._verdict)


def _answers(ask: Callable[[Prompt], object]) -> bool:
    try:
        ask(PROBE)
    except CallFailed:
        return False
    return True


def _retry_after(error: Exception) -> float | None:
    """The seconds that a Retry-After header asks for, as a number or as a date."""
    value = getattr(getattr(error, "response", None), "headers", {}).get("retry-after", "")
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    try:
        return parsedate_to_datetime(value).timestamp() - time.time()
    except ValueError:
        return None
