"""Records, options and chances in words."""

import re
from collections.abc import Sequence

from ..records import Answer, Concept, Exercise
from ..records.listed_options import listed_options
from ..utils.translation import _, listed
from .types import Claim, Observation, Prediction

_RELATED = 3  # records cited as most like the target
_LISTED = 4  # record numbers in one citation


def whole_percent(probability: float) -> int:
    """Rounded, but never to a certainty or across the line at 50%."""
    return min(max(round(probability * 100), 1), 99 if probability >= 0.5 else 49)


def percent(probability: float) -> str:
    return f"{whole_percent(probability)}%"


def with_articles(sentence: str) -> str:
    """With "an 85% chance" for "a 85% chance"."""
    return re.sub(r"\ba (?=(8\d?|11|18)% chance)", "an ", sentence)


def related(observation: Observation, target: Exercise) -> list[Answer]:
    """The shots that share most concepts with the target or, with none, the latest shot."""
    sharing = [shot for shot in observation.shots if shared_concepts(observation, shot)]
    sharing.sort(
        key=lambda s: (s.exercise == target, len(shared_concepts(observation, s)), s.number)
    )
    return sorted(sharing[-_RELATED:], key=lambda shot: shot.number) or observation.shots[-1:]


def shared_concepts(observation: Observation, shot: Answer) -> list[Concept]:
    own = observation.concepts_of(shot.exercise)
    return [concept for concept in observation.concepts if concept.name in own]


def cited(numbers: Sequence[int]) -> str:
    latest = [f"#{number}" for number in numbers[-_LISTED:]]
    if len(numbers) > _LISTED:
        latest.append(_("earlier"))
    return listed(latest)


def verdict(prediction: Prediction) -> Claim:
    assert prediction.probability is not None
    close = abs(prediction.probability - 0.5) < 0.1
    lead = (
        "It is close, but the student is more likely to" if close else "The student will probably"
    )
    chance = f"the chance of a right answer is {percent(prediction.probability)}"
    sentence = f"{lead} get it {prediction.verdict}: {chance}."
    return Claim("verdict", sentence, outcome=prediction.verdict, basis=chance)


_LONGEST_QUOTE = 80


def mistake(shot: Answer, answers: Sequence[Answer]) -> str | None:
    """What a wrong response was taken for, in the words of its option where the text has them."""
    key = shot.exercise.answer
    if shot.correct or not shot.response or shot.response == key:
        return None
    text = _("answered {response}", response=in_words(shot.exercise, shot.response))
    if key:
        text = _(
            "{answered} where the key is {key}", answered=text, key=in_words(shot.exercise, key)
        )
    for earlier in answers:
        same = earlier.response == shot.response and earlier.exercise.id == shot.exercise.id
        if same and not earlier.correct and earlier.number < shot.number:
            return _("{answered}, as in #{record}", answered=text, record=earlier.number)
    return text


def in_words(exercise: Exercise, option: str) -> str:
    """Such as B ("Tuple"), or B, or "Tuple": as much as the text and the response give."""
    words = listed_options(exercise.text).get(option)
    text = re.sub('["“”]', "'", words or " ".join(option.split()))
    quoted = f'"{text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + "..."}"'
    if words:
        return f"{option} ({quoted})"
    return option if len(option) == 1 and option.isupper() else quoted
