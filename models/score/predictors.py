"""The default predictor of scores, and its two baselines."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from ...records import Log, Queries
from ...utils.arrays import Floats
from ..base import Predictor, Weights
from ..baselines import ExerciseMean, base_rate
from ..blend import log_odds
from ..deduplicate import deduplicated
from ..evidence.item_statistics import ItemStatistics
from ..evidence.linear import weighted_terms
from ..evidence.model import EvidenceModel
from ..evidence.text_difficulty import TextDifficulty
from ..running_statistics import Columns
from ..timeline import without_hidden_rows
from .forecast import ScoreForecast, ScoreScale, as_outcomes, scores
from .partial_credit import SLOPE, credit_terms, fit_credit_coefficients

_MIN_PARTIAL = 0.02  # the share of a cohort's answers whose score must differ from right or wrong
_FOLDS = 5
_PRIOR_ANSWERS = 2  # imagined earlier answers of each student, at the cohort's mean


class FractionalEvidenceModel(EvidenceModel):
    """The evidence model with scores as its outcomes, so that it predicts an expected score.

    It takes deduplicated logs from `as_outcomes`. It has no trees, which need binary outcomes.
    """

    def learn(self, cohort: Log, seed: int) -> None:
        self.learn_from_prepared(cohort, seed, with_trees=False)

    def cross_fitted(
        self, cohort: Log, seed: int
    ) -> Iterator[tuple[Log, "FractionalEvidenceModel"]]:
        """Each fold of `cohort`, with a copy of this model on the other folds' item statistics."""
        fold_of = np.random.default_rng(seed).permutation(len(cohort.students)) % _FOLDS
        for fold in np.unique(fold_of):
            model = copy(self)
            model.items = ItemStatistics.fit(cohort.of_students(fold_of != fold))
            # An exercise that only this fold answered is no reason to load the embedder.
            model.text_difficulty = TextDifficulty()
            yield cohort.of_students(fold_of == fold), model


class ScoreEvidenceModel(Predictor[list[ScoreForecast]]):
    """The evidence model on scores, with a correction for partial credit.

    A second evidence model, on right and wrong, gives the chance of a right answer. Where the
    cohort has next to no partial credit, that chance is also the expected score.

    Example:
        >>> from whykt.records.demo_programs import demo_programming_class
        >>> log = demo_programming_class()
        >>> model = ScoreEvidenceModel().fit(log.of_students(range(1, 30)))
        >>> [forecast] = model.predict(Queries.at_rows(log, np.array([3])))
        >>> 0 < forecast.score < 1
        True
    """

    name = "evidence"
    side_by_side = True
    fits_knowledge = True
    outcome = "score"

    def __init__(self) -> None:
        super().__init__()
        self.evidence, self.scale = EvidenceModel(), ScoreScale()
        self.fractional: FractionalEvidenceModel | None = FractionalEvidenceModel()
        self.correction: dict[str, float] = {}

    def learn(self, cohort: Log, seed: int) -> None:
        self.evidence.learn(cohort, seed)
        self.scale, self.fractional, self.correction = ScoreScale.fit(cohort), None, {}
        if (scores(cohort) != cohort.correct).sum() < _MIN_PARTIAL * len(cohort):
            return
        self.fractional, cohort = FractionalEvidenceModel(), as_outcomes(deduplicated(cohort))
        self.fractional.learn(cohort, seed)
        if len(cohort.students) > 1:
            with threadpool_limits(1):  # the order of BLAS's sums depends on its threads
                self.correction = _fit_correction(self.fractional, cohort, seed)

    def predict(self, queries: Queries) -> list[ScoreForecast]:
        self._share_embedder()
        score = chance = self.evidence.predict(queries)
        if self.fractional is not None:
            estimate, terms = _estimate_and_terms(self.fractional, _with_scores(queries))
            score = expit(sum(weighted_terms(terms, self.correction).values(), estimate))
        return self.scale.forecasts(queries, score, chance)

    def chances(self, queries: Queries) -> Floats:
        self._share_embedder()
        return self.evidence.predict(queries)

    def factors(self, queries: Queries) -> dict[str, Floats]:
        """They sum to the log-odds of the score."""
        self._share_embedder()
        if self.fractional is None:
            return self.evidence.factors(queries)
        queries = _with_scores(queries)
        estimate, terms = _estimate_and_terms(self.fractional, queries)
        effects, slope = weighted_terms(terms, self.correction), 1 + self.correction.get(SLOPE, 0)
        factors = {name: slope * each for name, each in self.fractional.factors(queries).items()}
        for name, effect in effects.items():
            factors[name.partition(".")[0]] += effect
        factors["base"] -= (slope - 1) * estimate  # or the slope would count twice
        return factors

    def leaving_out(self, answers: Log) -> Self:
        model = copy(self)
        model.evidence = self.evidence.leaving_out(answers)
        model.fractional = self.fractional and self.fractional.leaving_out(as_outcomes(answers))
        return model

    def weights(self) -> Weights:
        return {
            "evidence": self.evidence.weights(),
            "graded": self.fractional.weights() if self.fractional else None,
            "credit": self.correction,
            "marking": vars(self.scale),
        }

    def restore(self, weights: Weights) -> None:
        self.evidence.restore(weights["evidence"])
        self.fractional = FractionalEvidenceModel() if weights["graded"] else None
        if self.fractional:
            self.fractional.restore(weights["graded"])
        self.correction, self.scale = dict(weights["credit"]), ScoreScale(**weights["marking"])

    def _share_embedder(self) -> None:
        for model in filter(None, (self.evidence, self.fractional)):
            model.embedder = self.embedder


class ExerciseMeanScore(Predictor[list[ScoreForecast]]):
    """The cohort's mean score on the exercise, shrunk towards its mean over all exercises."""

    name = "exercise-mean"
    outcome = "score"

    def __init__(self) -> None:
        super().__init__()
        self.score, self.right, self.scale = ExerciseMean(), ExerciseMean(), ScoreScale()

    def learn(self, cohort: Log, seed: int) -> None:
        self.score.learn(as_outcomes(cohort), seed)
        self.right.learn(cohort, seed)
        self.scale = ScoreScale.fit(cohort)

    def predict(self, queries: Queries) -> list[ScoreForecast]:
        score, chance = self.score.predict(queries), self.right.predict(queries)
        return self.scale.forecasts(queries, score, chance)

    def weights(self) -> Weights:
        return {
            "score": self.score.weights(),
            "right": self.right.weights(),
            "marking": vars(self.scale),
        }

    def restore(self, weights: Weights) -> None:
        self.score.restore(weights["score"])
        self.right.restore(weights["right"])
        self.scale = ScoreScale(**weights["marking"])


class StudentMeanScore(Predictor[list[ScoreForecast]]):
    """The mean of the student's earlier scores, shrunk towards the cohort's mean."""

    name = "student-mean"
    outcome = "score"
    score, right, scale = 0.5, 0.5, ScoreScale()

    def learn(self, cohort: Log, seed: int) -> None:
        self.score, self.right = base_rate(as_outcomes(cohort)), base_rate(cohort)
        self.scale = ScoreScale.fit(cohort)

    def predict(self, queries: Queries) -> list[ScoreForecast]:
        log = queries.history
        score = _running_mean(queries, scores(log), self.score)
        chance = _running_mean(queries, log.correct.astype(float), self.right)
        return self.scale.forecasts(queries, score, chance)

    def weights(self) -> Weights:
        return {"score": self.score, "right": self.right, "marking": vars(self.scale)}

    def restore(self, weights: Weights) -> None:
        self.score, self.right = float(weights["score"]), float(weights["right"])
        self.scale = ScoreScale(**weights["marking"])


def _with_scores(queries: Queries) -> Queries:
    queries = without_hidden_rows(queries)
    return replace(queries, history=as_outcomes(queries.history))


def _estimate_and_terms(
    fractional: FractionalEvidenceModel, queries: Queries
) -> tuple[Floats, Columns]:
    """The fractional model's log-odds, and the terms that correct them."""
    estimate = log_odds(fractional.predict(queries))
    difficulty = fractional.item_statistics(queries.history).difficulty
    return estimate, credit_terms(queries, difficulty, estimate)


def _fit_correction(
    fractional: FractionalEvidenceModel, cohort: Log, seed: int
) -> dict[str, float]:
    """The correction's coefficients, from students whom the item statistics have not met."""
    parts = [
        (*_estimate_and_terms(model, Queries.at_rows(log, np.arange(len(log)))), log.correct)
        for log, model in fractional.cross_fitted(cohort, seed)
    ]
    estimates, terms, outcomes = zip(*parts, strict=True)
    joined = {name: np.concatenate([each[name] for each in terms]) for name in terms[0]}
    return fit_credit_coefficients(
        joined, np.concatenate(estimates), np.concatenate(outcomes), len(cohort.students)
    )


def _running_mean(queries: Queries, values: Floats, prior: float) -> Floats:
    log = queries.history
    totals = np.append(pd.Series(values).groupby(log.student).cumsum(), 0)
    latest = np.where(queries.seen > 0, log.starts[queries.student] + queries.seen - 1, -1)
    return (totals[latest] + _PRIOR_ANSWERS * prior) / (queries.seen + _PRIOR_ANSWERS)
