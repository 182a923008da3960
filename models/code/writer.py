"""The base of the predictors of programs, and what they return."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...records import Log, Queries
from ...utils.arrays import Floats
from ..base import Predictor, Weights
from .forecast import GradeForecaster

Written = tuple[str, str]  # the code, and where it came from in words
NOTHING: Written = "", "no program to go by"


@dataclass(frozen=True)
class Program:
    """A predicted program, and how the student's real one will probably be graded.

    Attributes:
        code: The program.
        right: The probability of passing every test.
        compiles: The probability of compiling.
        failing: Each test's probability of not being passed, compile errors included.
        origin: Where the code came from, in words for a teacher.
        graded: False if no record has a test or a compile error. `compiles` then means nothing.
    """

    code: str
    right: float
    compiles: float
    failing: dict[str, float]
    origin: str
    graded: bool = True


class Writer(Predictor[list[Program]]):
    """A predictor of programs. A subclass defines `write`, and the probabilities are added for it.

    A subclass that learns anything extends `learn`, `weights` and `restore` through `super()`. The
    key "forecast" of the weights is taken.

    Attributes:
        personal: If False, as in a baseline, every student gets the cohort's pass rates.
        forecast: The model of those probabilities.

    Example:
        >>> from whykt.records.demo_programs import demo_programming_class
        >>> class Blank(Writer):
        ...     name = "blank"
        ...
        ...     def write(self, queries):
        ...         return [("pass", "an empty program")] * len(queries)
        >>> log = demo_programming_class(5)
        >>> Blank().fit(log).predict(Queries.at_rows(log, log.starts[:1]))[0].code
        'pass'
    """

    outcome = "code"
    personal: ClassVar[bool] = True
    forecast = GradeForecaster()

    @abstractmethod
    def write(self, queries: Queries) -> list[Written]:
        """For each query, the program and its origin: a noun phrase that names no student."""

    def learn(self, cohort: Log, seed: int) -> None:
        self.forecast = GradeForecaster.fit(cohort, seed, self.personal)

    def predict(self, queries: Queries) -> list[Program]:
        both = zip(self.write(queries), self.forecast.predict(queries), strict=True)
        return [
            Program(code, right, compiles, failing, origin, graded)
            for (code, origin), (right, compiles, failing, graded) in both
        ]

    def chances(self, queries: Queries) -> Floats:
        return np.array([right for right, *_ in self.forecast.predict(queries)])

    def weights(self) -> Weights:
        return {"forecast": self.forecast.weights()}

    def restore(self, weights: Weights) -> None:
        self.forecast = GradeForecaster(weights["forecast"])
