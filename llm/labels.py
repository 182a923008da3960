"""Reads a label, and a distribution over the labels, from a server's text and log-probabilities."""

import math
import re
from collections.abc import Sequence
from typing import Any

Tokens = list[tuple[str, float]]  # with their probabilities, likeliest first

LEAST_SHARE = 0.001  # with less than this on the labels, the model wasn't choosing among them
_MARKS = " \t\r\n*_`'\"([.,:;!)]"


def read_label(
    text: str, labels: Sequence[str], logprobs: Any
) -> tuple[str, dict[str, float] | None, list[str]]:
    """The label (or `text`, if there is none), the probabilities if known, and notes."""
    label = _opening_label(text, labels)
    top = _top_tokens(logprobs)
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


def is_hidden(text: str, labels: Sequence[str], logprobs: Any) -> bool:
    """Whether the model said something else, and its top tokens stop short of some label."""
    top = _top_tokens(logprobs)
    if not top or _opening_label(text, labels):
        return False
    return not all(_shares(top, labels, None).values())


def _opening_label(text: str, labels: Sequence[str]) -> str | None:
    """The label that `text` opens with, as in "**Right.** She has", but not "Right or wrong"."""
    opening = re.split(r"[.,:;!][\s*\"']|[\n。，]| [-(]", text.strip(_MARKS))[0].strip(_MARKS)
    if opening in labels:
        return opening
    return next((label for label in labels if label.casefold() == opening.casefold()), None)


def _shares(top: Tokens, labels: Sequence[str], said: str | None) -> dict[str, float]:
    """The probability on each label: on its spellings, and on tokens that can only begin it."""
    found = dict.fromkeys(labels, 0.0)
    for rank, (token, probability) in enumerate(top):
        start = token.strip(_MARKS).casefold()
        begun = [label for label in labels if start and label.casefold().startswith(start)]
        if whole := _opening_label(token, labels):
            found[whole] += probability
        # "R" may well begin "Record", so a short piece counts only if the reply bears it out.
        elif len(begun) == 1 and (len(start.encode()) >= 3 or (begun == [said] and rank == 0)):
            found[begun[0]] += probability
    return found


def _top_tokens(logprobs: Any) -> Tokens:
    """The candidates for the first word after any thinking. Malformed ones count as none."""
    try:
        places = logprobs["content"]
        tokens = [place["token"].strip() for place in places]
        start = tokens.index("</think>") + 1 if "</think>" in tokens else 0
        first = next(place for place in places[start:] if place["token"].strip(_MARKS))
        top = [(top["token"] + "", math.exp(top["logprob"])) for top in first["top_logprobs"]]
    except (TypeError, LookupError, AttributeError, OverflowError, StopIteration):
        return []
    return [(token, probability) for token, probability in top if 0 < probability < 1.001]
