"""The default predictor."""

import numpy as np
from scipy.special import expit

from ..records import Log, Queries
from ..records.arrays import Floats
from .contract import Predictor, Weights
from .difficulty import Difficulty
from .knowledge import KnowledgeFilter
from .vocabulary import tags_of


class Evidence(Predictor):
    """Exercise difficulty from the cohort, and ability and skill from the filter."""

    name = "evidence"
    knowledge = KnowledgeFilter()

    def learn(self, cohort: Log, seed: int) -> None:
        self.knowledge = KnowledgeFilter().fit(cohort)

    def predict(self, queries: Queries) -> Floats:
        return expit(np.sum(list(self.factors(queries).values()), axis=0))

    def factors(self, queries: Queries) -> dict[str, Floats]:
        log, difficulty = queries.history, self.knowledge.difficulty
        row, concept, steps = self.knowledge._run(log)
        first = log.starts[queries.student]
        end = first + queries.seen
        ability = np.where(queries.seen > 0, np.append(0, steps.ability[:, 1])[end], 0)
        keys = concept * (len(log) + 1) + row
        order = np.argsort(keys)
        query, tag = tags_of(log.bank, queries.exercise)
        at = np.searchsorted(keys[order], tag * (len(log) + 1) + end[query])
        met = np.append(-1, keys[order])[at] >= tag * (len(log) + 1) + first[query]
        skill = np.where(met, np.append(0, steps.skill[order, 1])[at], 0)
        return {
            "base": np.full(len(queries), difficulty.base),
            "difficulty": difficulty.ease(log.bank, queries.exercise) - difficulty.base,
            "ability": ability,
            "concepts": np.bincount(query, skill) / np.bincount(query),
        }

    def weights(self) -> Weights:
        return {"difficulty": self.knowledge.difficulty.weights()}

    def restore(self, weights: Weights) -> None:
        self.knowledge = KnowledgeFilter(Difficulty.restored(weights["difficulty"]))


def knowledge_filter(model: Predictor) -> KnowledgeFilter | None:
    """The mastery filter inside an evidence model; None for a predictor that has none."""
    return model.knowledge if isinstance(model, Evidence) else None
