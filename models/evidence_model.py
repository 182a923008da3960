"""The default predictor: weighted evidence from the filter and the cohort, corrected by trees."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit
from threadpoolctl import threadpool_limits

from ..records import Log, Queries
from ..records.arrays import Floats
from .cohort import prepared
from .contract import FACTORS, Predictor, Weights
from .features import Columns, features
from .knowledge import KnowledgeFilter
from .norms import Norms
from .rehearsal import examples
from .stack import CONSTANTS, fit_weights, weighted
from .timeline import Timeline, trimmed
from .trail import Trail
from .trees import Trees
from .wording import Wording

_FEWEST_FOR_TREES = 2_000  # answers in the cohort
_CHUNK = 50_000  # queries


class Evidence(Predictor):
    """Sums, in log-odds, the base rate, weighted terms, trees and a new exercise's wording."""

    name = "evidence"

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
        log_odds = np.empty(len(queries))
        for chunk, _, parts, columns in self._evidence(queries):
            log_odds[chunk] = sum(parts.values(), self.trees.log_odds(columns) if self.trees else 0)
        return expit(log_odds)

    def factors(self, queries: Queries) -> dict[str, Floats]:
        found: Columns = {factor: np.zeros(len(queries)) for factor in FACTORS}
        for chunk, trail, parts, columns in self._evidence(queries):
            shapley = self.trees.contributions(columns) if self.trees else {}
            for name, values in (*parts.items(), *shapley.items()):
                found[name.partition(".")[0]][chunk] += values
            # The effect of having no such record is one of practice, not of the record.
            for factor, absent in _absent(trail).items():
                found["practice"][chunk] += found[factor][chunk] * absent
                found[factor][chunk] *= ~absent
        return found

    def mastery(self, log: Log) -> pd.DataFrame:
        return self.filter().state(log)[["student", "concept", "mastery"]]

    def filter(self) -> KnowledgeFilter:
        return KnowledgeFilter(self.norms.difficulty if self.norms else None)

    def _evidence(self, queries: Queries) -> Iterator[tuple[slice, Trail, Columns, Columns]]:
        """Chunk by chunk: the additive parts of the log-odds, and the columns for the trees."""
        if self.norms is None:
            self.norms = Norms.of(queries.history.of_students(np.arange(0)))
        difficulty = self.norms.difficulty
        for start in range(0, len(queries), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            trail = Trail(Timeline(trimmed(queries.take(chunk))), difficulty)
            terms, cues = features(trail, self.norms)
            parts = weighted(terms, self.term_weights)
            parts["base.rate"] = np.full(len(trail.target), difficulty.base)
            new = trail.target == difficulty.vocabulary.size - 1
            parts["difficulty.wording"] = wording = np.zeros(len(new))
            wording[new] = self.wording.ease(
                trail.log.bank, trail.queries.exercise[new], self.embedder
            )
            yield chunk, trail, parts, terms | cues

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


def knowledge_filter(model: Predictor) -> KnowledgeFilter | None:
    """The mastery filter inside an evidence model; None for a predictor that has none."""
    return model.filter() if isinstance(model, Evidence) else None


def _absent(trail: Trail) -> dict[str, NDArray[np.bool_]]:
    seen = trail.queries.seen
    counts = {"ability": seen, "recent": seen, "related": seen}
    records = counts | {"concepts": trail.practised, "attempts": trail.tried}
    return {factor: np.equal(count, 0) for factor, count in records.items()}
