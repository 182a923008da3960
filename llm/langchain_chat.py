"""A LangChain chat model that the user has set up."""

import json
from dataclasses import replace
from functools import partial
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable
from pydantic import SecretStr

from . import schemas
from .cache import cache_key
from .chat import Prompt, Reply, as_messages
from .endpoint import is_loopback
from .metered import MeteredChat
from .options import LLMOptions
from .parsing import read_message
from .privacy import private
from .retry import RequestRejected, Retrier

_IN_WORDS = "the model doesn't take this JSON schema, so the reply wasn't held to it"


class LangChainChat(MeteredChat):
    """The model keeps its own settings. A schema goes through its `with_structured_output`.

    Args:
        model: Any LangChain chat model.
        options: Its budget, cache and concurrency. The settings of a request are the model's own.
    """

    def __init__(self, model: BaseChatModel, options: LLMOptions) -> None:
        # Only a serialisable model states all its settings. Others could get each other's replies.
        options = replace(options, cache=options.cache and model.is_lc_serializable())
        identity = ["langchain", json.dumps(dumpd(model), sort_keys=True) if options.cache else ""]
        super().__init__(options, identity, context_tokens=8192, concurrency=4)
        self._model = model
        self.name = _setting(model, "model_name", "model", "model_id") or type(model).__name__
        self.remote = not is_loopback(_setting(model, "base_url", "openai_api_base"))
        self._retrier = Retrier(self.name, self._redact, "Check the model's key.")
        self._refused_schemas: set[str] = set()  # their hashes

    def _call(self, prompt: Prompt) -> Reply:
        with private():
            return self._retrier.call(self._send, prompt, self.name)

    def _send(self, prompt: Prompt) -> Reply:
        messages = as_messages(prompt)
        if structured := self._structured_model(prompt.schema):
            try:
                message = self._retrier.request(partial(_invoke_structured, structured, messages))
                return read_message(prompt, message, self.name)
            except RequestRejected:
                pass
        message = self._retrier.request(partial(self._model.invoke, messages))
        reply = read_message(prompt, message, self.name)
        if not prompt.schema:
            return reply
        self._refused_schemas.add(cache_key(prompt.schema))
        return replace(reply, notes=(_IN_WORDS, *reply.notes))

    def _structured_model(self, schema: schemas.Schema | None) -> Runnable[Any, Any] | None:
        """The model bound to `schema`, or None if it can't be."""
        if not schema or cache_key(schema) in self._refused_schemas:
            return None
        # Providers take the title as a tool's name, and a tool's arguments are an object.
        titled = (schemas.strict(schema) or schemas.closed(schema)) | {"title": "reply"}
        if titled.get("type") != "object":
            return None
        try:
            return self._model.with_structured_output(titled, include_raw=True)
        except (NotImplementedError, TypeError, ValueError):  # some take only pydantic classes
            return None

    def _redact(self, text: str) -> str:
        for value in vars(self._model).values():
            if isinstance(value, SecretStr) and value:
                text = text.replace(value.get_secret_value(), "***")
        return text


def _invoke_structured(model: Runnable[Any, Any], messages: list[dict[str, str]]) -> AIMessage:
    """The raw reply with its JSON as the text, though the provider may send it as a tool call."""
    from openai import ContentFilterFinishReasonError, LengthFinishReasonError

    try:
        message: AIMessage = model.invoke(messages)["raw"]
    # OpenAI's client raises on these two replies. They are paid for, and would only come again.
    except LengthFinishReasonError as error:
        text = error.completion.choices[0].message.content or ""
        return AIMessage(text, response_metadata={"finish_reason": "length"})
    except ContentFilterFinishReasonError:
        return AIMessage("", response_metadata={"finish_reason": "content_filter"})
    if not message.tool_calls:
        return message
    arguments = json.dumps(message.tool_calls[0]["args"], ensure_ascii=False)
    return message.model_copy(update={"content": arguments})


def _setting(model: BaseChatModel, *names: str) -> str:
    """The first of these that the model has: providers differ in what they call things."""
    values = (getattr(model, name, None) for name in names)
    return next((value for value in values if isinstance(value, str)), "")
