"""Reading a prediction of the choice task: its key, its wrong options and its favourites."""

from collections.abc import Mapping

from ...models.choice.options import OTHER
from ...records import Exercise


def key_of(chances: Mapping[str, float], exercise: Exercise) -> str | None:
    """The key that the model went by, which it may have learnt, or else the exercise's."""
    return getattr(chances, "key", None) or exercise.answer or None


def named(chances: Mapping[str, float]) -> list[str]:
    return [option for option in chances if option != OTHER]


def wrong_options(chances: Mapping[str, float], exercise: Exercise) -> dict[str, float]:
    key = key_of(chances, exercise)
    return {option: p for option, p in chances.items() if option != key}


def likeliest(chances: Mapping[str, float]) -> list[str]:
    """Several if they tie, and none if no option is known."""
    options = named(chances)
    top = max((chances[option] for option in options), default=0)
    return [option for option in options if chances[option] >= top * (1 - 1e-9)]
