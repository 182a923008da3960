"""Any OpenAI-compatible server, through ChatOpenAI."""

import logging
import re
import warnings
import weakref
from dataclasses import replace
from functools import cached_property, partial
from threading import Lock
from typing import TYPE_CHECKING, Any

from .cache import cache_key
from .chat import ContextOverflow, Prompt, Reply, ServerDown, as_messages
from .endpoint import OPENAI_URL, Endpoint, is_loopback
from .metered import MeteredChat
from .openai_compat import CompletionRequest, Workaround
from .options import LLMOptions
from .parsing import (
    is_cut_off,
    needs_more_top_tokens,
    ran_out_thinking,
    read_message,
    reply_tokens,
    visible_text,
)
from .privacy import private
from .retry import RequestRejected, Retrier

if TYPE_CHECKING:
    from langchain_core.messages import AIMessage
    from langchain_openai import ChatOpenAI

THINKING_TOKENS = 4096
FEWEST_THINKING_TOKENS = 256  # with less room than this, the prompt has to be shortened
MANY_TOP_TOKENS = 200

_PLAIN_HEADERS = re.compile(
    r"accept(-encoding)?|authorization|connection|content-(length|type)|x-stainless-.*"
)
# An error that refuses schemas as such, and not something in one schema.
_NO_SCHEMAS_AT_ALL = re.compile(
    r"(?!.*invalid schema)(?=.*(response_format|json_schema))"
    r".*(unsupported|unavailable|not support|must be|unknown)",
    re.IGNORECASE,
)


class ServerChat(MeteredChat):
    """A model on a server. It starts with the full request, and remembers what is refused.

    Args:
        model: The model's name on the server.
        endpoint: The server.
        options: How to call it.
    """

    def __init__(self, model: str, endpoint: Endpoint, options: LLMOptions) -> None:
        url = endpoint.base_url
        self.name = _spec_of(model, endpoint)
        self.remote = not is_loopback(url)
        identity = ["openai", model, url, endpoint.query]
        concurrency = 8 if self.remote else 4
        super().__init__(options, identity, context_tokens=8192, concurrency=concurrency)
        self._model, self._endpoint = model, endpoint
        self._retrier = Retrier(f"{model} at {url}", endpoint.redact, endpoint.key_advice)
        # What has been learnt: under None for every request, under a schema's hash for its own.
        self._workarounds: dict[str | None, set[Workaround]] = {}
        self._gives_many_top_tokens = True
        self._state_lock = Lock()

    def _call(self, prompt: Prompt) -> Reply:
        if variable := self._endpoint.unset_variable:
            other = "" if self._endpoint.variable else " For another server, give --base-url."
            raise ServerDown(f"{self.name} needs {variable}, which isn't set.{other}")
        return self._retrier.call(self._negotiate, prompt, self._model)

    def _negotiate(self, prompt: Prompt) -> Reply:
        """Add one workaround after another until the server gives a whole reply."""
        request, latest, complaint = self._first_request(prompt), None, ""
        while True:
            try:
                request, message = self._send_within_context(request)
            except RequestRejected as error:
                complaint = str(error)
                latest = request.workaround_for(complaint)
                if latest is None:
                    raise
            else:
                self._learn(request, message, latest, complaint)
                latest = _workaround_for_cut_off(request, message)
                if latest is None:
                    break
            request = request.using(latest)
        reply = read_message(prompt, self._with_labels_in_view(request, message), self._model)
        return replace(reply, notes=(*request.notes(), *reply.notes))

    def _first_request(self, prompt: Prompt) -> CompletionRequest:
        with self._state_lock:
            scopes = (None, cache_key(prompt.schema))
            known = frozenset(each for key in scopes for each in self._workarounds.get(key, ()))
        thinking_tokens = THINKING_TOKENS
        if context := self._options.context_tokens:  # only the user's figure: ours is a guess
            taken = self.count_tokens(prompt.system + prompt.user) + prompt.max_tokens
            thinking_tokens = min(thinking_tokens, context - taken)
        return CompletionRequest(prompt, self._options, known, thinking_tokens)

    def _send_within_context(
        self, request: CompletionRequest
    ) -> "tuple[CompletionRequest, AIMessage]":
        """Send the request, halving its room for thinking for as long as that overflows."""
        if Workaround.THINKING not in request.workarounds:
            return request, self._send(request.prompt, request.fields())
        while request.thinking_tokens >= FEWEST_THINKING_TOKENS:
            try:
                return request, self._send(request.prompt, request.fields())
            except ContextOverflow:
                request = replace(request, thinking_tokens=request.thinking_tokens // 2)
        raise ContextOverflow(f"The prompt leaves {self.name} too little of its context to think.")

    def _learn(
        self,
        request: CompletionRequest,
        message: "AIMessage",
        latest: Workaround | None,
        complaint: str,
    ) -> None:
        """Remember only the latest workaround: those before it may have been wrong guesses."""
        if latest is Workaround.THINKING and 0 < reply_tokens(message) <= request.prompt.max_tokens:
            latest = None  # the extra tokens weren't needed after all
        this_schema_only = latest in (Workaround.NOT_STRICT, Workaround.BOUNDED) or (
            latest is Workaround.NO_SCHEMA and not _NO_SCHEMAS_AT_ALL.match(complaint)
        )
        scope = cache_key(request.prompt.schema) if this_schema_only else None
        usage = message.usage_metadata
        with self._state_lock:
            if latest:
                self._workarounds.setdefault(scope, set()).add(latest)
            if usage and usage["output_tokens"] > request.token_limit + 1:
                self._workarounds.setdefault(None, set()).add(Workaround.OLD_LIMIT)

    def _with_labels_in_view(self, request: CompletionRequest, message: "AIMessage") -> "AIMessage":
        """A small model may rank the labels below the usual top tokens. Some servers show more."""
        prompt, logprobs = request.prompt, message.response_metadata.get("logprobs")
        hidden = needs_more_top_tokens(visible_text(message), prompt.labels, logprobs)
        if hidden and self._gives_many_top_tokens:
            try:
                return self._send(prompt, request.fields() | {"top_logprobs": MANY_TOP_TOKENS})
            except RequestRejected:
                self._gives_many_top_tokens = False
        return message

    def _send(self, prompt: Prompt, fields: dict[str, Any]) -> "AIMessage":
        with self._state_lock:
            client = self._client
        # As extra_body, fields go out as they are, and a cut-off reply comes back unparsed.
        with private():
            return self._retrier.request(
                partial(client.invoke, as_messages(prompt), extra_body=fields)
            )

    @cached_property
    def _client(self) -> "ChatOpenAI":
        from langchain_openai import ChatOpenAI
        from openai import DefaultHttpxClient
        from pydantic import SecretStr

        endpoint = self._endpoint
        if endpoint.query:
            for logger in ("httpx", "httpx2"):
                logging.getLogger(logger).addFilter(endpoint)
        # ChatOpenAI's advice on a refused schema is for its own callers, and we handle the refusal.
        warnings.filterwarnings("ignore", ".*OpenAI's structured output feature")
        hooks = [] if endpoint.uses_openai_account else [_keep_only_plain_headers]
        # Calls to loopback never go by way of a proxy.
        http = DefaultHttpxClient(trust_env=self.remote, event_hooks={"request": hooks})
        weakref.finalize(self, http.close)
        ours = endpoint.login or not endpoint.uses_openai_account
        # With the URL and the key explicit, no LangSmith gateway variable can reroute the calls.
        return ChatOpenAI(
            model=self._model,
            base_url=endpoint.base_url,
            api_key=SecretStr(endpoint.key or "none"),
            default_headers={"Authorization": endpoint.authorization} if ours else None,
            default_query=dict(endpoint.query),
            timeout=self._options.timeout,
            max_retries=0,
            http_client=http,
            http_socket_options=(),
            openai_proxy=None,
            use_responses_api=False,
            disable_streaming=True,  # else a graph that streams messages would stream this call
            cache=False,
        )


def _spec_of(model: str, endpoint: Endpoint) -> str:
    """How a user would name this model, with no credentials."""
    address = "" if endpoint.base_url == OPENAI_URL else f"@{endpoint.base_url}"
    variable = f"#{endpoint.variable}" if endpoint.variable else ""
    return f"openai:{model}{address}{variable}"


def _workaround_for_cut_off(request: CompletionRequest, message: "AIMessage") -> Workaround | None:
    """What might let a reply that reached the token limit finish, if anything is left to try."""
    if not is_cut_off(message):
        return None
    if Workaround.THINKING not in request.workarounds and ran_out_thinking(message):
        return Workaround.THINKING
    ran_on = visible_text(message) and request.is_changed_by(Workaround.BOUNDED)
    return Workaround.BOUNDED if ran_on else None


def _keep_only_plain_headers(request: Any) -> None:
    """Drop the headers that OpenAI's client fills from its variables, whatever they are called."""
    for name in list(request.headers):
        if not _PLAIN_HEADERS.fullmatch(name):
            del request.headers[name]
    request.headers.update({"Host": request.url.netloc.decode(), "User-Agent": "whykt"})
