"""The chances that a program compiles and passes its tests: a logistic regression by stage."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from ...records import Answer, Exercise, Log, Queries
from ...utils.arrays import offsets
from ...utils.progress import progress
from ..base import Weights
from ..logistic.solver import logistic_regression
from .features import NamedValues, SubmissionFeatures
from .stages import COMPILES, RIGHT, STAGES, TEST, GradingStep, PassRates, grading_steps

_FOLDS = 10
_PRIOR_VARIANCE = 0.03
_MAX_ANSWERS = 50_000  # that the regressions learn from
# The prior means of the coefficients, which are the whole model when there is no cohort.
_PRIOR: dict[str, NamedValues] = {
    COMPILES: {"rate": 1, "compiles recent": 0.7, "previous broken": -0.5},
    RIGHT: {"rate": 1, "right recent": 0.7},
    TEST: {"rate": 1, "test recent": 0.3, "test passed": 1, "test failed": -0.5},
}
_RATES_ALONE: dict[str, NamedValues] = {stage: {"rate": 1} for stage in STAGES}


class GradeForecast(NamedTuple):
    """The fields of `Program` of the same names."""

    right: float
    compiles: float
    failing: dict[str, float]
    graded: bool


class GradeForecaster:
    """Predicts how a student's next submission will be graded.

    Args:
        weights: What `weights()` returned. By default it has only the prior.
    """

    def __init__(self, weights: Weights | None = None) -> None:
        self.rates = PassRates(weights["rates"] if weights else ())
        self.coefficients: dict[str, NamedValues] = weights["stages"] if weights else _PRIOR

    @classmethod
    def fit(cls, cohort: Log, seed: int, personal: bool = True) -> "GradeForecaster":
        """Fit on `cohort`. Unless it is `personal`, it gives every student the cohort's rates."""
        order = np.random.default_rng(seed).permutation(len(cohort.students))
        histories = [cohort.answers(student) for student in order]
        rates = PassRates.fit(histories)
        stages = _RATES_ALONE
        if personal:
            examples = list(_examples(histories))
            stages = {stage: _fit_stage(stage, examples) for stage in STAGES}
        return cls({"rates": rates.rows(), "stages": stages})

    def predict(self, queries: Queries) -> list[GradeForecast]:
        """A forecast for each of `queries`."""
        forecasts, current, added = [], -1, 0
        features, answers = SubmissionFeatures(self.rates), []
        asked = zip(queries.student.tolist(), queries.seen.tolist(), queries.exercise, strict=True)
        for student, seen, problem in asked:
            if student != current:
                features, answers = SubmissionFeatures(self.rates), queries.history.answers(student)
                current, added = student, 0
            for answer in answers[added:seen]:
                features.add(answer)
            added = seen
            forecasts.append(self._forecast(features, queries.history.bank[problem]))
        return forecasts

    def _forecast(self, features: SubmissionFeatures, problem: Exercise) -> GradeForecast:
        terms = features.shared_terms(problem.id)
        shared = {stage: self._log_odds(stage, terms) for stage in STAGES}

        def chance(stage: str, test: str = "") -> float:
            own = self._log_odds(stage, features.step_terms(GradingStep(stage, problem.id, test)))
            return float(expit(min(max(shared[stage] + own, -7), 7)))

        compiles = chance(COMPILES)
        right = compiles * chance(RIGHT)
        listed = [test.name for test in problem.tests]
        tests = listed or {**self.rates.tests.get(problem.id, {}), **features.verdicts[problem.id]}
        failing = {test: 1 - right - (compiles - right) * chance(TEST, test) for test in tests}
        graded = bool(tests or self.rates.graded or features.graded)
        return GradeForecast(right, compiles, failing, graded)

    def _log_odds(self, stage: str, terms: NamedValues) -> float:
        coefficients = self.coefficients[stage]
        return sum(coefficients.get(name, 0) * value for name, value in terms.items())

    def weights(self) -> Weights:
        """The pass rates and coefficients, for the model file."""
        return {"rates": self.rates.rows(), "stages": self.coefficients}


class _StepExample(NamedTuple):
    stage: str
    shared_terms: NamedValues
    step_terms: NamedValues
    passed: bool


def _examples(histories: Sequence[list[Answer]]) -> Iterator[_StepExample]:
    """Cross-fitting: each fold's features use the other folds' rates, as a new student's will."""
    room = _MAX_ANSWERS
    for fold in progress(range(min(_FOLDS, len(histories))), "Learning the tests"):
        rates = PassRates.fit(each for n, each in enumerate(histories) if n % _FOLDS != fold)
        for history in histories[fold::_FOLDS]:
            features = SubmissionFeatures(rates)
            for answer in history:
                terms = features.shared_terms(answer.exercise.id)
                for step, passed in grading_steps(answer):
                    yield _StepExample(step.stage, terms, features.step_terms(step), passed)
                features.add(answer)
            if (room := room - len(history)) <= 0:
                return


def _fit_stage(stage: str, examples: Sequence[_StepExample]) -> NamedValues:
    examples = [example for example in examples if example.stage == stage]
    rows = [example.shared_terms | example.step_terms for example in examples]
    if not rows:
        return _PRIOR[stage]
    names = {name: n for n, name in enumerate(dict.fromkeys(chain(_PRIOR[stage], *rows)))}
    values = np.fromiter(chain.from_iterable(row.values() for row in rows), float)
    columns = np.fromiter(map(names.__getitem__, chain.from_iterable(rows)), np.int32)
    starts = offsets([len(row) for row in rows])
    features = sparse.csr_array((values, columns, starts), shape=(len(rows), len(names)))
    passed = np.array([example.passed for example in examples], float)
    mean = np.array([_PRIOR[stage].get(name, 0) for name in names], float)
    coefficients = logistic_regression(features, passed, mean, np.full(len(names), _PRIOR_VARIANCE))
    return dict(zip(names, coefficients.tolist(), strict=True))
