"""Which wrong option a student chooses, given that they miss the key: a conditional logit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ...records import Log, Queries
from ...utils.arrays import Floats, Ints
from ...utils.progress import progress
from ..base import Weights
from ..timeline import without_hidden_rows
from .candidate_options import CandidateOptions, OptionSlots, one_hot, values_at
from .error_features import PERIODS, ErrorFeatures, error_features
from .options import OptionCounts, OptionSet

# The coefficients when there is no cohort, and the prior means when there is; 0 for other terms.
DEFAULT_COEFFICIENTS = {
    "usual": 1.0,
    "together": 0.2,
    "habit": 0.1,
    "lately": 0.1,
    "was_wrong": -0.5,
    "was_right": 3.0,
    "likeliest": 1.0,
    "misconception": 1.0,
}
_PRECISION = {
    "together": 1.0,
    "was_wrong": 1.0,
    "was_right": 1.0,
    "last_time": 1.0,
    "misconception": 4.0,
}
_DEFAULT_PRECISION = 20.0
_FOLDS, _ROUNDS = 5, 8
# Bounds on memory: students are learnt from, in a random order, until either is reached.
_MAX_ERRORS, _MAX_PAIRS = 60_000, 10_000_000
# Priors that shrink the cohort's statistics.
_SLOPE_PRIOR = 20.0  # information, in answers of variance 1
_PAIR_PRIOR, _PERIOD_PRIOR, _LIKELIEST_PRIOR = 10.0, 10.0, 4.0  # choices


class FirstErrors(NamedTuple):
    """Each student's first wrong choice on each exercise."""

    student: Ints
    slot: Ints
    period: Ints
    covariates: Floats  # a column for each

    def take(self, rows: np.ndarray) -> "FirstErrors":
        """The errors at `rows`, which are positions or a mask."""
        return FirstErrors._make(column[rows] for column in self)


@dataclass(frozen=True, eq=False)
class ErrorStatistics:
    """Who in a cohort chooses which wrong option. The fields are keys of the model file.

    Attributes:
        counts: By option slot, the students whose first wrong choice it was.
        together: Option slots by option slots, the students who made both choices.
        periods: Periods by option slots, the choices made.
        centres: Exercises by covariates, the mean among the students who went wrong.
        slopes: Option slots by covariates, the effect on the option's log-odds.
    """

    counts: Floats
    together: sparse.csr_array
    periods: sparse.csr_array
    centres: Floats
    slopes: Floats

    @classmethod
    def fit(cls, errors: FirstErrors, slots: OptionSlots) -> "ErrorStatistics":
        """Count them from a cohort's `errors`."""
        chose = one_hot(errors.slot, slots.size)
        counts, exercise = chose.sum(axis=0), slots.exercise[errors.slot]
        by_student = one_hot(errors.student, errors.student.max(initial=0) + 1).T @ chose
        by_exercise = chose @ slots.by_exercise
        totals = np.maximum(by_exercise.sum(axis=0), 1)
        centres = by_exercise.T @ errors.covariates / totals[:, None]
        deviations = errors.covariates - centres[exercise]
        share = (counts / totals[slots.exercise])[:, None]
        information = share * (by_exercise.T @ deviations**2)[slots.exercise]
        slopes = chose.T @ deviations / (information + _SLOPE_PRIOR)
        periods = one_hot(errors.period, PERIODS).T @ chose
        return cls(counts, (by_student.T @ by_student).tocsr(), periods.tocsr(), centres, slopes)

    def terms(self, candidates: CandidateOptions, features: ErrorFeatures) -> dict[str, Floats]:
        """The terms of the logit for each of `candidates`, given its query's `features`."""
        share = candidates.shares(self.counts)
        log_share = np.log(share)
        period = one_hot(features.period, PERIODS, features.period > 0)
        terms = {
            "usual": log_share,
            "together": _log_lift(self.together, features.errors, _PAIR_PRIOR, candidates, share),
            "period": _log_lift(self.periods, period, _PERIOD_PRIOR, candidates, share),
            **features.preferences,
        }
        # The expected option counts until the cohort's own choices take over.
        errors = candidates.total(self.counts[candidates.slot])
        terms["likeliest"] = terms["likeliest"] * _LIKELIEST_PRIOR / (_LIKELIEST_PRIOR + errors)
        error_count = np.diff(features.errors.indptr)[candidates.query]
        terms["together.mean"] = 3 * terms["together"] / np.sqrt(error_count + 1)
        for n, (name, covariate) in enumerate(features.covariates.items()):
            deviation = covariate[candidates.query] - self.centres[candidates.exercise, n]
            terms[f"slope.{name}"] = self.slopes[candidates.slot, n] * deviation
            terms[f"usual.{name}"] = log_share * deviation
        for name in ("habit", "run"):  # a student who rushes or struggles keeps to one letter
            for covariate in ("form", "haste"):
                values = features.covariates[covariate][candidates.query]
                terms[f"{name}.{covariate}"] = terms[name] * values
        return terms

    def weights(self) -> Weights:
        """The tables, for the model file."""
        tables = {"together": self.together, "periods": self.periods}
        return vars(self) | {name: [t.data, t.indices, t.indptr] for name, t in tables.items()}

    @classmethod
    def from_weights(cls, weights: Weights) -> "ErrorStatistics":
        """The inverse of `weights()`."""
        size = len(weights["counts"])
        together = sparse.csr_array(tuple(weights["together"]), (size, size))
        periods = sparse.csr_array(tuple(weights["periods"]), (PERIODS, size))
        for table in (together, periods):
            table.check_format()
        return cls(weights["counts"], together, periods, weights["centres"], weights["slopes"])


class DistractorModel:
    """Gives each wrong option's probability, given that the answer is wrong.

    Args:
        options: The cohort's choices.
        statistics: The statistics of its errors.
        coefficients: The logit's, by term.
    """

    def __init__(
        self, options: OptionCounts, statistics: ErrorStatistics, coefficients: dict[str, float]
    ) -> None:
        self.options, self.slots = options, OptionSlots(options)
        self.statistics, self.coefficients = statistics, coefficients

    @classmethod
    def fit(cls, cohort: Log, options: OptionCounts, seed: int) -> "DistractorModel":
        """Fit on a `cohort` marked by the key. Each fold's terms use the others' statistics."""
        cohort, slots = _subsample(cohort, seed), OptionSlots(options)
        rows = np.flatnonzero((cohort.correct == 0) & (cohort.response >= 0))
        queries = Queries.at_rows(cohort, rows)
        candidates, features = _candidates_and_features(
            queries, options.option_sets(queries), options, slots
        )
        slot = slots.of_rows(cohort)[rows]
        covariates = np.column_stack(list(features.covariates.values()))
        first = ~pd.Index(queries.student * len(cohort.bank) + queries.exercise).duplicated()
        errors = FirstErrors(queries.student, slot, features.period, covariates).take(first)
        fold_of, terms = queries.student[candidates.query] % _FOLDS, {}
        for fold in progress(range(_FOLDS), "Learning the wrong options"):
            others = ErrorStatistics.fit(errors.take(errors.student % _FOLDS != fold), slots)
            own = fold_of == fold
            for name, values in others.terms(candidates, features).items():
                terms.setdefault(name, np.zeros(len(own)))[own] = values[own]
        chosen = candidates.slot == slot[candidates.query]
        coefficients = _fit_coefficients(terms, candidates, chosen)
        return cls(options, ErrorStatistics.fit(errors, slots), coefficients)

    def predict(self, queries: Queries, option_sets: Sequence[OptionSet]) -> Floats:
        """The probabilities of each query's wrong options, for a history marked by the key."""
        candidates, features = _candidates_and_features(
            queries, option_sets, self.options, self.slots
        )
        terms = self.statistics.terms(candidates, features)
        scores = [coefficient * terms[name] for name, coefficient in self.coefficients.items()]
        return candidates.softmax(np.sum(scores, axis=0))

    def weights(self) -> Weights:
        """All but the `options`, for the model file."""
        return {"patterns": self.statistics.weights(), "terms": self.coefficients}

    @classmethod
    def from_weights(cls, weights: Weights, options: OptionCounts) -> "DistractorModel":
        """The inverse of `weights()`."""
        return cls(
            options, ErrorStatistics.from_weights(weights["patterns"]), dict(weights["terms"])
        )


def _subsample(cohort: Log, seed: int) -> Log:
    order = np.random.default_rng(seed).permutation(len(cohort.students))
    wrong = np.bincount(cohort.student, 1 - cohort.correct, len(order))[order]
    pairs = np.minimum(wrong, len(cohort.bank)) ** 2
    room = (wrong.cumsum() - wrong < _MAX_ERRORS) & (pairs.cumsum() - pairs < _MAX_PAIRS)
    return cohort.of_students(order[room])


def _candidates_and_features(
    queries: Queries, option_sets: Sequence[OptionSet], options: OptionCounts, slots: OptionSlots
) -> tuple[CandidateOptions, ErrorFeatures]:
    exercises = [queries.history.bank[code] for code in queries.exercise.tolist()]
    candidates = CandidateOptions(exercises, option_sets, slots)
    return candidates, error_features(without_hidden_rows(queries), candidates, options, slots)


def _fit_coefficients(
    terms: dict[str, Floats], candidates: CandidateOptions, chosen: Ints
) -> dict[str, float]:
    """Newton's method on the likelihood, with a Gaussian prior around the defaults."""
    design = np.array(list(terms.values()))
    prior = np.array([DEFAULT_COEFFICIENTS.get(name, 0.0) for name in terms])
    precision = np.array([_PRECISION.get(name, _DEFAULT_PRECISION) for name in terms])
    coefficients = prior.copy()
    for _ in range(_ROUNDS):
        p = candidates.softmax(coefficients @ design)
        centred = design - np.array([candidates.total(p * term) for term in design])
        gradient = centred @ chosen - precision * (coefficients - prior)
        step = np.linalg.solve((centred * p) @ centred.T + np.diag(precision), gradient)
        coefficients += step / max(1, abs(step).max())
    return dict(zip(terms, coefficients.tolist(), strict=True))


def _log_lift(
    table: sparse.csr_array,
    conditions: sparse.csr_array,
    prior: float,
    candidates: CandidateOptions,
    share: Floats,
) -> Floats:
    """For each candidate, the log of its observed over its expected count, summed over conditions.

    `conditions` marks the rows of `table` that hold for each query, such as its earlier errors.
    """
    conditions.sort_indices()
    pairs = conditions[candidates.query].tocoo()
    observed = values_at(table, pairs.col, candidates.slot[pairs.row])
    # The entries of one query have the same conditions in the same order.
    place = np.arange(pairs.nnz) - np.searchsorted(pairs.row, pairs.row)
    condition = conditions.indptr[candidates.query[pairs.row]] + place
    expected = np.bincount(condition, observed)[condition] * share[pairs.row]
    lifts = np.log((observed + prior) / (expected + prior))
    return np.bincount(pairs.row, lifts, len(share)).astype(float)
