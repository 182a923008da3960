"""Verbalized probabilities: a model that gives no logprobs is asked for percentages instead."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from .chat import Prompt, Reply
from .parsing import json_object_in, opening_label

LEAST_PROBABILITY = 0.01  # a stated 0% or 100% is a round figure, not certainty

_ASKED = "the model gives no usable logprobs, so it was asked for each label's chance in percent"
_INSTRUCTION = (
    "Instead of one word, give the chance of each answer as a whole number of percent, so that "
    "they add up to 100. Reply with only a JSON object that has these keys: {keys}."
)


class ProbabilityFallback:
    """Gets probabilities for the label prompts of one connection, from any number of threads.

    A connection whose first label comes without them is asked for percentages straight away from
    then on. One that has given them is asked for percentages only where a label lacks them.
    """

    def __init__(self) -> None:
        self._gave_probabilities = self._gave_bare_label = False

    def ask(self, call: Callable[[Prompt], Reply], prompt: Prompt) -> Reply:
        """`call(prompt)`, with the probabilities of its labels if the model can give any."""
        if not prompt.labels:
            return call(prompt)
        if self._gave_bare_label and not self._gave_probabilities:
            stated = _ask_percentages(call, prompt)
            # A model that can't write the numbers may still manage the one word.
            return stated if stated.text else _combined(stated, call(prompt))
        reply = call(prompt)
        if reply.probabilities:
            self._gave_probabilities = True
        if reply.probabilities or not opening_label(reply.text, prompt.labels):
            return reply
        self._gave_bare_label = True
        return _combined(_ask_percentages(call, prompt), reply)


def _ask_percentages(call: Callable[[Prompt], Reply], prompt: Prompt) -> Reply:
    """The likeliest label with the stated probabilities, else a bare label, else no text."""
    labels = prompt.labels
    keys = json.dumps(labels, ensure_ascii=False)[1:-1]
    percent = {"type": "integer", "minimum": 0, "maximum": 100}
    schema = {"type": "object", "properties": dict.fromkeys(labels, percent), "required": [*labels]}
    user = f"{prompt.user}\n\n{_INSTRUCTION.format(keys=keys)}"
    tokens = 16 + len(keys.encode()) + 8 * len(labels)  # with room for a code fence and indents
    reply = call(replace(prompt, user=user, labels=(), schema=schema, max_tokens=tokens))
    percentages = _read_percentages(reply.text, labels)
    if percentages is None:
        label, notes = opening_label(reply.text, labels), (f"{_ASKED}, but gave none",)
        return replace(reply, text=label or "", probabilities=None, notes=notes)
    total = sum(percentages.values())
    shares = {label: max(each / total, LEAST_PROBABILITY) for label, each in percentages.items()}
    probabilities = {label: share / sum(shares.values()) for label, share in shares.items()}
    said = ", ".join(f"{label} {each:g}" for label, each in percentages.items())
    likeliest = max(labels, key=probabilities.__getitem__)
    notes = (*reply.notes, f"{_ASKED}: {said}")
    return replace(reply, text=likeliest, probabilities=probabilities, notes=notes)


def _read_percentages(text: str, labels: Sequence[str]) -> dict[str, float] | None:
    """A number for each label, which may be written 70, 0.7 or "70%"; None if one is lacking."""
    stated = json_object_in(text) or {}
    stated = {key.casefold(): value for key, value in stated.items()} | stated
    try:
        written = {label: stated.get(label, stated.get(label.casefold())) for label in labels}
        numbers = {label: float(str(each).rstrip("% ")) for label, each in written.items()}
    except ValueError:
        return None
    valid = min(numbers.values()) >= 0 and 0 < sum(numbers.values()) < math.inf
    return numbers if valid else None


def _combined(stated: Reply, one_word: Reply) -> Reply:
    """The better of the two replies to one prompt, with the tokens of both."""
    if stated.probabilities:
        better = stated
    else:
        better = replace(one_word, notes=(*one_word.notes, *stated.notes))
    return replace(
        better,
        prompt_tokens=stated.prompt_tokens + one_word.prompt_tokens,
        reply_tokens=stated.reply_tokens + one_word.reply_tokens,
    )
