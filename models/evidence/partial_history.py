"""A correction for queries that see only a part of the student's past, such as a few shots.

The rest of the model learns from whole histories. It would take a concept that is missing from the
shots for a new one, and the latest shot for the latest answer. So a second logistic regression
changes each term's coefficient: once for queries that see the latest answer, and once for the rest.
"""

from typing import NamedTuple

import numpy as np

from ...utils.arrays import Floats, Ints
from ..running_statistics import Columns
from .linear import newton_step
from .training_set import TrainingSet

TREES = "base.trees"  # the term that is the trees' output
_PRECISION, _ROUNDS = 30.0, 4
# The terms whose coefficients also vary with how much is seen and withheld.
_VARYING = {
    "base.shift": 1.0,
    "ability.level": 1.0,
    "concepts.form": 1.0,
    "recent.form": 1.0,
    "practice.new": 1.0,
    "difficulty.ease": 0.5,
    "practice.answers": 0.5,
}


class PartialHistory(NamedTuple):
    """The coefficients of `correction_terms`. With none, there is no correction.

    Attributes:
        current: For a query that sees the latest answer before its target.
        stale: For one that doesn't.
    """

    current: dict[str, float] = {}  # noqa: RUF012
    stale: dict[str, float] = {}  # noqa: RUF012

    @classmethod
    def fit(cls, examples: TrainingSet, linear: Floats, trees: Floats) -> "PartialHistory":
        """From `examples` with partial histories, and the two parts of their log-odds so far."""
        terms = correction_terms(examples.terms, examples.withheld, examples.ahead) | {TREES: trees}
        design, fitted = np.array(list(terms.values()), float), []
        for chosen in (examples.ahead == 0, examples.ahead > 0):
            own = examples._replace(
                correct=examples.correct[chosen], weight=examples.weight[chosen]
            )
            columns, offset = design[:, chosen], (linear + trees)[chosen]
            coefficients, precision = np.zeros(len(terms)), np.full(len(terms), _PRECISION)
            for _ in range(_ROUNDS):
                coefficients = newton_step(columns, offset, own, precision, coefficients)
            fitted.append(dict(zip(terms, coefficients.tolist(), strict=True)))
        return cls(*fitted)

    def parts(self, terms: Columns, withheld: Ints, ahead: Ints) -> tuple[Columns, Floats]:
        """What each query's log-odds gain, by term, and the weight of the trees in them."""

        def coefficient(name: str) -> Floats:
            chosen = np.where(ahead > 0, self.stale.get(name, 0.0), self.current.get(name, 0.0))
            return chosen * (withheld > 0)

        columns = correction_terms(terms, withheld, ahead).items()
        parts: Columns = {f"{name}.partial": coefficient(name) * column for name, column in columns}
        return parts, 1 + coefficient(TREES)


def correction_terms(terms: Columns, withheld: Ints, ahead: Ints) -> Columns:
    """The model's own `terms`, and some of them multiplied by how partial the history is."""
    measures = {
        "withheld": np.log1p(withheld) / 3,
        "ahead": np.log1p(ahead) / 3,
        "few": 2 * np.exp(-terms["practice.answers"]),  # 2 / (1 + answers seen)
    }
    return terms | {
        f"{name}.{measure}": scale * terms[name] * values
        for name, scale in _VARYING.items()
        for measure, values in measures.items()
    }
