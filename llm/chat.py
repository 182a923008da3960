"""What the graph needs from a chat model."""

import math
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from ..records.errors import WhyktError

# Small vocabularies spend a token on every digit and mark, and up to one on each byte of Chinese.
_PIECE = re.compile(r" ?(?:[a-z]{1,5}|[A-Z][a-z]{0,3})|[\s\S]")


@dataclass(frozen=True)
class Prompt:
    """One question to a model. It has either `labels` to choose among or a JSON `schema`."""

    system: str
    user: str
    labels: tuple[str, ...] = ()
    schema: dict[str, Any] | None = None
    max_tokens: int = 8
    # Whose records it holds, so that the reply can be erased with them. It is never sent.
    students: tuple[str, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Reply:
    """What came back, unparsed. `notes` say how a server's limits were worked around."""

    text: str
    model: str  # as served, with its version
    probabilities: dict[str, float] | None = None  # per label, where the back end gives them
    prompt_tokens: int = 0
    reply_tokens: int = 0
    cached: bool = False
    notes: tuple[str, ...] = ()


class Chat(ABC):
    """A chat model. Safe to call from several threads."""

    name: str  # who is credited with its output, such as "openai:glm-4"
    context_tokens: int  # prompt and reply together
    concurrency: int  # how many calls at a time are worth making
    remote: bool = False  # whether calls leave this machine

    @abstractmethod
    def ask(self, prompt: Prompt) -> Reply: ...

    def count_tokens(self, text: str) -> int:
        """An estimate on the high side, which needs no tokenizer."""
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


# Servers don't say which tokens are special; these are the common families.
COMMON_TOKENS = re.compile(r"<[|｜][^<>\s]+[|｜]>|</?think>|<(?:start|end)_of_turn>|\[/?INST\]")


def as_messages(prompt: Prompt, special: re.Pattern[str] = COMMON_TOKENS) -> list[dict[str, str]]:
    """A zero-width space breaks up each `special` token, so that users' text stays text."""

    def defuse(text: str) -> str:
        text = text.encode(errors="replace").decode()  # a lone surrogate can't be sent
        return special.sub(lambda token: f"{token[0][0]}\u200b{token[0][1:]}", text)

    turns = {"system": prompt.system, "user": prompt.user}
    return [{"role": role, "content": defuse(text)} for role, text in turns.items() if text]
