"""What the graph needs from a chat model: prompts, replies, and the ways a call can fail."""

import json
import math
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from ..utils.errors import WhyktError

# Small vocabularies spend a token on every digit and mark, and up to one on each byte of Chinese.
_PIECE = re.compile(r" ?(?:[a-z]{1,5}|[A-Z][a-z]{0,3})|[\s\S]")
# Servers don't say which tokens are special; these are the common families.
_COMMON_SPECIAL_TOKENS = re.compile(
    r"<[|｜][^<>\s]+[|｜]>|</?think>|<(?:start|end)_of_turn>|\[/?INST\]"
)


@dataclass(frozen=True)
class Prompt:
    """One question to a model. It has either `labels` to choose among or a JSON `schema`.

    Attributes:
        system: The system message, which may be empty.
        user: The user's message.
        labels: The words that the reply may be. Each gets a probability.
        schema: A JSON schema for the reply, such as a pydantic model's `model_json_schema()`.
        max_tokens: The longest reply, not counting a reasoning model's thinking.
        students: Whose records it holds, so that the reply can be erased with them. Never sent.

    Example:
        >>> prompt = Prompt("", "Is 2 + 2 = 5 right or wrong?", labels=("right", "wrong"))
    """

    system: str
    user: str
    labels: tuple[str, ...] = ()
    schema: dict[str, Any] | None = None
    max_tokens: int = 8
    students: tuple[str, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Reply:
    """What came back from a model.

    Attributes:
        text: One of the prompt's labels, or its JSON, unparsed. Anything else is unusable.
        model: The model as served, with its version.
        probabilities: One for each label, if the model could give them.
        prompt_tokens: The tokens that the model read.
        reply_tokens: The tokens that it wrote, with its thinking.
        cached: Whether the reply was reused, and so cost nothing.
        notes: What is amiss with the reply, and how a server's limits were worked around.
    """

    text: str
    model: str
    probabilities: dict[str, float] | None = None
    prompt_tokens: int = 0
    reply_tokens: int = 0
    cached: bool = False
    notes: tuple[str, ...] = ()


class Chat(ABC):
    """A chat model. To use one that whykt doesn't know, subclass this and write `ask`.

    Attributes:
        name: Who is credited with its output, such as "openai:glm-4".
        context_tokens: The most that a prompt and its reply may take together.
        concurrency: How many threads may call `ask` at a time.
        remote: Whether calls leave this machine.

    Example:
        >>> class Optimist(Chat):
        ...     name, context_tokens, concurrency = "optimist", 4096, 1
        ...     def ask(self, prompt):
        ...         return Reply("right", self.name, {"right": 0.9, "wrong": 0.1})
    """

    name: str
    context_tokens: int
    concurrency: int
    remote: bool = False

    @abstractmethod
    def ask(self, prompt: Prompt) -> Reply:
        """The model's reply to `prompt`. An unusable reply is returned, with a note.

        Raises:
            CallFailed: If this call failed; `ContextOverflow` if the prompt is too long.
            ServerDown: If no call can succeed.
            BudgetSpent: If the limit on calls, or the account's quota, is used up.
        """

    def count_tokens(self, text: str) -> int:
        """The tokens in `text`: an estimate on the high side, which needs no tokenizer."""
        wide = len(text.encode(errors="replace")) - len(text)
        return len(_PIECE.findall(text)) + math.ceil(wide * 0.75)


class CallFailed(WhyktError):
    """This call failed, but the model still answers others. Count it and go on."""


class ContextOverflow(CallFailed):
    """The prompt and its reply don't fit in the model's context. Cut the prompt."""


class ServerDown(WhyktError):
    """No call can succeed: a bad key, an unknown model, or a server that doesn't answer."""


class BudgetSpent(WhyktError):
    """The limit on calls, or the account's quota, is used up. Stop with what is done."""


class CallCancelled(WhyktError):
    """The run that this call belongs to was interrupted, as by Ctrl-C."""


def as_messages(
    prompt: Prompt, special: re.Pattern[str] = _COMMON_SPECIAL_TOKENS
) -> list[dict[str, str]]:
    """The prompt as chat messages.

    A zero-width space breaks up each `special` token, so that users' text stays text.
    """

    def escape(text: str) -> str:
        text = text.encode(errors="replace").decode()  # a lone surrogate can't be sent
        return special.sub(lambda token: f"{token[0][0]}\u200b{token[0][1:]}", text)

    turns = {"system": prompt.system, "user": prompt.user + _schema_in_words(prompt)}
    return [{"role": role, "content": escape(text)} for role, text in turns.items() if text]


def _schema_in_words(prompt: Prompt) -> str:
    """The schema, unless the prompt already asks for JSON and names its keys.

    A model doesn't see a schema that only constrains its decoding, and some servers ignore one.
    """
    if not prompt.schema:
        return ""
    names = prompt.schema.get("properties", ())
    keys = (json.dumps(name, ensure_ascii=False)[1:-1] for name in names)
    if "json" in prompt.user.casefold() and all(key in prompt.user for key in keys):
        return ""
    schema = json.dumps(prompt.schema, ensure_ascii=False)
    return f"\n\nReply with only JSON that fits this schema:\n{schema}"
