"""What a run would cost, found by rendering its prompts and calling no model."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from ..llm import Chat, LLMOptions, Prompt, Reply
from .cluster import Workers
from .state import TraceRequest

if TYPE_CHECKING:
    from .tracer import Tracer

SAMPLE = 8  # requests behind an estimate
_LARGE_CALLS, _LARGE_TOKENS = 500, 500_000
_DEEPEST = 8  # levels of a schema that are filled in, since one may refer to itself
# Of a usual length, and true of any record, so that the paper recipe doesn't ask again.
_SENTENCE = "This answer is no slip, and it takes the student about this many words to describe."


@dataclass(frozen=True)
class Estimate:
    """A run's cost before retries, which at most double it, and with no cached reply."""

    calls: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(*(getattr(self, name) + getattr(other, name) for name in vars(self)))

    def __str__(self) -> str:
        return (
            f"About {self.calls:,} calls, {self.prompt_tokens:,} prompt tokens and "
            f"{self.reply_tokens:,} reply tokens, before retries and cached replies."
        )

    @property
    def large(self) -> bool:
        """Whether to ask before spending it on a remote server."""
        return self.calls > _LARGE_CALLS or self.prompt_tokens > _LARGE_TOKENS


# Called before a run's first call, with its cost and whether the LLM is on another machine.
Approval = Callable[[Estimate, bool], None]


def ask_approval(
    approve: Approval | None, tracer: "Tracer", requests: Sequence[TraceRequest]
) -> None:
    """Show `approve` what these requests will cost, judging by the first few."""
    if approve:
        remote = bool(tracer.chat and tracer.chat.remote)
        approve(estimate(tracer, requests[:SAMPLE], len(requests)), remote)


def warn_of_llm(workers: Workers, has_llm: bool) -> None:
    if workers.remote and has_llm:
        said = "LLM calls are made from this machine. Ray does the rest of the work."
        logging.getLogger(__name__).warning(said)


def estimate(tracer: "Tracer", sample: Sequence[TraceRequest], total: int) -> Estimate:
    """Scale the cost of a sample of requests up to `total` of them."""
    if tracer.chat is None or not sample:
        return Estimate()
    counter = CountingChat(tracer.chat)
    unchecked = tracer.builder.copy()
    if "check" in unchecked.nodes and "check" not in unchecked.own_nodes:
        unchecked.skip("check")  # an estimate has no retries
    dry_run = tracer.varied(llm=counter, llm_options=LLMOptions(), graph=unchecked, store=False)
    for request in sample:
        dry_run.run(request, bulk=True, dry_run=True)
    return Estimate(*(round(count * total / len(sample)) for count in vars(counter.spent).values()))


class CountingChat(Chat):
    """Stands in for a model, and counts. Its replies only keep the graph moving."""

    def __init__(self, chat: Chat) -> None:
        self.name, self.context_tokens, self.concurrency = chat.name, chat.context_tokens, 1
        self.spent, self._previous = Estimate(), ""

    def ask(self, prompt: Prompt) -> Reply:
        schema = prompt.schema or {}
        text = prompt.labels[0] if prompt.labels else json.dumps(_filled(schema, schema))
        sent = self.count_tokens(prompt.system + prompt.user)
        # A made-up reply may not pass a user's validators, and is then asked for again.
        if not (self._previous and prompt.user.startswith(f"{self._previous}\n\n")):
            self.spent += Estimate(1, sent, self.count_tokens(text))
        self._previous = prompt.user
        return Reply(text, self.name, {each: 1 / len(prompt.labels) for each in prompt.labels})


def _filled(schema: dict[str, Any], whole: dict[str, Any], depth: int = 0) -> Any:
    """A plausible value for part of the JSON schema `whole`, so that a user's node can go on."""
    deeper = partial(_filled, whole=whole, depth=depth + 1)
    if "$ref" in schema:
        return (
            deeper(whole["$defs"][schema["$ref"].rpartition("/")[2]]) if depth < _DEEPEST else None
        )
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return deeper(options[0])
    if "enum" in schema or "const" in schema:
        values = schema.get("enum") or [schema["const"]]
        return next((each for each in values if each not in ("guess", "slip")), values[0])
    kind = schema.get("type")
    if kind == "object":
        parts = schema.get("properties", {}).items()
        wanted = schema.get("required", ())
        return {key: deeper(part) for key, part in parts if key in wanted}
    if kind == "array":
        if "prefixItems" in schema:
            return list(map(deeper, schema["prefixItems"]))
        return [deeper(schema.get("items", {})) for _ in range(schema.get("minItems") or 1)]
    if kind in ("integer", "number"):
        low = schema.get("minimum", schema.get("exclusiveMinimum", 0))
        middle = (low + schema.get("maximum", schema.get("exclusiveMaximum", low + 2))) / 2
        return round(middle) if kind == "integer" else middle
    return False if kind == "boolean" else _SENTENCE[: schema.get("maxLength")]
