"""One answer that a student gave, and one that they have yet to give."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .exercise import Exercise
from .verdicts import Verdicts


@dataclass(frozen=True, slots=True)
class Answer:
    """A past answer. `number` counts from 1 in the student's history; explanations cite it.

    `columns` holds the cells of the log's other columns, by header, without the blank ones.
    """

    number: int
    exercise: Exercise
    correct: bool
    time: float | None = None
    score: float | None = None
    duration: float | None = None
    response: str | None = None
    verdicts: Verdicts | None = None  # of a program, which is the response
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True)
class Target:
    """The exercise to predict. It has no field that could give its outcome away."""

    exercise: Exercise
    shown_at: float | None = None
