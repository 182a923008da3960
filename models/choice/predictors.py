"""The default predictor: the evidence model for the key, and a logit over the wrong options."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ...records import Answer, Exercise, Log, Queries
from ...records.progress import progress
from ..base import Predictor, Weights
from ..deduplicate import prepared
from ..evidence.model import Evidence
from ..mastery.estimate import KnowledgeFilter
from ..timeline import trimmed
from .distractors import Distractors
from .misconception import Misconception, find_misconception
from .options import Chances, Options

_CHUNK = 10_000  # queries


class ChoiceEvidence(Predictor[list[Chances]]):
    """With no key to go by, the logit shares the whole probability among the options."""

    name = "evidence"
    side_by_side = True
    outcome = "choice"

    def __init__(self) -> None:
        super().__init__()
        self.options, self.evidence = Options(), Evidence()
        self.distractors: Distractors | None = None

    def learn(self, cohort: Log, seed: int) -> None:
        self.options = Options.of(cohort)
        cohort = self.options.marked_by_key(cohort)
        self.evidence.embedder = self.embedder
        self.evidence.learn(cohort, seed)
        with threadpool_limits(1):  # the order of BLAS's sums depends on its threads
            self.distractors = Distractors.of(prepared(cohort), self.options, seed)

    def predict(self, queries: Queries) -> list[Chances]:
        self.evidence.embedder = self.embedder
        starts = progress(range(0, len(queries), _CHUNK), "Predicting choices")
        chunks = (trimmed(queries.take(slice(start, start + _CHUNK))) for start in starts)
        return [each for chunk in chunks for each in self._chances(chunk)]

    def misconception(self, past: Sequence[Answer], target: Exercise) -> Misconception | None:
        """The wrong option on `target` that the wrong choices in `past` point to, if any."""
        return self.distractors and find_misconception(self.distractors, past, target)

    def knowledge_filter(self) -> KnowledgeFilter:
        return self.evidence.knowledge_filter()

    def mastery(self, log: Log) -> pd.DataFrame:
        return self.evidence.mastery(log)

    def _chances(self, queries: Queries) -> Iterator[Chances]:
        queries = replace(queries, history=self.options.marked_by_key(queries.history))
        if self.distractors is None:
            nobody = queries.history.of_students(np.arange(0))
            self.distractors = Distractors.of(nobody, self.options, 0)
        offers = self.options.offers(queries)
        shares = iter(self.distractors.predict(queries, offers).tolist())
        for offer, right in zip(offers, self.evidence.predict(queries).tolist(), strict=True):
            right = right if offer.key else 0
            chances = (
                right if o == offer.key else (1 - right) * next(shares) for o in offer.options
            )
            yield Chances.of(offer.options, chances, offer.key)

    def weights(self) -> Weights:
        return {
            "options": self.options.weights(),
            "evidence": self.evidence.weights(),
            "distractors": self.distractors and self.distractors.weights(),
        }

    def restore(self, weights: Weights) -> None:
        self.options, learnt = Options(**weights["options"]), weights["distractors"]
        self.evidence.restore(weights["evidence"])
        self.distractors = learnt and Distractors.restored(learnt, self.options)
