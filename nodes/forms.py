"""The JSON that an LLM is asked to fill in: shown in the prompt, enforced, and read back."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from pydantic_core import from_json


@dataclass(frozen=True)
class Choice:
    """One of these values. With a single one, the model is being told a fact."""

    options: tuple[str | int, ...]


@dataclass(frozen=True)
class Writing:
    """Free text. Always bounded, since a small model would write until its tokens ran out.

    `opening` is how it must start, in plain words, and it then ends at its first full stop unless
    it needs `dots`. That keeps a small model on the subject.
    """

    characters: int = 200
    opening: str = ""
    dots: bool = False
    lines: bool = False  # keeps line breaks and indentation, as for a program


Form: TypeAlias = dict[str, "Choice | Writing | Form"]


class UnusableReply(ValueError):
    """The reply isn't in the form that was asked for."""


def schema(form: "Form | Choice | Writing") -> dict[str, Any]:
    if isinstance(form, Choice):
        kind = "integer" if isinstance(form.options[0], int) else "string"
        return {"type": kind, "enum": list(form.options)}
    if isinstance(form, Writing) and form.opening:
        banned = r'"\\\n' + ("" if form.dots else ".")
        rest = f"[^{banned}]{{4,{form.characters - len(form.opening)}}}[.]?"
        return {"type": "string", "pattern": f"^{form.opening}{rest}$"}
    if isinstance(form, Writing):
        return {"type": "string", "maxLength": form.characters}
    return {
        "type": "object",
        "properties": {key: schema(value) for key, value in form.items()},
        "required": list(form),
        "additionalProperties": False,
    }


def blank(form: Form) -> str:
    """The form as the prompt shows it, a line a key.

    Free text is left out, and the template asks for it: a small model copies any placeholder.
    """

    def shown(value: "Form | Choice") -> Any:
        if isinstance(value, dict):
            return {k: shown(v) for k, v in value.items() if not isinstance(v, Writing)}
        return value.options[0] if len(value.options) == 1 else "|".join(map(str, value.options))

    lines = (json.dumps({k: v}, ensure_ascii=False)[1:-1] for k, v in shown(form).items())
    return "{" + ",\n".join(lines) + "}"


def written_keys(form: Form) -> str:
    """The free text at the top of a form, which `blank` leaves out."""
    return " and ".join(f'"{key}"' for key, part in form.items() if isinstance(part, Writing))


def reply_tokens(form: Form, count_tokens: Callable[[str], int]) -> int:
    """Enough for the form filled in to its bounds."""

    def characters(value: "Form | Choice | Writing") -> int:
        if isinstance(value, dict):
            return sum(map(characters, value.values()))
        return value.characters if isinstance(value, Writing) else 0

    return count_tokens(blank(form)) + characters(form) // 3 + 16


def json_part(text: str) -> str:
    """The JSON object of a reply that may wrap it in prose, thinking or a code fence."""
    text = text.rpartition("</think>")[2]
    start, end = text.find("{"), text.rfind("}")
    if not 0 <= start < end:
        raise UnusableReply("it is not a whole JSON object" if text else "it is empty")
    return text[start : end + 1]


def read(form: Form, text: str) -> dict[str, Any]:
    """The filled form in a reply."""
    part = json_part(text)
    try:
        filled = from_json(part)
    except ValueError as error:
        raise UnusableReply("it is not a whole JSON object") from error
    return _conform(form, filled, "the reply")


def _conform(form: "Form | Choice | Writing", value: Any, place: str) -> Any:
    if isinstance(form, dict):
        if missing := [key for key in form if not isinstance(value, dict) or key not in value]:
            raise UnusableReply(f"{place} lacks {missing[0]!r}")
        return {key: _conform(part, value[key], repr(key)) for key, part in form.items()}
    if not isinstance(value, str | int):
        raise UnusableReply(f"{place} is not text")
    if isinstance(form, Writing) and form.lines:
        return "".join(c for c in str(value) if c.isprintable() or c in "\n\t")[
            : 4 * form.characters
        ]
    text = " ".join("".join(c if c.isprintable() else " " for c in str(value)).split())
    if isinstance(form, Writing):
        return text[: 4 * form.characters]
    options = {" ".join(str(option).casefold().split()): option for option in form.options}
    if len(options) == 1 or text.casefold() in options:
        return options.get(text.casefold(), text[:80])  # a fact told back wrongly is the checker's
    raise UnusableReply(f"{place} is none of {', '.join(options)}")
