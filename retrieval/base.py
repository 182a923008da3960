"""What a selector is, what it may consult, and a user's function as one."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ..records import Answer, InputError, Queries
from ..utils.arrays import Floats, Ints
from .cohort import Cohort
from .index import ExerciseIndex

# Called as `function(past, target, k)`, and with `context=` if it has such a parameter.
SelectFunction = Callable[..., Iterable[Answer]]


@dataclass(frozen=True)
class SelectorContext:
    """What a selector may consult. None of it has learnt from the student.

    Attributes:
        model: The fitted predictor.
        cohort: The other students' first attempts.
        index: The exercises' vectors.
        chances: The model's chance of a right answer, for each of some `Queries`.
        chance: For a selector that is a function: that chance on its target, from some answers.
    """

    model: Any
    cohort: Cohort
    index: ExerciseIndex
    chances: Callable[[Queries], Floats]
    chance: Callable[[Iterable[Answer]], float] | None = field(default=None, repr=False)


class Selector(ABC):
    """Picks shots for many queries at once. A function is simpler: see `Custom`.

    Attributes:
        name: What tables call it.
        uses_context: If true, it has a `context` when `pick` is called.
    """

    name: str
    uses_context = False
    context: SelectorContext

    @abstractmethod
    def pick(self, queries: Queries, k: int) -> Ints:
        """A row a query: up to `k` ascending positions in the student's past, padded with -1."""

    def for_one_trace(self) -> "Selector":
        """The form to use outside bulk work. It makes the same picks."""
        return self

    def with_context(self, context: SelectorContext) -> Self:
        bound = copy(self)
        bound.context = context
        return bound


class Custom(Selector):
    """A user's `function(past, target, k)` that returns some of the answers in `past`."""

    def __init__(self, function: SelectFunction, **settings: Any) -> None:
        self.function, self.settings = function, settings
        self.name = getattr(function, "__name__", type(function).__name__)
        self.uses_context = "context" in inspect.signature(function).parameters

    def pick(self, queries: Queries, k: int) -> Ints:
        shots = np.full((len(queries), min(k, queries.seen.max(initial=0))), -1)
        student, answers = -1, ()
        for query in range(len(queries)):
            if queries.student[query] != student:
                student = queries.student[query]
                answers = tuple(queries.history.answers(student))
            past, given = answers[: queries.seen[query]], self.settings
            if self.uses_context:
                given = given | {"context": self._context_for(queries, query, past)}
            chosen = self._positions(self.function(past, queries.target(query), k, **given), past)
            if len(chosen) > k:
                raise InputError(f"The selector {self.name} returned {len(chosen)} shots, not {k}.")
            shots[query, : len(chosen)] = chosen
        return shots

    def _context_for(self, queries: Queries, query: int, past: Sequence[Answer]) -> SelectorContext:
        def chance(answers: Iterable[Answer]) -> float:
            positions = np.array([self._positions(answers, past)], np.int64)
            alone = queries.take(slice(query, query + 1))
            return float(self.context.chances(alone.limited_to(positions))[0])

        return replace(self.context, chance=chance)

    def _positions(self, given: Any, past: Sequence[Answer]) -> list[int]:
        chosen = list(given) if isinstance(given, Iterable) else [given]
        for shot in chosen:
            if not isinstance(shot, Answer) or past[shot.number - 1 : shot.number] != (shot,):
                raise InputError(f"The selector {self.name} returned {shot!r}, no past answer.")
        return sorted({shot.number - 1 for shot in chosen})
