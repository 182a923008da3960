"""The evidence model: fitting its parts, and adding them up."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from ...records import Exercise, Log, Queries
from ...utils.arrays import Floats, Mask
from ..base import FACTORS, Predictor, Weights
from ..deduplicate import deduplicated
from ..mastery.estimate import KnowledgeFilter
from ..running_statistics import Columns
from ..timeline import Timeline, without_hidden_rows
from .feature_inputs import FeatureInputs
from .features import batch_inputs, features
from .item_statistics import ItemStatistics
from .linear import DEFAULT_COEFFICIENTS, fit_coefficients, weighted_terms
from .text_difficulty import TextDifficulty
from .training_set import TrainingSet, training_set
from .trees import BoostedTrees

_MIN_ANSWERS_FOR_TREES = 2_000
_CHUNK = 50_000  # queries at a time, which bounds memory


class EvidenceModel(Predictor):
    """The default predictor of right or wrong.

    Its log-odds are the sum of the base rate, a logistic regression's weighted terms, boosted trees
    and, for an exercise that nobody has answered, an ease estimated from its text.

    Attributes:
        items: What the cohort shows of each exercise; None before any fit.
        coefficients: The logistic regression's, by term.
        trees: None if the cohort is small, or if trees didn't help.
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

    def __init__(self) -> None:
        super().__init__()
        self.items: ItemStatistics | None = None
        self.coefficients = DEFAULT_COEFFICIENTS
        self.trees: BoostedTrees | None = None
        self.text_difficulty = TextDifficulty()

    def learn(self, cohort: Log, seed: int) -> None:
        cohort = deduplicated(cohort)
        examples = self.learn_without_trees(cohort, seed)
        if examples is None or len(cohort) < _MIN_ANSWERS_FOR_TREES:
            return
        if 0 < examples.validation.mean() < 1:
            offset = sum(weighted_terms(examples.terms, self.coefficients).values(), examples.base)
            self.trees = BoostedTrees.fit(examples, offset, len(cohort.students), seed)

    def learn_without_trees(self, cohort: Log, seed: int) -> TrainingSet | None:
        """Fit all but the trees on a deduplicated `cohort`, whose outcomes may be fractions.

        Returns:
            The training set, or None for an empty cohort.
        """
        self.coefficients, self.trees = DEFAULT_COEFFICIENTS, None
        with threadpool_limits(1):  # the order of BLAS's sums depends on its threads
            self.items = ItemStatistics.fit(cohort)
            self.text_difficulty = TextDifficulty.fit(cohort.bank, self.items.difficulty)
            if not len(cohort):
                return None
            examples = training_set(cohort, seed)
            self.coefficients = fit_coefficients(examples.terms, examples.base, examples.correct)
        return examples

    def predict(self, queries: Queries) -> Floats:
        probabilities = np.empty(len(queries))
        for chunk, _, parts, columns in self._chunks(queries):
            probabilities[chunk] = self._probability(parts, columns)
        return probabilities

    def predict_one(
        self, inputs: FeatureInputs, exercise: Exercise, items: ItemStatistics
    ) -> float:
        """Predict `exercise` online, from `inputs` that hold single numbers."""
        unseen = inputs.target == items.difficulty.vocabulary.unseen_slot
        text_ease = self.text_difficulty.ease([exercise], self.embedder)[0] if unseen else 0.0
        return self._probability(*self._parts_and_features(inputs, items, text_ease)).item()

    def factors(self, queries: Queries) -> dict[str, Floats]:
        """Each factor is the sum of its weighted terms and of its features' Shapley values."""
        factors: Columns = {factor: np.zeros(len(queries)) for factor in FACTORS}
        for chunk, inputs, parts, columns in self._chunks(queries):
            shapley_values = self.trees.contributions(columns) if self.trees else {}
            for name, values in (*parts.items(), *shapley_values.items()):
                factors[name.partition(".")[0]][chunk] += values
            # An explanation can't cite records that don't exist, so their absence counts under
            # "practice".
            for factor, no_records in _factors_without_records(inputs).items():
                factors["practice"][chunk] += factors[factor][chunk] * no_records
                factors[factor][chunk] *= ~no_records
        return factors

    def mastery(self, log: Log) -> pd.DataFrame:
        return self.knowledge_filter().state(log)[["student", "concept", "mastery"]]

    def knowledge_filter(self) -> KnowledgeFilter:
        return KnowledgeFilter(self.items.difficulty if self.items else None)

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
            "wording": self.text_difficulty.weights(),
        }

    def restore(self, weights: Weights) -> None:
        self.items = ItemStatistics.from_weights(weights["norms"]) if weights["norms"] else None
        self.coefficients = dict(weights["terms"])
        self.trees = BoostedTrees(*weights["trees"]) if weights["trees"] else None
        self.text_difficulty = TextDifficulty.from_weights(weights["wording"])

    def _chunks(self, queries: Queries) -> Iterator[tuple[slice, FeatureInputs, Columns, Columns]]:
        """For each chunk of the queries: its slice, its inputs, and `_parts_and_features`."""
        items, bank = self.item_statistics(queries.history), queries.history.bank
        for start in range(0, len(queries), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            inputs = batch_inputs(Timeline(without_hidden_rows(queries.take(chunk))), items)
            unseen = inputs.target == items.difficulty.vocabulary.unseen_slot
            codes, inverse = np.unique(queries.exercise[chunk][unseen], return_inverse=True)
            eases = self.text_difficulty.ease([bank[code] for code in codes], self.embedder)
            text_ease = np.zeros(len(unseen))
            text_ease[unseen] = np.array(eases)[inverse]
            yield chunk, inputs, *self._parts_and_features(inputs, items, text_ease)

    def _parts_and_features(
        self, inputs: FeatureInputs, items: ItemStatistics, text_ease: Any
    ) -> tuple[Columns, Columns]:
        """The additive parts of the log-odds besides the trees, and the trees' features."""
        terms, tree_features = features(inputs, items)
        parts = weighted_terms(terms, self.coefficients)
        parts["base.rate"] = items.difficulty.base * terms["base.shift"]
        parts["difficulty.text"] = text_ease
        return parts, terms | tree_features

    def _probability(self, parts: Columns, columns: Columns) -> Floats:
        from_trees = self.trees.log_odds(columns) if self.trees else 0
        return expit(sum(parts.values(), from_trees))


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
