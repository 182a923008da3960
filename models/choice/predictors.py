"""The default predictor of options, and its baseline."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from ...records import Answer, Exercise, Log, Queries
from ...utils.arrays import Floats
from ...utils.progress import progress
from ..base import Predictor, Weights
from ..deduplicate import deduplicated
from ..evidence.model import EvidenceModel
from ..timeline import without_hidden_rows
from .distractors import DistractorModel
from .misconception import Misconception, find_misconception
from .options import PRIOR_CHOICES, Chances, OptionCounts, OptionSet

_CHUNK = 10_000  # queries


class ChoiceEvidenceModel(Predictor[list[Chances]]):
    """The evidence model gives the key's probability, and a logit shares the rest among the others.

    Where the key is unknown, the logit shares the whole probability.

    Example:
        >>> from whykt.records.demo import demo_class
        >>> log = demo_class()
        >>> model = ChoiceEvidenceModel().fit(log.of_students(range(1, 30)))
        >>> [chances] = model.predict(Queries.at_rows(log, np.array([3])))
        >>> round(sum(chances.values()), 6)
        1.0
    """

    name = "evidence"
    side_by_side = True
    fits_knowledge = True
    outcome = "choice"

    def __init__(self) -> None:
        super().__init__()
        self.options, self.evidence = OptionCounts(), EvidenceModel()
        self.distractors: DistractorModel | None = None

    def learn(self, cohort: Log, seed: int) -> None:
        self.options = OptionCounts.fit(cohort)
        cohort = self.options.marked_by_key(cohort)
        self.evidence.embedder = self.embedder
        self.evidence.learn(cohort, seed)
        with threadpool_limits(1):  # the order of BLAS's sums depends on its threads
            self.distractors = DistractorModel.fit(deduplicated(cohort), self.options, seed)

    def predict(self, queries: Queries) -> list[Chances]:
        starts = progress(range(0, len(queries), _CHUNK), "Predicting choices")
        chunks = (
            without_hidden_rows(queries.take(slice(start, start + _CHUNK))) for start in starts
        )
        return [each for chunk in chunks for each in self._chances(chunk)]

    def chances(self, queries: Queries) -> Floats:
        return self.evidence.predict(self._marked(queries))

    def factors(self, queries: Queries) -> dict[str, Floats]:
        """Those of the key's probability."""
        return self.evidence.factors(self._marked(queries))

    def _marked(self, queries: Queries) -> Queries:
        self.evidence.embedder = self.embedder
        return replace(queries, history=self.options.marked_by_key(queries.history))

    def leaving_out(self, answers: Log) -> Self:
        model = copy(self)
        model.evidence = self.evidence.leaving_out(self.options.marked_by_key(answers))
        return model

    def misconception(self, past: Sequence[Answer], target: Exercise) -> Misconception | None:
        """The wrong option on `target` that the wrong choices in `past` point to, if any."""
        return find_misconception(self.distractors, past, target) if self.distractors else None

    def _chances(self, queries: Queries) -> Iterator[Chances]:
        queries = self._marked(queries)
        if self.distractors is None:
            nobody = queries.history.of_students(np.arange(0))
            self.distractors = DistractorModel.fit(nobody, self.options, 0)
        option_sets = self.options.option_sets(queries)
        shares = iter(self.distractors.predict(queries, option_sets).tolist())
        rights = self.evidence.predict(queries).tolist()
        for option_set, right in zip(option_sets, rights, strict=True):
            right = right if option_set.key else 0
            chances = (
                right if option == option_set.key else (1 - right) * next(shares)
                for option in option_set.options
            )
            yield Chances.of(option_set.options, chances, option_set.key)

    def weights(self) -> Weights:
        return {
            "options": self.options.weights(),
            "evidence": self.evidence.weights(),
            "distractors": self.distractors.weights() if self.distractors else None,
        }

    def restore(self, weights: Weights) -> None:
        self.options, learnt = OptionCounts(**weights["options"]), weights["distractors"]
        self.evidence.restore(weights["evidence"])
        self.distractors = DistractorModel.from_weights(learnt, self.options) if learnt else None


class OptionFrequency(Predictor[list[Chances]]):
    """The baseline: each option's share of the cohort's choices, with half a choice added."""

    name = "option-frequency"
    outcome = "choice"

    def __init__(self) -> None:
        super().__init__()
        self.options = OptionCounts()

    def learn(self, cohort: Log, seed: int) -> None:
        self.options = OptionCounts.fit(cohort)

    def predict(self, queries: Queries) -> list[Chances]:
        exercises = (queries.history.bank[code] for code in queries.exercise.tolist())
        return list(map(self._shares, exercises, self.options.option_sets(queries)))

    def _shares(self, exercise: Exercise, option_set: OptionSet) -> Chances:
        counts = [
            self.options.chosen(exercise, each) + PRIOR_CHOICES for each in option_set.options
        ]
        total = sum(counts)
        return Chances.of(option_set.options, (count / total for count in counts), option_set.key)

    def weights(self) -> Weights:
        return self.options.weights()

    def restore(self, weights: Weights) -> None:
        self.options = OptionCounts(**weights)
