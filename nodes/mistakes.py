"""A wrong response, in words."""

import re
from collections.abc import Sequence

from ..models.choice.options import listed_options
from ..records import Answer, Exercise

_LONGEST_QUOTE = 80


def mistake(shot: Answer, answers: Sequence[Answer]) -> str | None:
    """What a wrong response was taken for, in the words of its option where the text has them."""
    key = shot.exercise.answer
    if shot.correct or not shot.response or shot.response == key:
        return None
    text = f"answered {in_words(shot.exercise, shot.response)}"
    if key:
        text += f" where the key is {in_words(shot.exercise, key)}"
    for earlier in answers:
        same = (earlier.exercise, earlier.response) == (shot.exercise, shot.response)
        if same and not earlier.correct and earlier.number < shot.number:
            return f"{text}, as in #{earlier.number}"
    return text


def in_words(exercise: Exercise, option: str) -> str:
    """Such as B ("Tuple"), or B, or "Tuple": as much as the text and the response give."""
    listed = listed_options(exercise.text).get(option)
    text = re.sub('["“”]', "'", listed or " ".join(option.split()))
    quoted = f'"{text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + "..."}"'
    if listed:
        return f"{option} ({quoted})"
    return option if len(option) == 1 and option.isupper() else quoted
