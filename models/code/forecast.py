"""The chances that a program compiles and passes each test: a logistic regression a stage."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from scipy import sparse
from scipy.special import expit

from ...records import Answer, Exercise, Log, Queries
from ...records.arrays import offsets
from ...records.progress import progress
from ..base import Weights
from ..logistic.solver import regression
from .features import Standing, Terms
from .stages import COMPILES, RIGHT, STAGES, TEST, Hurdle, Rates, hurdles

Chances = tuple[float, float, dict[str, float], bool]  # right, compiles, failing and graded

_FOLDS = 10
_VARIANCE = 0.03
_MOST_ANSWERS = 50_000  # that the regressions learn from
# Where the weights start, which is all that a forecast with no cohort has.
_PRIOR: dict[str, Terms] = {
    COMPILES: {"rate": 1, "compiles recent": 0.7, "previous broken": -0.5},
    RIGHT: {"rate": 1, "right recent": 0.7},
    TEST: {"rate": 1, "test recent": 0.3, "test passed": 1, "test failed": -0.5},
}
_RATES_ALONE: dict[str, Terms] = {stage: {"rate": 1} for stage in STAGES}


class Forecast:
    def __init__(self, learnt: Weights | None = None) -> None:
        self.rates = Rates(learnt["rates"] if learnt else ())
        self.stages: dict[str, Terms] = learnt["stages"] if learnt else _PRIOR

    @classmethod
    def of(cls, cohort: Log, seed: int, personal: bool = True) -> "Forecast":
        """Unless it is `personal`, it gives every student the cohort's rates."""
        order = np.random.default_rng(seed).permutation(len(cohort.students))
        histories = [cohort.answers(student) for student in order]
        rates = Rates.of(histories)
        stages = _RATES_ALONE
        if personal:
            examples = list(_examples(histories))
            stages = {stage: _fitted(stage, examples) for stage in STAGES}
        return cls({"rates": rates.rows(), "stages": stages})

    def predict(self, queries: Queries) -> list[Chances]:
        found, current, added = [], -1, 0
        standing, answers = Standing(self.rates), []
        asked = zip(queries.student.tolist(), queries.seen.tolist(), queries.exercise, strict=True)
        for student, seen, problem in asked:
            if student != current:
                standing, answers = Standing(self.rates), queries.history.answers(student)
                current, added = student, 0
            for answer in answers[added:seen]:
                standing.add(answer)
            added = seen
            found.append(self._chances(standing, queries.history.bank[problem]))
        return found

    def _chances(self, standing: Standing, problem: Exercise) -> Chances:
        terms = standing.terms(problem.id)
        shared = {stage: self._log_odds(stage, terms) for stage in STAGES}

        def chance(stage: str, test: str = "") -> float:
            own = self._log_odds(stage, standing.own_terms(Hurdle(stage, problem.id, test)))
            return float(expit(min(max(shared[stage] + own, -7), 7)))

        compiles = chance(COMPILES)
        right = compiles * chance(RIGHT)
        listed = [test.name for test in problem.tests]
        tests = listed or {**self.rates.tests.get(problem.id, {}), **standing.verdicts[problem.id]}
        failing = {test: 1 - right - (compiles - right) * chance(TEST, test) for test in tests}
        return right, compiles, failing, bool(tests or self.rates.graded or standing.graded)

    def _log_odds(self, stage: str, terms: Terms) -> float:
        weights = self.stages[stage]
        return sum(weights.get(name, 0) * value for name, value in terms.items())

    def weights(self) -> Weights:
        return {"rates": self.rates.rows(), "stages": self.stages}


Example = tuple[str, Terms, Terms, bool]  # the stage, shared terms, own terms and the outcome


def _examples(histories: Sequence[list[Answer]]) -> Iterator[Example]:
    """Each fold of students is described by the rates of the others, as a new student will be."""
    room = _MOST_ANSWERS
    for fold in progress(range(min(_FOLDS, len(histories))), "Learning the tests"):
        rates = Rates.of(each for n, each in enumerate(histories) if n % _FOLDS != fold)
        for history in histories[fold::_FOLDS]:
            standing = Standing(rates)
            for answer in history:
                terms = standing.terms(answer.exercise.id)
                for hurdle, cleared in hurdles(answer):
                    yield hurdle.stage, terms, standing.own_terms(hurdle), cleared
                standing.add(answer)
            if (room := room - len(history)) <= 0:
                return


def _fitted(stage: str, examples: Sequence[Example]) -> Terms:
    rows = [shared | own for each, shared, own, _ in examples if each == stage]
    if not rows:
        return _PRIOR[stage]
    names = {name: n for n, name in enumerate(dict.fromkeys(chain(_PRIOR[stage], *rows)))}
    values = np.fromiter(chain.from_iterable(row.values() for row in rows), float)
    columns = np.fromiter(map(names.__getitem__, chain.from_iterable(rows)), np.int32)
    starts = offsets([len(row) for row in rows])
    features = sparse.csr_array((values, columns, starts), shape=(len(rows), len(names)))
    cleared = np.array([outcome for each, _, _, outcome in examples if each == stage], float)
    mean = np.array([_PRIOR[stage].get(name, 0) for name in names], float)
    weights = regression(features, cleared, mean, np.full(len(names), _VARIANCE))
    return dict(zip(names, weights.tolist(), strict=True))
