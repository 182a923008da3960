"""From what a user calls a model to a `Chat`."""

import re
from typing import TYPE_CHECKING, TypeAlias

from ..records.errors import InputError
from .chat import Chat
from .local import DEFAULT_MODEL, LocalChat
from .options import LLMOptions
from .server import ServerChat

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

LLMSpec: TypeAlias = "str | Chat | BaseChatModel | None"

_FORMS = "none, local, local:HUB_NAME, local:FOLDER, openai:MODEL or openai:MODEL@URL"
_DEFAULTS = LLMOptions()


def connect(spec: LLMSpec, options: LLMOptions = _DEFAULTS) -> Chat | None:
    """The model that `spec` names. No weights load, and no server is called, until it is asked."""
    if spec is None or isinstance(spec, Chat):
        return spec
    if isinstance(spec, str):
        return _named(spec.strip(), options)
    from .adapter import BaseChatModel, LangChainChat

    if not isinstance(spec, BaseChatModel):
        kind = type(spec).__name__
        raise InputError(f"An LLM is a LangChain chat model or one of {_FORMS}; not a {kind}.")
    return LangChainChat(spec, options)


def _named(spec: str, options: LLMOptions) -> Chat | None:
    kind, _, rest = spec.partition(":")
    if spec == "none":
        return None
    if kind == "local":
        return LocalChat(rest or DEFAULT_MODEL, options)
    # A model's own name may hold an @, as in "claude@20240620", so a URL has a scheme or a port.
    model, *address = re.split(r"@(?=\w+://|[\w.-]+:\d+(?:/|$))", rest, maxsplit=1)
    if kind == "openai" and model and "://" not in model:
        return ServerChat(model, address[0] if address else None, options)
    raise InputError(f"No LLM {re.split('@|//', spec)[0]!r}. Choose from: {_FORMS}.")
