"""Turns a LangChain message into a `Reply`, noting what is amiss with it."""

import json
import re
from typing import TYPE_CHECKING, Any

from .chat import Prompt, Reply
from .labels import read_label

if TYPE_CHECKING:
    from langchain_core.messages import AIMessage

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
