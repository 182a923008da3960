"""The chances that a program compiles and passes each test."""

import numpy as np

from ...records import Log, Queries
from ..contract import Weights

Chances = tuple[float, float, dict[str, float]]


class Forecast:
    def __init__(self, learnt: Weights | None = None) -> None:
        self.learnt = learnt or {}

    @classmethod
    def of(cls, cohort: Log, seed: int) -> "Forecast":
        counts: Weights = {}
        for answer in cohort.answers_at(np.arange(len(cohort))):
            each = counts.setdefault(
                answer.exercise.id, {"n": 0, "right": 0, "built": 0, "passed": {}}
            )
            each["n"] += 1
            each["right"] += answer.correct
            each["built"] += not answer.verdicts or answer.verdicts.compiled
            for name, _ in answer.verdicts.tests if answer.verdicts else ():
                passed = answer.verdicts is not None and name not in answer.verdicts.failed
                each["passed"][name] = each["passed"].get(name, 0) + passed
        return cls(counts)

    def predict(self, queries: Queries) -> list[Chances]:
        return [self._rates(queries.target(n).exercise.id) for n in range(len(queries))]

    def _rates(self, problem: str) -> Chances:
        each = self.learnt.get(problem, {"n": 0, "right": 0, "built": 0, "passed": {}})
        total = each["n"] + 2
        failing = {name: 1 - (passed + 1) / total for name, passed in each["passed"].items()}
        return (each["right"] + 1) / total, (each["built"] + 1) / total, failing

    def weights(self) -> Weights:
        return self.learnt
