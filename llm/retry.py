"""Classifies a server's errors, retries the transient ones, and notices a server that is down."""

import re
import time
from collections.abc import Callable, Iterator
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception_type,
    wait_exponential,
    wait_random,
)

from .chat import BudgetSpent, CallCancelled, CallFailed, ContextOverflow, Prompt, Reply, ServerDown
from .concurrency import cancellable, sleep

T = TypeVar("T")
ATTEMPTS = 3
RATE_LIMITED_ATTEMPTS = 8
FIRST_PAUSE = 0.5  # seconds; it doubles with each attempt
LONGEST_PAUSE = 120.0
STAYS_DOWN = 10.0  # seconds in which queued calls fail without trying
PROBE = Prompt("", "Say yes.")

# Servers agree on few codes, so these failures are known by each vendor's words.
_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|ContextOverflow|maximum model length|max_model_len"
    r"|(prompt|input) (is )?too long|exceeds max length|input tokens exceed"
    r"|exceeds the maximum number of tokens|tokens'? is too large",
    re.IGNORECASE,
)
_QUOTA = re.compile(
    r"insufficient[ _](quota|balance)|billing_hard_limit|余额不足"
    r"|credit balance is too low|reached your specified (workspace )?API usage limits",
    re.IGNORECASE,
)
_FILTERED = re.compile(
    r"content_?filter|content_policy|requires moderation|input was flagged", re.IGNORECASE
)
_BAD_KEY = re.compile(r"API key (not valid|expired)|pass a valid API key")  # Gemini's are 400s
_REFUSED_FIELD = re.compile("logprobs|response_format|json_schema")
# The parts of an error's body that explain it. Others may quote the prompt.
_EXPLAINING_KEYS = ("error", "code", "status", "message", "detail", "loc", "msg", "metadata", "raw")


class RequestRejected(CallFailed):
    """The server won't take the request as it stands."""


class _PromptFiltered(Exception):
    """The server's moderation refused this prompt."""


class _TransientError(Exception):
    """A failure that another attempt may not meet."""

    def __init__(self, message: str, attempts: int, server_set_pause: bool) -> None:
        super().__init__(message)
        self.attempts, self.server_set_pause = attempts, server_set_pause


class Retrier:
    """Makes requests to one server, from any number of threads.

    Args:
        server: What to call the server in messages.
        redact: Removes credentials from the server's error text.
        key_advice: What to tell the user if the server refuses the credentials.
    """

    def __init__(self, server: str, redact: Callable[[str], str], key_advice: str) -> None:
        self._server, self._redact, self._key_advice = server, redact, key_advice
        self._answered_at = self._paused_until = self._down_until = -float("inf")
        self._why_down = ""

    def call(self, ask: Callable[[Prompt], Reply], prompt: Prompt, model: str) -> Reply:
        """`ask(prompt)`, which makes its requests through `request`.

        If it fails and nothing else was answered meanwhile, a trivial prompt tests the server. A
        prompt that the server's moderation refuses gets an empty reply in the name of `model`.
        """
        if time.monotonic() < self._down_until:
            raise ServerDown(self._why_down)
        began = time.monotonic()
        try:
            return ask(prompt)
        except _PromptFiltered:
            return Reply("", model, notes=("the server's content filter refused the prompt",))
        except ContextOverflow:
            raise
        except CallFailed as error:
            if self._answered_at < began and not _answers_probe(ask):
                raise self._mark_down(str(error)) from None
            raise

    def request(self, send: Callable[[], T]) -> T:
        """`send()`, tried again after a transient failure. The client's own errors don't escape."""
        backoff = wait_exponential(FIRST_PAUSE, LONGEST_PAUSE) + wait_random(0, FIRST_PAUSE)
        retrying = Retrying(
            retry=retry_if_exception_type(_TransientError),
            stop=lambda state: state.attempt_number >= _failure(state).attempts,
            wait=lambda state: 0 if _failure(state).server_set_pause else backoff(state),
            sleep=sleep,
            retry_error_callback=_give_up,
        )
        return retrying(lambda: self._attempt(send))

    def _attempt(self, send: Callable[[], T]) -> T:
        if (pause := self._paused_until - time.monotonic()) > 0:
            sleep(pause)
        try:
            result = cancellable(send)
        except CallCancelled:
            raise
        except Exception as error:  # a malformed body raises nearly anything
            failure = self._classify(error)
        else:
            self._answered_at = time.monotonic()
            return result
        raise failure  # outside the handler, so the original, which may quote a key, isn't chained

    def _classify(self, error: Exception) -> Exception:
        """The error to raise in place of the client's."""
        status, text = _status(error), self._redact(_error_text(error))
        message = f"{self._server}: {text[:500]}"
        if permanent := self._permanent_error(status, text, message):
            return permanent
        pause = _retry_after(error)
        if pause is not None and pause > LONGEST_PAUSE:
            message = f"{message} (it asks for a wait of {pause:.0f} seconds)"
            return BudgetSpent(message) if status == 429 else self._mark_down(message)
        if pause is not None:  # it holds for every thread
            self._paused_until = max(self._paused_until, time.monotonic() + pause)
        attempts = RATE_LIMITED_ATTEMPTS if status == 429 else ATTEMPTS
        return _TransientError(message, attempts, server_set_pause=pause is not None)

    def _permanent_error(self, status: int, text: str, message: str) -> Exception | None:
        sentence = message.rstrip(".")
        if status == 402 or _QUOTA.search(text):
            return BudgetSpent(f"The quota is used up at {message}")
        if status in (400, 403, 422) and _FILTERED.search(text):
            return _PromptFiltered()
        if status == 413 or (status != 429 and _OVERFLOW.search(text)):
            return ContextOverflow(message)
        if status in (403, 500) and _REFUSED_FIELD.search(text):
            return RequestRejected(message)
        if status in (401, 403) or _BAD_KEY.search(text):
            return self._mark_down(f"{sentence}. {self._key_advice}")
        if status in (404, 405):
            advice = "Check the model's name and the URL (often ending /v1)."
            return self._mark_down(f"{sentence}. {advice}")
        return RequestRejected(message) if status in (400, 422, 501) else None

    def _mark_down(self, message: str) -> ServerDown:
        self._why_down = f"Can't use {message}"
        self._down_until = time.monotonic() + STAYS_DOWN
        return ServerDown(self._why_down)


def _failure(state: RetryCallState) -> _TransientError:
    failure = state.outcome.exception() if state.outcome else None
    assert isinstance(failure, _TransientError)
    return failure


def _give_up(state: RetryCallState) -> None:
    raise CallFailed(f"{_failure(state)} (after {state.attempt_number} attempts)")


def _answers_probe(ask: Callable[[Prompt], Reply]) -> bool:
    try:
        ask(PROBE)
    except (CallFailed, _PromptFiltered):
        return False
    return True


def _status(error: Exception) -> int:
    """The HTTP status, or the one that LangChain's kind of error stands for; else 0."""
    from langchain_core import exceptions

    if isinstance(status := getattr(error, "status_code", None), int):
        return status
    statuses = {
        exceptions.ContextOverflowError: 413,
        exceptions.ModelInvalidRequestError: 400,
        exceptions.ModelAuthenticationError: 401,
        exceptions.ModelPermissionDeniedError: 403,
        exceptions.ModelNotFoundError: 404,
        exceptions.ModelRateLimitError: 429,
    }
    return next((status for kind, status in statuses.items() if isinstance(error, kind)), 0)


def _error_text(error: Exception) -> str:
    """The error on one line. The client's own text omits a body that isn't in OpenAI's shape."""
    text = f"[{type(error).__name__}] {error}"
    for part in _explanations(getattr(error, "body", None)):
        if part not in text:
            text += f" {part}"
    return " ".join(text.split())


def _explanations(body: Any) -> Iterator[str]:
    if isinstance(body, dict):
        body = [body.get(key) for key in _EXPLAINING_KEYS]
    if isinstance(body, list):  # Gemini wraps its error in a list
        for part in body:
            yield from _explanations(part)
    elif body is not None:
        yield str(body)


def _retry_after(error: Exception) -> float | None:
    """The seconds that the response's headers ask us to wait, if they do."""
    headers = getattr(getattr(error, "response", None), "headers", {})
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "")):
            return float(value) / per_second
    try:
        return parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time()
    except ValueError:
        return None
