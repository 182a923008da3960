"""What a run would cost, found by rendering its prompts and calling no model."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ..llm import Chat, Prompt, Reply, private

if TYPE_CHECKING:
    from .pipeline import Case, Pipeline

SAMPLE = 8  # cases behind an estimate
_LARGE_CALLS, _LARGE_TOKENS = 500, 500_000
# Of a usual length, and true of any record, so that the paper recipe doesn't ask again.
_SENTENCE = "This answer is no slip, and it takes the student about this many words to describe."


@dataclass(frozen=True)
class Estimate:
    """Before retries, which at most double it, and before any cached reply is reused."""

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


def estimate(pipeline: "Pipeline", cases: Sequence["Case"], total: int) -> Estimate:
    """Scale the cost of a sample of cases up to `total` predictions."""
    if pipeline.chat is None or not cases:
        return Estimate()
    counter = _Counter(pipeline.chat)
    for case in cases:
        with private():
            context = replace(case.context, chat=counter)
            pipeline.graph.invoke(case.state(), context=context, interrupt_before=["check"])
    return Estimate(*(round(count * total / len(cases)) for count in vars(counter.spent).values()))


class _Counter(Chat):
    """Stands in for a model, and counts. Its replies only keep the graph moving."""

    def __init__(self, chat: Chat) -> None:
        self.name, self.context_tokens, self.concurrency = chat.name, chat.context_tokens, 1
        self.spent = Estimate()

    def ask(self, prompt: Prompt) -> Reply:
        text = prompt.labels[0] if prompt.labels else json.dumps(_filled(prompt.schema or {}))
        sent = self.count_tokens(prompt.system + prompt.user)
        self.spent += Estimate(1, sent, self.count_tokens(text))
        return Reply(text, self.name)


def _filled(schema: dict[str, Any]) -> Any:
    if "properties" in schema:
        return {key: _filled(part) for key, part in schema["properties"].items()}
    return next(each for each in schema.get("enum", [_SENTENCE]) if each not in ("guess", "slip"))
