"""The evidence model: fitting its parts, and adding them up."""

from collections.abc import Iterator
from copy import copy
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit
from threadpoolctl import ThreadpoolController

from ...records import Exercise, Log, Queries
from ...utils.arrays import Floats, Mask
from ..base import FACTORS, Predictor, Weights
from ..deduplicate import deduplicated
from ..rasch import effective_students
from ..running_statistics import Columns
from ..sittings import in_sitting_order, ordered_chunks, unmarked_test
from ..timeline import Timeline
from .feature_inputs import FeatureInputs
from .features import batch_inputs, features
from .item_statistics import ItemStatistics
from .leave_out import OwnShare, own_shares
from .linear import (
    DEFAULT_COEFFICIENTS,
    fit_coefficients,
    prior_coefficients,
    typical_factors,
    weighted_terms,
)
from .partial_history import PartialHistory
from .text_difficulty import TextDifficulty
from .training_set import TrainingSet, training_sets
from .trees import BoostedTrees

_MIN_ANSWERS_FOR_TREES, _MIN_STUDENTS_FOR_TREES = 5_000, 20
_CHUNK = 50_000  # queries at a time, which bounds memory


class _Summands(NamedTuple):
    """The log-odds are the sum of the `parts`, and of the trees on `columns` times their weight."""

    parts: Columns
    columns: Columns
    tree_weight: Floats | float


class EvidenceModel(Predictor):
    """The default predictor of right or wrong.

    Its log-odds are the sum of the base rate, a logistic regression's weighted terms, boosted trees
    and, for an exercise that nobody has answered, an ease estimated from its text.

    Attributes:
        items: What the cohort shows of each exercise; None before any fit.
        coefficients: The logistic regression's, by term.
        trees: None if the cohort is small, or if trees didn't help.
        partial: The correction for queries that see only a part of the past.
        typical: By factor, its value for a typical student on a typical exercise.
        text_difficulty: The estimator of ease from text.

    Example:
        >>> from whykt.records.demo import demo_class
        >>> log = demo_class()
        >>> model = EvidenceModel().fit(log.of_students(range(1, 30)))
        >>> queries = Queries.at_rows(log.of_students([0]), np.arange(5))
        >>> log_odds = sum(model.factors(queries).values())
        >>> np.allclose(expit(log_odds), model.predict(queries))
        True
    """

    name = "evidence"
    side_by_side = True
    fits_knowledge = True

    def __init__(self) -> None:
        super().__init__()
        self.items: ItemStatistics | None = None
        self.coefficients = DEFAULT_COEFFICIENTS
        self.trees: BoostedTrees | None = None
        self.partial = PartialHistory()
        self.typical: dict[str, float] = {}
        self._own_shares: dict[str, OwnShare] = {}
        self.text_difficulty = TextDifficulty()

    def learn(self, cohort: Log, seed: int) -> None:
        cohort = deduplicated(in_sitting_order(cohort, unmarked_test(cohort)))
        self.learn_from_prepared(cohort, seed, len(cohort) >= _MIN_ANSWERS_FOR_TREES)

    def learn_from_prepared(self, cohort: Log, seed: int, with_trees: bool) -> None:
        """Fit on a deduplicated `cohort`. Without trees, its outcomes may be fractions."""
        self.trees, self.partial, self.typical = None, PartialHistory(), {}
        with _thread_pools().limit(limits=1):  # the order of BLAS's sums depends on its threads
            self.items = ItemStatistics.fit(cohort)
            self.text_difficulty = TextDifficulty.fit(cohort.bank, self.items.difficulty)
            rated = self.items.difficulty.facility.rated_share(cohort.bank)
            self.coefficients = prior_coefficients(effective_students(cohort), rated)
            if not len(cohort):
                return
            whole, partial = training_sets(cohort, seed)
            self.coefficients = fit_coefficients(whole, self.coefficients)
            self.typical = typical_factors(whole, self.coefficients, effective_students(cohort))
            if with_trees and len(cohort.students) >= _MIN_STUDENTS_FOR_TREES:
                self.trees = BoostedTrees.fit(whole, self._linear(whole), seed)
            from_trees = self._from_trees(partial.terms | partial.tree_features)
            self.partial = PartialHistory.fit(partial, self._linear(partial), from_trees)

    def predict(self, queries: Queries) -> Floats:
        probabilities = np.empty(len(queries))
        for chunk, _, summands in self._chunks(queries):
            probabilities[chunk] = self._probability(summands)
        return probabilities

    def predict_one(
        self, inputs: FeatureInputs, exercise: Exercise, items: ItemStatistics
    ) -> float:
        """Predict `exercise` online, from `inputs` that hold single numbers."""
        unseen = inputs.target == items.difficulty.vocabulary.unseen_slot
        text_ease = self.text_difficulty.ease([exercise], self.embedder)[0] if unseen else 0.0
        share = self._own_shares.get(exercise.id, OwnShare())
        return self._probability(self._summands(inputs, items, text_ease, share)).item()

    def factors(self, queries: Queries) -> dict[str, Floats]:
        """Each is the sum of its weighted terms and Shapley values, less its `typical` value."""
        factors: Columns = {factor: np.zeros(len(queries)) for factor in FACTORS}
        for chunk, inputs, (parts, columns, tree_weight) in self._chunks(queries):
            shapley_values = self.trees.contributions(columns) if self.trees else {}
            parts |= {f"{name}.trees": tree_weight * each for name, each in shapley_values.items()}
            for name, values in parts.items():
                factors[name.partition(".")[0]][chunk] += values
            for name, value in self.typical.items():
                factors[name][chunk] -= value
                factors["base"][chunk] += value
            # An explanation can't cite records that don't exist, so their absence counts under
            # "practice".
            for factor, no_records in _factors_without_records(inputs).items():
                factors["practice"][chunk] += factors[factor][chunk] * no_records
                factors[factor][chunk] *= ~no_records
        return factors

    def leaving_out(self, answers: Log) -> Self:
        model = copy(self)
        model._own_shares = own_shares(self.item_statistics(answers), answers)
        return model

    def item_statistics(self, log: Log) -> ItemStatistics:
        """`items`. Before any fit, they are those of an empty cohort with the bank of `log`."""
        if self.items is None:
            self.items = ItemStatistics.fit(log.of_students(np.arange(0)))
        return self.items

    def weights(self) -> Weights:
        return {
            "norms": self.items.weights() if self.items else None,
            "terms": self.coefficients,
            "trees": [self.trees.names, self.trees.text] if self.trees else None,
            "partial": self.partial._asdict(),
            "typical": self.typical,
            "wording": self.text_difficulty.weights(),
        }

    def restore(self, weights: Weights) -> None:
        self.items = ItemStatistics.from_weights(weights["norms"]) if weights["norms"] else None
        self.coefficients = dict(weights["terms"])
        self.trees = BoostedTrees(*weights["trees"]) if weights["trees"] else None
        self.partial = PartialHistory(**weights["partial"])
        self.typical = dict(weights["typical"])
        self.text_difficulty = TextDifficulty.from_weights(weights["wording"])

    def _chunks(self, queries: Queries) -> Iterator[tuple[slice, FeatureInputs, _Summands]]:
        items, bank = self.item_statistics(queries.history), queries.history.bank
        for chunk, own in ordered_chunks(queries, items.test, _CHUNK):
            inputs = batch_inputs(Timeline(own), items)
            unseen = inputs.target == items.difficulty.vocabulary.unseen_slot
            codes, inverse = np.unique(own.exercise[unseen], return_inverse=True)
            eases = self.text_difficulty.ease([bank[code] for code in codes], self.embedder)
            text_ease = np.zeros(len(unseen))
            text_ease[unseen] = np.array(eases)[inverse]
            share = OwnShare()
            if self._own_shares:
                each = [
                    self._own_shares.get(bank[code].id, share) for code in own.exercise.tolist()
                ]
                share = OwnShare(*np.array(each).T)
            yield chunk, inputs, self._summands(inputs, items, text_ease, share, own)

    def _summands(
        self,
        inputs: FeatureInputs,
        items: ItemStatistics,
        text_ease: Any,
        share: OwnShare,
        queries: Queries | None = None,
    ) -> _Summands:
        terms, tree_features = features(inputs, items, share)
        parts, tree_weight = weighted_terms(terms, self.coefficients), 1.0
        parts["base.rate"] = items.difficulty.base * terms["base.shift"]
        parts["difficulty.text"] = text_ease
        if queries is not None and queries.withheld.any():
            correction, tree_weight = self.partial.parts(terms, queries.withheld, queries.ahead)
            parts |= correction
        return _Summands(parts, terms | tree_features, tree_weight)

    def _probability(self, summands: _Summands) -> Floats:
        from_trees = summands.tree_weight * self._from_trees(summands.columns)
        return expit(sum(summands.parts.values(), from_trees))

    def _linear(self, examples: TrainingSet) -> Floats:
        return sum(weighted_terms(examples.terms, self.coefficients).values(), examples.base)

    def _from_trees(self, columns: Columns) -> Floats:
        return self.trees.log_odds(columns) if self.trees else 0 * columns["base.shift"]


def _factors_without_records(inputs: FeatureInputs) -> dict[str, Mask]:
    """For each factor that stands for some of the student's answers, the queries with none."""
    counts = {
        "ability": inputs.seen,
        "recent": inputs.seen,
        "related": inputs.seen,
        "concepts": inputs.concept_count,
        "attempts": inputs.attempt_count,
    }
    return {factor: np.equal(count, 0) for factor, count in counts.items()}


@cache
def _thread_pools() -> ThreadpoolController:
    """Cached, since scanning the loaded libraries would add a tenth to a small class's fit."""
    return ThreadpoolController()
