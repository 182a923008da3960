"""The default predictor: weighted evidence from the filter and the cohort, corrected by trees."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit
from threadpoolctl import threadpool_limits

from ...records import Exercise, Log, Queries
from ...records.arrays import Floats
from ..base import FACTORS, Predictor, Weights
from ..deduplicate import prepared
from ..mastery.estimate import KnowledgeFilter
from ..norms import Norms
from ..signals import surveyed
from ..timeline import Timeline, trimmed
from .feature_inputs import Columns, Outlook
from .features import features
from .linear import CONSTANTS, fit_weights, weighted
from .text_difficulty import Wording
from .training_set import examples
from .trees import Trees

_FEWEST_FOR_TREES = 2_000  # answers in the cohort
_CHUNK = 50_000  # queries


class Evidence(Predictor):
    """Sums, in log-odds, the base rate, weighted terms, trees and a new exercise's wording."""

    name = "evidence"
    side_by_side = True

    def __init__(self) -> None:
        super().__init__()
        self.norms: Norms | None = None
        self.term_weights = CONSTANTS
        self.trees: Trees | None = None
        self.wording = Wording()

    def learn(self, cohort: Log, seed: int) -> None:
        cohort = prepared(cohort)
        self.term_weights, self.trees = CONSTANTS, None
        with threadpool_limits(1):  # the order of BLAS's sums depends on its threads
            self.norms = Norms.of(cohort)
            self.wording = Wording.of(cohort.bank, self.norms.difficulty)
            if not len(cohort):
                return
            found = examples(cohort, seed)
            self.term_weights = fit_weights(found.terms, found.base, found.correct)
        if len(cohort) >= _FEWEST_FOR_TREES and 0 < found.held.mean() < 1:
            offset = sum(weighted(found.terms, self.term_weights).values(), found.base)
            self.trees = Trees.fit(found, offset, len(cohort.students), seed)

    def predict(self, queries: Queries) -> Floats:
        chances = np.empty(len(queries))
        for chunk, _, parts, columns in self._chunks(queries):
            chances[chunk] = self._chance(parts, columns)
        return chances

    def predict_one(self, view: Outlook, exercise: Exercise, norms: Norms) -> float:
        """For a follower, whose outlook holds single numbers."""
        new = view.target == norms.difficulty.vocabulary.size - 1
        wording = self.wording.ease([exercise], self.embedder)[0] if new else 0.0
        return self._chance(*self._evidence(view, norms, wording)).item()

    def factors(self, queries: Queries) -> dict[str, Floats]:
        found: Columns = {factor: np.zeros(len(queries)) for factor in FACTORS}
        for chunk, view, parts, columns in self._chunks(queries):
            shapley = self.trees.contributions(columns) if self.trees else {}
            for name, values in (*parts.items(), *shapley.items()):
                found[name.partition(".")[0]][chunk] += values
            # The effect of having no such record is one of practice, not of the record.
            for factor, absent in _absent(view).items():
                found["practice"][chunk] += found[factor][chunk] * absent
                found[factor][chunk] *= ~absent
        return found

    def mastery(self, log: Log) -> pd.DataFrame:
        return self.knowledge_filter().state(log)[["student", "concept", "mastery"]]

    def knowledge_filter(self) -> KnowledgeFilter:
        return KnowledgeFilter(self.norms.difficulty if self.norms else None)

    def known_norms(self, log: Log) -> Norms:
        """The cohort's norms or, before any fit, those of none of the log's students."""
        if self.norms is None:
            self.norms = Norms.of(log.of_students(np.arange(0)))
        return self.norms

    def _chunks(self, queries: Queries) -> Iterator[tuple[slice, Outlook, Columns, Columns]]:
        norms, bank = self.known_norms(queries.history), queries.history.bank
        for start in range(0, len(queries), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            trail = surveyed(Timeline(trimmed(queries.take(chunk))), norms)
            new = trail.target == norms.difficulty.vocabulary.size - 1
            codes, back = np.unique(queries.exercise[chunk][new], return_inverse=True)
            wording = np.zeros(len(new))
            wording[new] = np.array(self.wording.ease([bank[c] for c in codes], self.embedder))[
                back
            ]
            yield chunk, trail, *self._evidence(trail, norms, wording)

    def _evidence(self, view: Outlook, norms: Norms, wording: Any) -> tuple[Columns, Columns]:
        """The additive parts of the log-odds, and the columns for the trees."""
        terms, cues = features(view, norms)
        parts = weighted(terms, self.term_weights)
        parts["base.rate"] = norms.difficulty.base * terms["base.shift"]
        parts["difficulty.wording"] = wording
        return parts, terms | cues

    def _chance(self, parts: Columns, columns: Columns) -> Floats:
        return expit(sum(parts.values(), self.trees.log_odds(columns) if self.trees else 0))

    def weights(self) -> Weights:
        return {
            "norms": self.norms and self.norms.weights(),
            "terms": self.term_weights,
            "trees": self.trees and [self.trees.names, self.trees.text],
            "wording": self.wording.weights(),
        }

    def restore(self, weights: Weights) -> None:
        self.norms = weights["norms"] and Norms.restored(weights["norms"])
        self.term_weights = dict(weights["terms"])
        self.trees = weights["trees"] and Trees(*weights["trees"])
        self.wording = Wording.restored(weights["wording"])


def _absent(view: Outlook) -> dict[str, NDArray[np.bool_]]:
    seen = view.seen
    counts = {"ability": seen, "recent": seen, "related": seen}
    records = counts | {"concepts": view.practised, "attempts": view.tried}
    return {factor: np.equal(count, 0) for factor, count in records.items()}
