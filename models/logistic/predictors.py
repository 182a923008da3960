"""IRT, AFM, PFA, Best-LR and KTM: log-odds from exercises, concepts and counts of answers."""

from typing import ClassVar

import numpy as np
from scipy import sparse
from scipy.special import expit

from ...records import Log, Queries
from ...utils.arrays import Floats
from ..base import Predictor, Weights
from ..deduplicate import deduplicated
from ..kalman import FilterPrior, kalman_filter
from ..timeline import Timeline, without_hidden_rows
from ..vocabulary import Vocabulary
from .solver import approximate_information, log_loss, logistic_regression, map_estimate
from .terms import (
    CONCEPT_EASE,
    EXERCISE_EASE,
    INTERCEPT,
    LogisticTerm,
    concept_slopes,
    wins_and_fails,
)

_MAX_LOG_ODDS = 30  # beyond which a probability would round to 1
_ABILITY_VARIANCE, _PRIOR_STUDENTS = 1.0, 10  # the prior on that variance, and its weight
_EM_ROUNDS = 3
_RANK, _VECTOR_VARIANCE = 5, 0.005  # of KTM's vectors: their length, and their entries' prior


class LogisticModel(Predictor):
    """A logistic regression. A subclass lists its `terms`.

    Example:
        >>> from whykt.records.demo import demo_class
        >>> class ConceptsOnly(LogisticModel):
        ...     name, terms = "concepts-only", (INTERCEPT, CONCEPT_EASE)
        >>> log = demo_class()
        >>> list(ConceptsOnly().fit(log).factors(Queries.at_rows(log, np.arange(3))))
        ['base', 'difficulty']
    """

    terms: ClassVar[tuple[LogisticTerm, ...]]

    def __init__(self) -> None:
        super().__init__()
        self.vocabulary = Vocabulary()
        self.coefficients, _ = self.prior()

    def learn(self, cohort: Log, seed: int) -> None:
        cohort = deduplicated(cohort)
        self.vocabulary = Vocabulary.of(cohort)
        self._estimate(Timeline.of(cohort), seed)

    def predict(self, queries: Queries) -> Floats:
        return expit(np.clip(sum(self.factors(queries).values()), -_MAX_LOG_ODDS, _MAX_LOG_ODDS))

    def factors(self, queries: Queries) -> dict[str, Floats]:
        return self._effects(Timeline(without_hidden_rows(queries)))

    def features(self, timeline: Timeline) -> sparse.csr_array:
        """The design matrix, with a row for each query of `timeline`."""
        blocks = [term.features(timeline, self.vocabulary) for term in self.terms]
        return sparse.csr_array(sparse.hstack(blocks, format="csr"))

    def prior(self) -> tuple[Floats, Floats]:
        """The prior mean and variance of each coefficient."""
        return self._by_column("mean").astype(float), self._by_column("variance").astype(float)

    def weights(self) -> Weights:
        return {"vocabulary": self.vocabulary.weights(), "coefficients": self.coefficients}

    def restore(self, weights: Weights) -> None:
        self.vocabulary = Vocabulary(**weights["vocabulary"])
        self.coefficients = weights["coefficients"]

    def _estimate(self, timeline: Timeline, seed: int) -> None:
        """Fit the coefficients, on a timeline with a query for every answer."""
        features = self.features(timeline)
        self.coefficients = logistic_regression(features, timeline.correct, *self.prior())

    def _effects(self, timeline: Timeline) -> dict[str, Floats]:
        """The log-odds of the timeline's queries, by factor."""
        features = self.features(timeline)
        return {
            factor: features @ (self.coefficients * mask)
            for factor, mask in self._factor_masks().items()
        }

    def _factor_masks(self) -> dict[str, Floats]:
        """For each factor, 1 at its coefficients and 0 elsewhere."""
        factor = self._by_column("factor")
        return {term.factor: (factor == term.factor).astype(float) for term in self.terms}

    def _by_column(self, field: str) -> np.ndarray:
        """A field of the terms, repeated for each of a term's coefficients."""
        sizes = [term.size(self.vocabulary) for term in self.terms]
        return np.repeat([getattr(term, field) for term in self.terms], sizes)


class AbilityModel(LogisticModel):
    """A logistic model with an ability for each student, including students never seen before.

    The cohort's abilities are fitted together with the terms, and only their variance is kept.
    Anyone's ability is then filtered from their visible answers.
    """

    ability_variance = _ABILITY_VARIANCE

    def weights(self) -> Weights:
        return super().weights() | {"variance": self.ability_variance}

    def restore(self, weights: Weights) -> None:
        super().restore(weights)
        self.ability_variance = float(weights["variance"])

    def _estimate(self, timeline: Timeline, seed: int) -> None:
        log = timeline.log
        mean, variance = self.prior()
        places, shape = (np.arange(len(log)), log.student), (len(log), len(log.students))
        students = sparse.csr_array((np.ones(len(log)), places), shape)
        features = sparse.csr_array(sparse.hstack([self.features(timeline), students]))
        zeros = np.zeros(len(log.students))
        self.ability_variance = _ABILITY_VARIANCE
        for _ in range(_EM_ROUNDS):
            prior = np.append(mean, zeros), np.append(variance, zeros + self.ability_variance)
            estimate = logistic_regression(features, timeline.correct, *prior)
            self.coefficients, ability = np.split(estimate, [len(mean)])
            precision = approximate_information(students) + 1 / self.ability_variance
            squares = (
                float((ability**2 + 1 / precision).sum()) + _PRIOR_STUDENTS * _ABILITY_VARIANCE
            )
            self.ability_variance = squares / (len(ability) + _PRIOR_STUDENTS)

    def _effects(self, timeline: Timeline) -> dict[str, Floats]:
        past = Timeline.of(timeline.log)
        ease = self.features(past) @ self.coefficients
        ability_only = FilterPrior(self.ability_variance, 0.0, 0.0, 0.0)
        states = kalman_filter(past, ease, np.zeros(len(ease)), ability_only)
        return super()._effects(timeline) | {"ability": timeline.answers.read(states.ability)}


class IRT(AbilityModel):
    """The Rasch model of item response theory: the student's ability plus the exercise's ease."""

    name = "irt"
    terms = (INTERCEPT, EXERCISE_EASE)


class AFM(AbilityModel):
    """The additive factors model (Cen, Koedinger and Junker, 2006).

    It sums the student's ability, and each concept's ease and gain from practice.
    """

    name = "afm"
    terms = (INTERCEPT, CONCEPT_EASE, *concept_slopes("practice", "all", 0.1))


class PFA(LogisticModel):
    """Performance factors analysis (Pavlik, Cen and Koedinger, 2009).

    It sums each concept's ease, and the effects of the student's right and wrong answers on it.
    """

    name = "pfa"
    terms = (
        INTERCEPT,
        CONCEPT_EASE,
        *concept_slopes("concepts", "right", 0.5),
        *concept_slopes("concepts", "wrong", -0.5),
    )


class BestLR(LogisticModel):
    """Best-LR (Gervet, Koedinger, Schneider and Mitchell, 2020).

    To PFA it adds the exercise's ease, and the student's counts overall and on this exercise.
    """

    name = "best-lr"
    terms = (
        *PFA.terms,
        EXERCISE_EASE,
        *wins_and_fails("ability", "answers", 0.3),
        *wins_and_fails("attempts", "attempts", 0.3),
    )


class KTM(BestLR):
    """Knowledge tracing machines (Vie and Kashima, 2019), which are factorisation machines.

    To Best-LR it adds, for each pair of features, their product times their vectors' dot product.
    """

    name = "ktm"

    def __init__(self) -> None:
        super().__init__()
        self.vectors: Floats = np.zeros((len(self.coefficients), _RANK))

    def weights(self) -> Weights:
        return super().weights() | {"vectors": self.vectors}

    def restore(self, weights: Weights) -> None:
        super().restore(weights)
        self.vectors = weights["vectors"]

    def _estimate(self, timeline: Timeline, seed: int) -> None:
        super()._estimate(timeline, seed)
        features = self.features(timeline)
        mean, variance = self.prior()
        squares, curvature = features.power(2), approximate_information(features)

        def objective(packed: Floats) -> tuple[float, Floats]:
            table = packed.reshape(len(mean), -1)  # a feature's coefficient, then its vector
            vectors, sums = table[:, 1:], features @ table
            pairs = np.einsum("ij,ij->i", sums[:, 1:], sums[:, 1:]) - squares @ (vectors**2).sum(1)
            loss, error = log_loss(sums[:, 0] + pairs / 2, timeline.correct)
            sums[:, 0] = 1
            gradient = features.T @ (error[:, None] * sums)
            gradient[:, 1:] -= (squares.T @ error)[:, None] * vectors
            return loss, gradient.ravel()

        def pack(coefficients: Floats, vectors: Floats | float) -> Floats:
            return np.c_[coefficients, np.broadcast_to(vectors, (len(mean), _RANK))].ravel()

        # Zero vectors are a saddle point, so those of features that occur start from noise.
        noise = np.random.default_rng(seed).normal(0, 0.01, (len(mean), _RANK))
        estimate = map_estimate(
            objective,
            start=pack(self.coefficients, noise * (curvature > 0)[:, None]),
            mean=pack(mean, 0),
            variance=pack(variance, _VECTOR_VARIANCE),
            curvature=pack(curvature, curvature[:, None] / 5),
        )
        table = estimate.reshape(len(mean), -1)
        self.coefficients, self.vectors = table[:, 0].copy(), table[:, 1:].copy()

    def _effects(self, timeline: Timeline) -> dict[str, Floats]:
        """Half of each pair's product goes to the factor of each of its features."""
        features, effects = self.features(timeline), super()._effects(timeline)
        for factor, mask in self._factor_masks().items():
            own = self.vectors * mask[:, None]
            with_all = ((features @ own) * (features @ self.vectors)).sum(axis=1)
            with_itself = features.power(2) @ (own**2).sum(axis=1)
            effects[factor] += (with_all - with_itself) / 2
        return effects
