"""A LangChain chat model that the user has set up."""

from dataclasses import replace
from functools import partial

from langchain_core.language_models import BaseChatModel
from pydantic import SecretStr

from .chat import Prompt, Reply, as_messages
from .endpoint import is_loopback
from .metered import MeteredChat
from .options import LLMOptions
from .parsing import read_message
from .privacy import private
from .retry import Retrier


class LangChainChat(MeteredChat):
    """The model keeps its own settings, and is asked for a format in words alone."""

    def __init__(self, model: BaseChatModel, options: LLMOptions) -> None:
        # Only a serialisable model states all its settings. Others could get each other's replies.
        options = replace(options, cache=options.cache and model.is_lc_serializable())
        identity = ["langchain", model._get_llm_string() if options.cache else ""]
        super().__init__(options, identity, context_tokens=8192, concurrency=4)
        self._model = model
        self.name = _setting(model, "model_name", "model", "model_id") or type(model).__name__
        self.remote = not is_loopback(_setting(model, "base_url", "openai_api_base"))
        self._retrier = Retrier(self.name, self._redact, "Check the model's key.")

    def _call(self, prompt: Prompt) -> Reply:
        return self._retrier.call(self._send, prompt, self.name)

    def _send(self, prompt: Prompt) -> Reply:
        with private():
            message = self._retrier.request(partial(self._model.invoke, as_messages(prompt)))
        return read_message(prompt, message, self.name)

    def _redact(self, text: str) -> str:
        for value in vars(self._model).values():
            if isinstance(value, SecretStr) and value:
                text = text.replace(value.get_secret_value(), "***")
        return text


def _setting(model: BaseChatModel, *names: str) -> str:
    """The first of these that the model has: providers differ in what they call things."""
    values = (getattr(model, name, None) for name in names)
    return next((value for value in values if isinstance(value, str)), "")
