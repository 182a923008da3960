"""The request fields that a server takes, and what to send when it doesn't."""

import re
from enum import Enum
from typing import Any

from .chat import Prompt
from .messages import closed
from .options import LLMOptions

THINKING_TOKENS = 4096


class Quirk(Enum):
    """A way in which a server departs from the full request, with its note. Cheapest first."""

    NO_SEED = "the server refuses a seed, so none was sent"
    OLD_LIMIT = "the server refuses or ignores max_completion_tokens, so max_tokens was sent"
    FEW_LOGPROBS = "the server refuses 20 top tokens, so 5 were asked for"
    NO_LOGPROBS = "the server refuses logprobs, so none were asked for"
    NO_SCHEMA = "the server refuses the JSON schema, so the reply wasn't held to it"
    NO_JSON = "the server refuses JSON mode too"
    NO_TEMPERATURE = "the server refuses the temperature, so its own was used"
    THINKS = f"the model thinks first, so it got {THINKING_TOKENS} more tokens"


Quirks = frozenset[Quirk]

_NAMED_BY = {
    Quirk.NO_SEED: "seed",
    Quirk.OLD_LIMIT: "max_completion_tokens",
    Quirk.FEW_LOGPROBS: "top_logprobs|logprobs of 20",
    Quirk.NO_LOGPROBS: "log.?prob",
    Quirk.NO_SCHEMA: "response_format|schema|grammar",
    Quirk.NO_JSON: "response_format|json_object",
    Quirk.NO_TEMPERATURE: "temperature",
    Quirk.THINKS: "output limit was reached",
}


def token_limit(prompt: Prompt, quirks: Quirks) -> int:
    return prompt.max_tokens + (THINKING_TOKENS if Quirk.THINKS in quirks else 0)


def request_fields(prompt: Prompt, options: LLMOptions, quirks: Quirks) -> dict[str, Any]:
    """All but the model and the messages. The user's extra fields win; a null removes one."""
    old = Quirk.OLD_LIMIT in quirks or "max_tokens" in options.extra
    fields: dict[str, Any] = {
        "max_tokens" if old else "max_completion_tokens": token_limit(prompt, quirks)
    }
    if Quirk.NO_TEMPERATURE not in quirks:
        fields["temperature"] = options.temperature
    if Quirk.NO_SEED not in quirks:
        fields["seed"] = options.sampling_seed
    if prompt.labels and Quirk.NO_LOGPROBS not in quirks:
        fields |= {"logprobs": True, "top_logprobs": 5 if Quirk.FEW_LOGPROBS in quirks else 20}
    if prompt.schema and Quirk.NO_SCHEMA not in quirks:
        schema = {"name": "reply", "strict": True, "schema": closed(prompt.schema)}
        fields["response_format"] = {"type": "json_schema", "json_schema": schema}
    elif prompt.schema and Quirk.NO_JSON not in quirks:
        fields["response_format"] = {"type": "json_object"}
    return {name: value for name, value in {**fields, **options.extra}.items() if value is not None}


def next_quirk(complaint: str, prompt: Prompt, options: LLMOptions, known: Quirks) -> Quirk | None:
    """What to try after a rejection: a quirk that `complaint` names, else the cheapest left."""
    sent = request_fields(prompt, options, known)
    left = [quirk for quirk in Quirk if request_fields(prompt, options, known | {quirk}) != sent]
    named = [quirk for quirk in left if re.search(_NAMED_BY[quirk], complaint, re.IGNORECASE)]
    return next(iter(named or [quirk for quirk in left if quirk is not Quirk.THINKS]), None)


def notes_on(prompt: Prompt, options: LLMOptions, quirks: Quirks) -> tuple[str, ...]:
    """The notes of the quirks that changed this request."""
    sent = request_fields(prompt, options, quirks)
    felt = (quirk for quirk in Quirk if request_fields(prompt, options, quirks - {quirk}) != sent)
    return tuple(quirk.value for quirk in felt)
