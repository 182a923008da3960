"""From what a user calls a model to a `Chat`."""

import re
from typing import TYPE_CHECKING, TypeAlias

from ..utils.errors import InputError
from .cache import ReplyStore
from .chat import Chat
from .endpoint import Endpoint
from .local import DEFAULT_MODEL, LocalChat
from .metered import ChatWithStore, CustomChat, MeteredChat
from .options import LLMOptions
from .server import ServerChat

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

LLMSpec: TypeAlias = "str | Chat | BaseChatModel | None"

_FORMS = "none, local, local:HUB_NAME, local:FOLDER, openai:MODEL or openai:MODEL@URL#KEY_VARIABLE"
_DEFAULTS = LLMOptions()


def connect(
    spec: LLMSpec, options: LLMOptions = _DEFAULTS, *, store: ReplyStore | None = None
) -> Chat | None:
    """The model that `spec` names. No weights load, and no server is called, until it is asked.

    Args:
        spec: A name, such as "local" or "openai:MODEL@URL#KEY_VARIABLE"; a LangChain chat model;
            your own `Chat`; or what `connect` returned before, which keeps its own options.
        options: How to call it.
        store: Where to cache its replies, in place of the file in the user's cache folder.

    Returns:
        The model, or None for None or "none".

    Raises:
        InputError: If `spec` names no model.

    Example:
        >>> chat = connect("openai:qwen3@http://localhost:8080/v1", LLMOptions(max_calls=100))
        >>> chat.remote
        False
    """
    if isinstance(spec, ChatWithStore):
        return spec if store is None else ChatWithStore(spec.connection, store)
    chat = _connection(spec, options)
    return chat if chat is None or store is None else ChatWithStore(chat, store)


def _connection(spec: LLMSpec, options: LLMOptions) -> MeteredChat | None:
    if spec is None or isinstance(spec, MeteredChat):
        return spec
    if isinstance(spec, Chat):
        return CustomChat(spec, options)
    if isinstance(spec, str):
        return _named(spec.strip(), options)
    from .langchain_chat import BaseChatModel, LangChainChat

    if not isinstance(spec, BaseChatModel):
        kind = type(spec).__name__
        raise InputError(f"An LLM is a LangChain chat model or one of {_FORMS}; not a {kind}.")
    return LangChainChat(spec, options)


def without_credentials(spec: str) -> str:
    """A model's name as it may be stored: with its key's variable, but no login or query.

    Example:
        >>> without_credentials("openai:m@https://me:secret@example.org/v1#EXAMPLE_KEY")
        'openai:m@https://example.org/v1#EXAMPLE_KEY'
    """
    if not spec.strip().startswith("openai:"):
        return spec
    model, address, variable = _server_parts(spec.strip())
    endpoint = Endpoint.find(address, variable)  # which checks them
    if address:
        return f"openai:{model}@{endpoint.url}"
    return spec


def _named(spec: str, options: LLMOptions) -> MeteredChat | None:
    kind, _, rest = spec.partition(":")
    if spec == "none":
        return None
    if kind == "local":
        return LocalChat(rest or DEFAULT_MODEL, options)
    model, address, variable = _server_parts(spec)
    return ServerChat(model, Endpoint.find(address or options.base_url, variable), options)


def _server_parts(spec: str) -> tuple[str, str | None, str]:
    """The model, the address and the key's variable in `openai:MODEL[@URL][#VARIABLE]`."""
    kind, _, rest = spec.partition(":")
    # A model's own name may hold an @, as in "claude@20240620", so a URL has a scheme or a port.
    model, *address = re.split(r"@(?=\w+://|[\w.-]+:\d+(?:[/#]|$))", rest, maxsplit=1)
    model, _, variable = model.partition("#")
    if kind != "openai" or not model or "://" in model:
        raise InputError(f"No LLM {re.split('@|//|#', spec)[0]!r}. Choose from: {_FORMS}.")
    return model, address[0] if address else None, variable
