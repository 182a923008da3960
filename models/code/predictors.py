"""The default predictor of programs. It needs no generator."""

from collections.abc import Sequence

import numpy as np

from ...records import Answer, Exercise
from ...records.arrays import Floats
from ...retrieval.program_text import grams
from .library import Shelf
from .nearest_model import Nearest
from .previous_model import attempts, previous
from .writer import Written

_KINSHIP = 0.5  # an author's log weight, for each standard deviation of nearness
_DOUBT = 0.3  # programs' worth of belief that the student writes as others do
_MEMORY = 0.9  # what a program counts for, beside the student's next one
_BREVITY = 0.35  # the power of a program's length that divides its expected overlap
_HABITS = 30  # the latest problems that habits are read from


class Likeliest(Nearest):
    """At a later attempt, the previous submission.

    At a first one, the cohort's program that is expected to overlap most with the student's.
    """

    name = "likeliest"
    personal = True

    def choose(self, past: Sequence[Answer], problem: Exercise) -> Written:
        shelf = self.library.shelves.get(problem.id)
        if shelf is None or attempts(past, problem):
            return previous(past, problem)
        overlap = shelf.bags.matrix @ self._expected(past, shelf)
        chosen = (overlap / np.maximum(shelf.bags.sizes, 1) ** _BREVITY).round(9).argmax()
        why = "in this student's style" if self.library.comparable(past) else "typical of the class"
        return shelf.code[chosen], f"another student's program, {why}, without its comments"

    def _expected(self, past: Sequence[Answer], shelf: Shelf) -> Floats:
        """The chance of each gram: its use by similar students, moved by this one's habits."""
        nearness = self.library.nearness(past)[shelf.author]
        spread = max(nearness.std(), 1e-3)
        share = shelf.usage(np.exp(_KINSHIP * (nearness - nearness.max()) / spread))
        used, usual = np.full((2, len(share)), _DOUBT)
        for age, (problem, code) in enumerate(self.library.comparable(past)[::-1][:_HABITS]):
            other = self.library.shelves[problem]
            used += _MEMORY**age * shelf.bags.spread(grams(code))
            usual += _MEMORY**age * shelf.bags.spread(other.bags.grams, other.usual)
        return share * used / (share * used + (1 - share) * usual)
