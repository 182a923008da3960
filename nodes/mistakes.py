"""A wrong response, in words."""

import re
from collections.abc import Sequence

from ..records import Answer
from .checker.facts import option_text


def mistake(shot: Answer, answers: Sequence[Answer]) -> str | None:
    """What a wrong response was taken for, in the words of its option where the text has them."""
    key = shot.exercise.answer
    if shot.correct or not shot.response or shot.response == key:
        return None
    text = f"answered {_option(shot, shot.response)}"
    if key:
        text += f" where the key is {_option(shot, key)}"
    for earlier in answers:
        same = (earlier.exercise, earlier.response) == (shot.exercise, shot.response)
        if same and not earlier.correct and earlier.number < shot.number:
            return f"{text}, as in #{earlier.number}"
    return text


def _option(shot: Answer, label: str) -> str:
    option = option_text(shot.exercise, label)
    words = re.sub('["“”]', "'", option or " ".join(label.split()))
    quoted = f'"{words if len(words) <= 80 else words[:77] + "..."}"'
    return f"{label} ({quoted})" if option else quoted
