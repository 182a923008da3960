"""Any OpenAI-compatible server, through ChatOpenAI."""

import logging
import re
import weakref
from dataclasses import replace
from functools import cached_property, partial
from threading import Lock
from typing import TYPE_CHECKING, Any

from .chat import Prompt, Reply
from .dialect import Quirk, Quirks, next_quirk, notes_on, request_fields, token_limit
from .endpoint import OPENAI_URL, Endpoint, is_loopback
from .errors import ServerDown
from .faults import Rejected, Retrier
from .labels import is_hidden
from .messages import as_messages
from .metered import MeteredChat
from .options import LLMOptions
from .privacy import private
from .reading import ran_out_thinking, read_message, visible_text

if TYPE_CHECKING:
    from langchain_core.messages import AIMessage
    from langchain_openai import ChatOpenAI

DEEP_LOGPROBS = 200
_FILTERED = re.compile("content_filter|content_policy|contentFilter")


class ServerChat(MeteredChat):
    """Starts with the full request, and remembers what the server turns down."""

    def __init__(self, model: str, address: str | None, options: LLMOptions) -> None:
        self._model, self._endpoint = model, Endpoint.find(address or options.base_url)
        url = self._endpoint.url
        identity = ["openai", model, url, self._endpoint.query]
        self.remote = not is_loopback(url)
        concurrency = 8 if self.remote else 4
        super().__init__(options, identity, context_tokens=8192, concurrency=concurrency)
        self.name = f"openai:{model}" if url == OPENAI_URL else f"openai:{model}@{url}"
        self._retrier = Retrier(f"{model} at {url}", self._endpoint.redact)
        self._quirks: Quirks = frozenset()
        self._shows_more = True
        self._setup = Lock()

    def _call(self, prompt: Prompt) -> Reply:
        if self._endpoint.url == OPENAI_URL and not self._endpoint.key:
            raise ServerDown(f"{self.name} needs OPENAI_API_KEY, or --base-url for another server.")
        return self._retrier.call(self._negotiate, prompt)

    def _negotiate(self, prompt: Prompt) -> Reply:
        """Give up one field after another until the server answers."""
        quirks, cure = self._quirks, None
        while True:
            try:
                message = self._send(prompt, request_fields(prompt, self._options, quirks))
            except Rejected as error:
                if _FILTERED.search(str(error)):
                    return Reply("", self._model, notes=("the server's content filter refused",))
                cure = next_quirk(str(error), prompt, self._options, quirks)
                if cure is None:
                    raise
            else:
                self._learn(cure, prompt, quirks, message)
                if Quirk.THINKS in quirks or not ran_out_thinking(message):
                    break
                cure = Quirk.THINKS
            quirks |= {cure}
        reply = read_message(prompt, self._look_deeper(prompt, quirks, message), self._model)
        return replace(reply, notes=(*notes_on(prompt, self._options, quirks), *reply.notes))

    def _look_deeper(self, prompt: Prompt, quirks: Quirks, message: "AIMessage") -> "AIMessage":
        """A small model may rank the labels below the usual top tokens. Some servers show more."""
        logprobs = message.response_metadata.get("logprobs")
        if self._shows_more and is_hidden(visible_text(message), prompt.labels, logprobs):
            fields = request_fields(prompt, self._options, quirks)
            try:
                return self._send(prompt, fields | {"top_logprobs": DEEP_LOGPROBS})
            except Rejected:
                self._shows_more = False
        return message

    def _learn(
        self, cure: Quirk | None, prompt: Prompt, sent: Quirks, message: "AIMessage"
    ) -> None:
        """Keep only the last change: those before it may have been wrong guesses."""
        used = message.usage_metadata["output_tokens"] if message.usage_metadata else None
        needless = cure is Quirk.THINKS and used is not None and used <= prompt.max_tokens
        with self._setup:
            if cure and not needless:
                self._quirks |= {cure}
            if used and used > token_limit(prompt, sent) + 1:
                self._quirks |= {Quirk.OLD_LIMIT}

    def _send(self, prompt: Prompt, fields: dict[str, Any]) -> "AIMessage":
        with self._setup:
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
            for logger in ("httpx", "httpx2", "openai._base_client"):
                logging.getLogger(logger).addFilter(endpoint)
        http = DefaultHttpxClient(trust_env=self.remote)  # loopback never goes by way of a proxy
        weakref.finalize(self, http.close)
        # With the URL and the key explicit, no LangSmith gateway variable can reroute the calls.
        return ChatOpenAI(
            model=self._model,
            base_url=endpoint.url,
            api_key=SecretStr(endpoint.key or "none"),
            default_headers=endpoint.headers,
            default_query=dict(endpoint.query),
            timeout=self._options.timeout,
            max_retries=0,
            http_client=http,
            http_socket_options=(),
            openai_proxy=None,
            use_responses_api=False,
            cache=False,
        )
