"""The default predictor of scores: the evidence model on scores, with terms for partial credit."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from ...records import Log, Queries
from ...records.arrays import Floats
from ..base import Predictor, Weights
from ..blend import log_odds
from ..deduplicate import prepared
from ..evidence.feature_inputs import Columns
from ..evidence.linear import weighted
from ..evidence.model import Evidence
from ..mastery.estimate import KnowledgeFilter
from ..timeline import trimmed
from .forecast import ScoreForecast, as_outcomes, scores
from .graded import Graded
from .marking import Marking
from .partial_credit import SLOPE, credit_terms, fit_credit

_LEAST_PARTIAL = 0.02  # the share of a cohort's answers whose score must differ from right or wrong


class ScoreEvidence(Predictor[list[ScoreForecast]]):
    """Where the cohort has next to no partial credit, the score is the chance of a right answer."""

    name = "evidence"
    side_by_side = True
    outcome = "score"

    def __init__(self) -> None:
        super().__init__()
        self.evidence, self.marking = Evidence(), Marking()
        self.graded: Graded | None = Graded()
        self.credit: dict[str, float] = {}

    def learn(self, cohort: Log, seed: int) -> None:
        self.evidence.learn(cohort, seed)
        self.marking, self.graded, self.credit = Marking.of(cohort), None, {}
        if (scores(cohort) != cohort.correct).sum() < _LEAST_PARTIAL * len(cohort):
            return
        self.graded, cohort = Graded(), as_outcomes(prepared(cohort))
        self.graded.learn(cohort, seed)
        if len(cohort.students) > 1:
            with threadpool_limits(1):  # the order of BLAS's sums depends on its threads
                self.credit = _credit(self.graded, cohort, seed)

    def predict(self, queries: Queries) -> list[ScoreForecast]:
        self._share_embedder()
        score = chance = self.evidence.predict(queries)
        if self.graded is not None:
            estimate, terms = _estimated(self.graded, _graded(queries))
            score = expit(sum(weighted(terms, self.credit).values(), estimate))
        return self.marking.forecasts(queries, score, chance)

    def factors(self, queries: Queries) -> dict[str, Floats]:
        """They sum to the log-odds of the score."""
        self._share_embedder()
        if self.graded is None:
            return self.evidence.factors(queries)
        queries = _graded(queries)
        estimate, terms = _estimated(self.graded, queries)
        effects, slope = weighted(terms, self.credit), 1 + self.credit.get(SLOPE, 0)
        found = {name: slope * each for name, each in self.graded.factors(queries).items()}
        for name, effect in effects.items():
            found[name.partition(".")[0]] += effect
        found["base"] -= (slope - 1) * estimate  # or the slope would count twice
        return found

    def knowledge_filter(self) -> KnowledgeFilter:
        return self.evidence.knowledge_filter()

    def mastery(self, log: Log) -> pd.DataFrame:
        return self.evidence.mastery(log)

    def weights(self) -> Weights:
        return {
            "evidence": self.evidence.weights(),
            "graded": self.graded and self.graded.weights(),
            "credit": self.credit,
            "marking": vars(self.marking),
        }

    def restore(self, weights: Weights) -> None:
        self.evidence.restore(weights["evidence"])
        self.graded = Graded() if weights["graded"] else None
        if self.graded:
            self.graded.restore(weights["graded"])
        self.credit, self.marking = dict(weights["credit"]), Marking(**weights["marking"])

    def _share_embedder(self) -> None:
        for model in filter(None, (self.evidence, self.graded)):
            model.embedder = self.embedder


def _graded(queries: Queries) -> Queries:
    queries = trimmed(queries)
    return replace(queries, history=as_outcomes(queries.history))


def _estimated(graded: Graded, queries: Queries) -> tuple[Floats, Columns]:
    """The graded model's log-odds, and the terms that correct them."""
    estimate = log_odds(graded.predict(queries))
    difficulty = graded.known_norms(queries.history).difficulty
    return estimate, credit_terms(queries, difficulty, estimate)


def _credit(graded: Graded, cohort: Log, seed: int) -> dict[str, float]:
    """The terms' weights, from students whom the norms have not met."""
    parts = [
        (*_estimated(model, Queries.at_rows(log, np.arange(len(log)))), log.correct)
        for log, model in graded.rehearsals(cohort, seed)
    ]
    estimates, terms, outcomes = zip(*parts, strict=True)
    joined = {name: np.concatenate([each[name] for each in terms]) for name in terms[0]}
    return fit_credit(
        joined, np.concatenate(estimates), np.concatenate(outcomes), len(cohort.students)
    )
