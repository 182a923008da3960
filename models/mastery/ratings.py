"""A teacher's rating of a concept, and how a change to the state moves a prediction."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from ...records import InputError
from ...utils.errors import unknown
from .estimate import level_of
from .skill_model import SkillModel

RATED_MASTERY = {"good": 0.85, "fair": 0.55, "fail": 0.2}
RATING_DECAY = 0.7  # a rating's weight is multiplied by this for each later answer on its concept

RatingSpec = str | Iterable[str] | Mapping[str, str]


@dataclass(frozen=True)
class Rating:
    """A teacher's view of a student's level on a concept.

    Attributes:
        concept: The concept's name.
        level: `good`, `fair` or `fail`.
        after: How many answers the student had given by then. By default, all that there are.
    """

    concept: str
    level: str
    after: int | None = None

    def __str__(self) -> str:
        """As `parse_ratings` reads it."""
        return f"{self.concept}={self.level}" + ("" if self.after is None else f"@{self.after}")


def as_texts(spec: RatingSpec) -> list[str]:
    if isinstance(spec, Mapping):
        return [f"{concept}={level}" for concept, level in spec.items()]
    return [spec] if isinstance(spec, str) else list(map(str, spec))


def parse_ratings(spec: RatingSpec) -> tuple[Rating, ...]:
    """Ratings from texts such as `Ratios=good` or `Ratios=good@12`, or from a dict of them.

    Example:
        >>> parse_ratings({"Ratios": "good@12"})
        (Rating(concept='Ratios', level='good', after=12),)
    """
    ratings: dict[str, Rating] = {}
    for text in as_texts(spec):
        if not (match := re.fullmatch(r"(?s)(.+)=\s*([^=@]*?)\s*(?:@\s*#?(\d{1,9}))?", text)):
            raise InputError(f'Write a rating as "Ratios=good", not {text!r}.')
        concept, level = match[1].strip(), match[2].lower()
        if level not in RATED_MASTERY:
            raise unknown("level", level, RATED_MASTERY)
        if concept in ratings:
            raise InputError(f"The concept {concept!r} is rated twice.")
        ratings[concept] = Rating(concept, level, int(match[3]) if match[3] else None)
    return tuple(ratings.values())


def rated_mastery(level: str, estimate: float, later_answers: int = 0) -> float:
    """Mastery in the light of a rating. One that the `estimate` bears out changes nothing."""
    borne_out = {
        "good": estimate >= RATED_MASTERY["good"],
        "fair": level_of(estimate) == "fair",
        "fail": estimate <= RATED_MASTERY["fail"],
    }
    if borne_out[level]:
        return estimate
    return estimate + RATING_DECAY**later_answers * (RATED_MASTERY[level] - estimate)


def log_odds_shift(model: SkillModel, old: Sequence[float], new: Sequence[float]) -> float:
    """How much an exercise's log-odds change with the masteries of its concepts."""
    starts = np.array([0, len(old), 2 * len(old)])
    before, after = logit(model.combined(np.clip([*old, *new], 0.02, 0.98), starts))
    return float(after - before)
