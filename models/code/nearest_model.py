"""The baseline that borrows from the most similar student."""

from collections.abc import Sequence

import numpy as np

from ...records import Answer, Exercise, Log, Queries
from ..base import Weights
from .library import Library
from .previous_model import attempts, previous
from .writer import Writer, Written, pasts


class Nearest(Writer):
    """The program of the student whose programs are most like this one's so far.

    It is the one that they submitted at the same attempt, or else their last.
    """

    name = "nearest"
    personal = False
    library = Library()

    def learn(self, cohort: Log, seed: int) -> None:
        super().learn(cohort, seed)
        self.library = Library.of(cohort)

    def write(self, queries: Queries) -> list[Written]:
        return [self.choose(past, problem) for past, problem in pasts(queries)]

    def choose(self, past: Sequence[Answer], problem: Exercise) -> Written:
        if (shelf := self.library.shelves.get(problem.id)) is None:
            return previous(past, problem)
        author = shelf.author[self.library.nearness(past)[shelf.author].argmax()]
        theirs = np.flatnonzero(shelf.author == author)
        chosen = theirs[min(len(attempts(past, problem)), len(theirs) - 1)]
        whose = "the most similar" if self.library.comparable(past) else "another"
        return shelf.code[chosen], f"{whose} student's program, without its comments"

    def weights(self) -> Weights:
        return super().weights() | {"library": self.library.weights()}

    def restore(self, weights: Weights) -> None:
        super().restore(weights)
        self.library = Library(**weights["library"])
