"""How far an LLM has earned trust, by answering the bank's questions rightly itself."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from scipy.stats import binomtest

from ...models.misconceptions import is_option
from ...nodes.checker.arithmetic import number_in
from ...nodes.checker.facts import normalised
from ...records import Exercise
from ...records.listed_options import listed_options

_NO_TRUST, _FULL_TRUST = 0.5, 0.8  # of the share right, corrected for guessing
_WEAK, _ENOUGH_TO_JUDGE = 0.6, 10


def agrees(exercise: Exercise, answer: str) -> bool | None:
    """Whether an answer is the exercise's key; None if that can't be told."""
    key, options = exercise.answer, listed_options(exercise.text)
    if not (key and answer):
        return None
    if options:
        keys = key, key.strip("(). ")
        right = [each for each in options if any(is_option(exercise, each, k) for k in keys)]
        return is_option(exercise, right[0], answer) if right else None
    values = [number_in(re.sub(r"(?<=\d),(?=\d{3}\b)", "", each)) for each in (key, answer)]
    if None not in values and not re.search(r"\d[a-z(]", key):  # or it is algebra
        return values[0] == values[1]
    same = normalised(key).replace(" ", "") == normalised(answer).replace(" ", "")
    return same or (False if len(key.split()) == len(answer.split()) == 1 else None)


class TrackRecord(NamedTuple):
    """An LLM's answers that could be marked, and the chance that a guess would be right."""

    right: int
    answered: int
    chance: float

    @classmethod
    def of(cls, answers: Iterable[tuple[Exercise, str]]) -> "TrackRecord":
        marks = [(e, right) for e, answer in answers if (right := agrees(e, answer)) is not None]
        options = (len(listed_options(exercise.text)) for exercise, _ in marks)
        chance = sum(1 / count for count in options if count) / max(len(marks), 1)
        return cls(sum(right for _, right in marks), len(marks), chance)

    @property
    def trust(self) -> float:
        """From 0 to 1, by the lower end of a 90% interval. So a few right answers earn little."""
        if not self.answered:
            return 0.0
        lowest = binomtest(self.right, self.answered).proportion_ci(0.9, "wilson").low
        share = (self._beyond_guessing(lowest) - _NO_TRUST) / (_FULL_TRUST - _NO_TRUST)
        return round(min(max(float(share), 0.0), 1.0), 2)

    @property
    def weak(self) -> bool:
        """Whether it has shown that it doesn't know the subject."""
        enough = self.answered >= _ENOUGH_TO_JUDGE
        return enough and self._beyond_guessing(self.right / self.answered) < _WEAK

    def _beyond_guessing(self, share: float) -> float:
        return (share - self.chance) / (1 - self.chance)
