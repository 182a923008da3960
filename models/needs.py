"""What a model may need of a cohort besides its answers."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..records import InputError, Log


class _Need(NamedTuple):
    what: str
    how: str
    is_met: Callable[[Log], bool]


_NEEDS = {
    "text": _Need(
        "the text of the exercises",
        "give --exercises a file with the columns exercise and text",
        lambda log: any(exercise.text for exercise in log.bank),
    ),
    "links": _Need(
        "prerequisite links between concepts",
        "give --links a file with the columns from and to",
        lambda log: bool(log.bank.links),
    ),
}


def lacking(needs: Iterable[str], cohort: Log) -> list[str]:
    """Those of `needs` that the cohort does not meet."""
    return [need for need in needs if not _NEEDS[need].is_met(cohort)]


def check_needs(model: str, needs: Iterable[str], cohort: Log) -> None:
    if absent := [_NEEDS[need] for need in lacking(needs, cohort)]:
        what, how = (" and ".join(words) for words in zip(*(n[:2] for n in absent), strict=True))
        raise InputError(
            f"{cohort.source}: the model {model} needs {what}. Choose another model, or {how}."
        )
