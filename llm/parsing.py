"""Parses a model's message into a `Reply`: its text, its label's probabilities, and its faults."""

import json
import math
import re
from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from .chat import Prompt, Reply

if TYPE_CHECKING:
    from langchain_core.messages import AIMessage

TopTokens = list[tuple[str, float]]  # with their probabilities, likeliest first

LEAST_SHARE = 0.001  # with less than this on the labels, the model wasn't choosing among them
_MARKS = " \t\r\n*_`'\"([.,:;!)]"
_CLOSING_TOKENS = re.compile(rb"(?:\s|<[^<>\s]+>)+\Z")  # such as <|im_end|>
_THINKING = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)


def read_message(prompt: Prompt, message: "AIMessage", model: str) -> Reply:
    """The reply in `message`. `model` stands in where it doesn't name its own."""
    metadata = message.response_metadata
    text, probabilities = visible_text(message), None
    if (refusal := message.additional_kwargs.get("refusal")) or _ended(message, "content_filter"):
        text, notes = str(refusal or ""), ["the model refused"]
    elif not text:
        notes = ["the reply is empty"]
    elif prompt.labels:
        text, probabilities, notes = read_label(text, prompt.labels, metadata.get("logprobs"))
    else:
        notes = [] if _fits(text, prompt.schema) else ["the reply doesn't follow the schema"]
    if is_cut_off(message) and not is_answer(prompt, text):
        notes = ["the reply was cut off at the token limit"]
    served = metadata.get("model_name") or metadata.get("model") or model
    if fingerprint := metadata.get("system_fingerprint"):
        served = f"{served} ({fingerprint})"
    usage = message.usage_metadata
    tokens = usage["input_tokens"] if usage else 0, reply_tokens(message)
    return Reply(text, served, probabilities, *tokens, notes=tuple(notes))


def visible_text(message: "AIMessage") -> str:
    """What the model said after any thinking."""
    return _THINKING.sub("", message.text).strip()


def reply_tokens(message: "AIMessage") -> int:
    """The tokens that the model wrote, with its thinking, which Gemini counts only in the total."""
    usage = message.usage_metadata
    if not usage:
        return 0
    return max(usage["output_tokens"], usage["total_tokens"] - usage["input_tokens"])


def ran_out_thinking(message: "AIMessage") -> bool:
    """Whether thinking, shown or hidden, took tokens that the reply needed."""
    usage, said = message.usage_metadata, visible_text(message)
    counted = usage and (
        usage.get("output_token_details", {}).get("reasoning")
        or reply_tokens(message) > usage["output_tokens"]
    )
    return is_cut_off(message) and bool(counted or not said or _THINKING.match(message.text))


def is_cut_off(message: "AIMessage") -> bool:
    """Whether the reply ended at the token limit."""
    return _ended(message, "length", "max_tokens")


def is_answer(prompt: Prompt, text: str) -> bool:
    """Whether `text` is a label or holds a JSON object, as asked. Nothing less is worth keeping."""
    if prompt.labels:
        return text in prompt.labels
    if prompt.schema is None:
        return bool(text)
    return _parse(text) is not None or json_object_in(text) is not None


def json_object_in(text: str) -> dict[str, Any] | None:
    """The JSON object in a reply, which may wrap it in thinking, prose or a code fence."""
    text = text.rpartition("</think>")[2]
    return _parse(text[text.find("{") : text.rfind("}") + 1])


def _ended(message: "AIMessage", *reasons: str) -> bool:
    fields = ("finish_reason", "stop_reason", "done_reason")  # each provider has its own
    return any(str(message.response_metadata.get(field)).lower() in reasons for field in fields)


def _parse(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _fits(text: str, schema: dict[str, Any] | None) -> bool:
    from jsonschema import Draft202012Validator

    return schema is None or Draft202012Validator(schema).is_valid(_parse(text))


def read_label(
    text: str, labels: Sequence[str], logprobs: Any
) -> tuple[str, dict[str, float] | None, list[str]]:
    """The label (or `text`, if there is none), the probabilities if known, and notes."""
    label = opening_label(text, labels)
    top = _top_tokens(text, logprobs)
    found = _label_masses(top, labels, label)
    if sum(found.values()) < LEAST_SHARE or (label and not found[label]):
        note = "no label probabilities came back" if label else "the reply is none of the labels"
        return label or text, None, [note]
    notes = []
    if missing := [name for name in labels if not found[name]]:
        shown = [probability for _, probability in top]
        ceiling = max(min(*shown, (1 - sum(shown)) / len(missing)), 1e-9)
        found |= dict.fromkeys(missing, ceiling)
        notes.append(f"{', '.join(missing)}: not among the top tokens, so given the most possible")
    if not label:
        label = max(found, key=found.__getitem__)
        notes.append(f"the reply began {text[:40]!r}, so the likeliest label was taken")
    total = sum(found.values())
    return label, {name: mass / total for name, mass in found.items()}, notes


def needs_more_top_tokens(text: str, labels: Sequence[str], logprobs: Any) -> bool:
    """Whether the model said something else, and its top tokens stop short of some label."""
    top = _top_tokens(text, logprobs)
    if not top or not text or opening_label(text, labels):
        return False
    return not all(_label_masses(top, labels, None).values())


def opening_label(text: str, labels: Sequence[str]) -> str | None:
    """The label that `text` opens with, as in "**Right.** She has", but not "Right or wrong"."""
    opening = re.split(r"[.,:;!][\s*\"']|[\n。，]| [-(]", text.strip(_MARKS))[0].strip(_MARKS)
    if opening in labels:
        return opening
    return next((label for label in labels if label.casefold() == opening.casefold()), None)


def _label_masses(top: TopTokens, labels: Sequence[str], said: str | None) -> dict[str, float]:
    """The probability on each label: on its spellings, and on tokens that can only begin it."""
    found = dict.fromkeys(labels, 0.0)
    for rank, (token, probability) in enumerate(top):
        start = token.strip(_MARKS).casefold()
        begun = [label for label in labels if start and label.casefold().startswith(start)]
        if whole := opening_label(token, labels):
            found[whole] += probability
        # "R" may well begin "Record", so a short piece counts only if the reply bears it out.
        elif len(begun) == 1 and (len(start.encode()) >= 3 or (begun == [said] and rank == 0)):
            found[begun[0]] += probability
    return found


def _top_tokens(text: str, logprobs: Any) -> TopTokens:
    """The candidates for the first word of `text`. Empty if malformed or uninformative."""
    try:
        first = _first_word(text, logprobs["content"])
        top = [(each["token"] + "", math.exp(each["logprob"])) for each in first["top_logprobs"]]
    except (TypeError, ValueError, LookupError, AttributeError, OverflowError, StopIteration):
        return []
    top = [(token, probability) for token, probability in top if 0 < probability < 1.001]
    # DeepSeek gives 0 to the token that it chose and -9999 to the rest, however close they were.
    return top if any(probability < 1 for _, probability in top) else []


def _first_word(text: str, entries: list[dict[str, Any]]) -> dict[str, Any]:
    """The entry of the token that begins `text`. Raises if the entries don't spell the text.

    Ollama and others list the tokens of the model's thinking first, in each model's own markup,
    so the text is looked for at the end.
    """
    tokens = [bytes(entry.get("bytes") or entry["token"].encode()) for entry in entries]
    spelt = _CLOSING_TOKENS.sub(b"", b"".join(tokens))
    wanted, marks = text.encode(), _MARKS.encode()
    if spelt.endswith(wanted):
        start = len(spelt) - len(wanted.lstrip(marks))
    elif wanted.lstrip(marks).startswith(spelt.strip(marks)):  # only the first tokens are listed
        start = len(spelt) - len(spelt.lstrip(marks))
    else:
        raise ValueError("the tokens aren't those of the text")
    ends = accumulate(map(len, tokens))
    return next(entry for entry, end in zip(entries, ends, strict=True) if end > start)
