"""The fields of a chat completion request, and workarounds for servers that refuse some."""

import re
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

from . import schemas
from .chat import Prompt
from .options import LLMOptions


class Workaround(Enum):
    """A change to the full request, with the note that it leaves. The least harmful come first."""

    NO_SEED = "the server refuses a seed, so none was sent"
    OLD_LIMIT = "the server refuses or ignores max_completion_tokens, so max_tokens was sent"
    FEW_LOGPROBS = "the server refuses 20 top tokens, so 5 were asked for"
    NO_LOGPROBS = "the server refuses logprobs, so none were asked for"
    NOT_STRICT = "the server refuses this schema in strict mode, so that was turned off"
    NO_SCHEMA = "the server refuses the JSON schema, so the reply wasn't held to it"
    NO_JSON = "the server refuses JSON mode too"
    NO_TEMPERATURE = "the server refuses the temperature, so its own was used"
    THINKING = "the model thinks first, so it got {thinking_tokens} more tokens"
    BOUNDED = "a reply ran to the token limit, so the schema's strings and lists were given lengths"


# What a server's error says when it calls for each workaround.
_CALLED_FOR_BY = {
    Workaround.NO_SEED: "seed",
    Workaround.OLD_LIMIT: "max_completion_tokens",
    Workaround.FEW_LOGPROBS: "top_logprobs|logprobs of 20",
    Workaround.NO_LOGPROBS: "log.?prob",
    Workaround.NOT_STRICT: "invalid schema|strict",
    Workaround.NO_SCHEMA: "response_format|schema|grammar",
    Workaround.NO_JSON: "response_format|json_object",
    Workaround.NO_TEMPERATURE: "temperature",
    Workaround.THINKING: "output limit was reached",
}


@dataclass(frozen=True)
class CompletionRequest:
    """A prompt, and how it is put to one server.

    Attributes:
        thinking_tokens: What is added to the prompt's `max_tokens` under `Workaround.THINKING`.
    """

    prompt: Prompt
    options: LLMOptions
    workarounds: frozenset[Workaround]
    thinking_tokens: int

    def using(self, workaround: Workaround) -> "CompletionRequest":
        return replace(self, workarounds=self.workarounds | {workaround})

    def is_changed_by(self, workaround: Workaround) -> bool:
        return self.using(workaround).fields() != self.fields()

    @property
    def token_limit(self) -> int:
        thinks = Workaround.THINKING in self.workarounds
        return self.prompt.max_tokens + (self.thinking_tokens if thinks else 0)

    def fields(self) -> dict[str, Any]:
        """All but the model and the messages. The user's extra fields win; a null removes one."""
        used, options = self.workarounds, self.options
        old_limit = Workaround.OLD_LIMIT in used or "max_tokens" in options.extra
        fields: dict[str, Any] = {
            "max_tokens" if old_limit else "max_completion_tokens": self.token_limit,
            "response_format": self._response_format(),
        }
        if Workaround.NO_TEMPERATURE not in used:
            fields["temperature"] = options.temperature
        if Workaround.NO_SEED not in used:
            fields["seed"] = options.sampling_seed
        if self.prompt.labels and Workaround.NO_LOGPROBS not in used:
            fields["logprobs"] = True
            fields["top_logprobs"] = 5 if Workaround.FEW_LOGPROBS in used else 20
        fields.update(options.extra)
        return {name: value for name, value in fields.items() if value is not None}

    def _response_format(self) -> dict[str, Any] | None:
        schema, used = self.prompt.schema, self.workarounds
        if not schema:
            return None
        if Workaround.NO_SCHEMA in used:
            return None if Workaround.NO_JSON in used else {"type": "json_object"}
        if Workaround.BOUNDED in used:
            schema = schemas.bounded(schema, self.prompt.max_tokens)
        strict = None if Workaround.NOT_STRICT in used else schemas.strict(schema)
        named = {"name": "reply", "strict": bool(strict)}
        named["schema"] = strict or schemas.closed(schema)
        return {"type": "json_schema", "json_schema": named}

    def workaround_for(self, error: str) -> Workaround | None:
        """What to try after a rejection: what `error` calls for, else the least harmful left."""
        left = list(filter(self.is_changed_by, _CALLED_FOR_BY))
        named = [each for each in left if re.search(_CALLED_FOR_BY[each], error, re.IGNORECASE)]
        guesses = [each for each in left if each is not Workaround.THINKING]
        return next(iter(named or guesses), None)

    def notes(self) -> tuple[str, ...]:
        """The notes of the workarounds that changed this request."""
        return tuple(
            each.value.format(thinking_tokens=self.thinking_tokens)
            for each in Workaround
            if each in self.workarounds
            and replace(self, workarounds=self.workarounds - {each}).is_changed_by(each)
        )
