"""What every predictor of programs shares: the forecast of the tests."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import lru_cache
from typing import ClassVar

from ...records import Answer, Exercise, Log, Queries
from ..base import Predictor, Weights
from .forecast import Forecast
from .program import Program

Written = tuple[str, str]  # the code, and where it came from in words
NOTHING: Written = "", "no program to go by"


class Writer(Predictor[list[Program]]):
    """Define `write`, and extend `learn`, `weights` and `restore` through `super()`.

    The key `forecast` of the weights is taken.
    """

    outcome = "code"
    personal: ClassVar[bool] = True  # a baseline gives each test its failure rate in the cohort
    forecast = Forecast()

    @abstractmethod
    def write(self, queries: Queries) -> list[Written]:
        """For each query, the program and its origin: a noun phrase that names no student."""

    def learn(self, cohort: Log, seed: int) -> None:
        self.forecast = Forecast.of(cohort, seed, self.personal)

    def predict(self, queries: Queries) -> list[Program]:
        both = zip(self.write(queries), self.forecast.predict(queries), strict=True)
        return [
            Program(code, right, compiles, failing, origin, graded)
            for (code, origin), (right, compiles, failing, graded) in both
        ]

    def weights(self) -> Weights:
        return {"forecast": self.forecast.weights()}

    def restore(self, weights: Weights) -> None:
        self.forecast = Forecast(weights["forecast"])


def pasts(queries: Queries) -> Iterator[tuple[list[Answer], Exercise]]:
    """For each query, the answers that it may use and its problem."""
    answers = lru_cache(maxsize=1)(queries.history.answers)  # queries are sorted by student
    for student, seen, problem in zip(queries.student, queries.seen, queries.exercise, strict=True):
        yield answers(int(student))[:seen], queries.history.bank[problem]
