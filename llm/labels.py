"""Reads a label, and a distribution over the labels, from a server's text and log-probabilities."""

import math
import re
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

TopTokens = list[tuple[str, float]]  # with their probabilities, likeliest first

LEAST_SHARE = 0.001  # with less than this on the labels, the model wasn't choosing among them
_MARKS = " \t\r\n*_`'\"([.,:;!)]"
_CLOSING_TOKENS = re.compile(rb"(?:\s|<[^<>\s]+>)+\Z")  # such as <|im_end|>


def read_label(
    text: str, labels: Sequence[str], logprobs: Any
) -> tuple[str, dict[str, float] | None, list[str]]:
    """The label (or `text`, if there is none), the probabilities if known, and notes."""
    label = opening_label(text, labels)
    top = _top_tokens(text, logprobs)
    found = _shares(top, labels, label)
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
    return not all(_shares(top, labels, None).values())


def opening_label(text: str, labels: Sequence[str]) -> str | None:
    """The label that `text` opens with, as in "**Right.** She has", but not "Right or wrong"."""
    opening = re.split(r"[.,:;!][\s*\"']|[\n。，]| [-(]", text.strip(_MARKS))[0].strip(_MARKS)
    if opening in labels:
        return opening
    return next((label for label in labels if label.casefold() == opening.casefold()), None)


def _shares(top: TopTokens, labels: Sequence[str], said: str | None) -> dict[str, float]:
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
