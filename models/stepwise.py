"""The short way to write a predictor: one student and one exercise at a time."""

from abc import abstractmethod
from functools import lru_cache
from typing import Self

from ..records import Answer, Log, Queries, Target
from .base import P, Predictor, Weights


class Stepwise(Predictor[list[P]]):
    """Define `guess`, and a `learn` that keeps what it finds in `learnt`, as JSON values."""

    def __init__(self) -> None:
        super().__init__()
        self.learnt: Weights = {}

    def fit(self, cohort: Log, seed: int = 0) -> Self:
        self.learnt = {}
        return super().fit(cohort, seed)

    def learn(self, cohort: Log, seed: int) -> None:
        """By default nothing is learnt from other students."""

    @abstractmethod
    def guess(self, past: list[Answer], target: Target) -> P:
        """The prediction for one target. `past` holds only the answers that it may use."""

    def predict(self, queries: Queries) -> list[P]:
        answers = lru_cache(maxsize=1)(queries.history.answers)  # queries are sorted by student
        asked = enumerate(zip(queries.student.tolist(), queries.seen.tolist(), strict=True))
        return [self.guess(answers(who)[:seen], queries.target(n)) for n, (who, seen) in asked]

    def weights(self) -> Weights:
        return self.learnt

    def restore(self, weights: Weights) -> None:
        self.learnt = weights
