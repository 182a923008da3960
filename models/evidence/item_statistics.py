"""What the cohort shows of each exercise: everything that is measured on other students."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...records import Log
from ...utils.arrays import Floats
from ..base import Weights
from ..rasch import EXERCISE_VARIANCE, RaschModel
from ..running_statistics import Columns
from ..sittings import unmarked_test
from ..timeline import Timeline
from .feature_inputs import BatchInputs, FeatureInputs
from .latent_factors import fit_loadings
from .related_items import RelatedItemTable

# The prior variance of an exercise's own slope on each of `state_covariates`.
_SLOPE_VARIANCE = {"ability": 0.15, "skill": 0.2, "last": 0.3, "lately": 0.05}


@dataclass(frozen=True, eq=False)
class ItemStatistics:
    """Tables by exercise slot. Those of an empty cohort say nothing about any exercise.

    Attributes:
        difficulty: The Rasch model.
        summaries: A number for each exercise, under the names that `_summaries` lists.
        related: The earlier exercises that predict each exercise.
        loadings: Each exercise's loadings on the latent factors.
        test: The exercises of an unmarked test, which count as a sitting.
    """

    difficulty: RaschModel
    summaries: Columns
    related: RelatedItemTable
    loadings: Floats
    test: frozenset[str]

    @classmethod
    def fit(cls, cohort: Log) -> "ItemStatistics":
        """Measure them all on the students in `cohort`."""
        difficulty = RaschModel.fit(cohort)
        inputs, size = BatchInputs(Timeline.of(cohort), difficulty), difficulty.vocabulary.size
        return cls(
            difficulty,
            _summaries(inputs, difficulty),
            RelatedItemTable.fit(inputs, size),
            fit_loadings(inputs, size),
            unmarked_test(cohort),
        )

    def weights(self) -> Weights:
        """The tables, under the keys of the model file."""
        return {
            "difficulty": self.difficulty.weights(),
            "profiles": self.summaries,
            "partners": self.related,
            "loadings": self.loadings,
            "test": sorted(self.test),
        }

    @classmethod
    def from_weights(cls, weights: Weights) -> "ItemStatistics":
        """The inverse of `weights()`."""
        return cls(
            RaschModel.from_weights(weights["difficulty"]),
            weights["profiles"],
            RelatedItemTable(*weights["partners"]),
            weights["loadings"],
            frozenset(weights["test"]),
        )


def state_covariates(inputs: FeatureInputs) -> Columns:
    """Measures of the student's state. Each exercise has its own slope on each of them."""
    return {
        "ability": inputs.ability + inputs.skill,
        "skill": inputs.skill,
        "last": inputs.answers.last("residual"),
        "lately": inputs.answers.total("residual", 0.75),
    }


def context_covariates(inputs: FeatureInputs) -> Columns:
    """The situation in which an exercise is met, to compare with the cohort's mean situation."""
    return {
        "position": np.log1p(inputs.seen),
        "practice": np.log1p(inputs.concept_count),
        "ability": inputs.ability,
        "last_right": inputs.answers.last("correct", 0.5),
        "repeat": np.minimum(inputs.attempt_count, 1),
    }


def _summaries(inputs: BatchInputs, difficulty: RaschModel) -> Columns:
    """Summarise each exercise, from `inputs` with a query for every answer of the cohort.

    The names are keys of the model file:

    - `answers`, `rate`: the number of answers, and the smoothed share of right ones.
    - `correction`: a change to the ease, from the filter's abilities in place of fixed ones.
    - `near_ease`, `far_ease`, `variety`: see `_neighbour_summaries`.
    - `centre_X`, `slope_X`: the mean of each of `state_covariates`, and the exercise's own slope
      on it. `slope_ability` is its discrimination, less the average one.
    - `usual_X`: the mean of each of `context_covariates`, and of the log duration.
    - `slowness`: that mean log duration, less the mean over all exercises.
    """
    signals = inputs.answer_signals

    def total(values: Floats) -> Floats:
        return np.bincount(signals.slot, values, difficulty.vocabulary.size).astype(float)

    answers, information = total(signals.one), total(signals.information)
    gradient = total(signals.residual) - difficulty.exercise / EXERCISE_VARIANCE
    summaries = {
        "answers": answers,
        "rate": (total(signals.correct) + 1.4) / (answers + 2),
        "correction": gradient / (information + 1 / EXERCISE_VARIANCE),  # one Newton step
        **_neighbour_summaries(inputs, difficulty, answers),
    }

    q_matrix = difficulty.vocabulary.q_matrix(inputs.log.bank)
    for name, covariate in state_covariates(inputs).items():
        centre = total(signals.information * covariate) / (information + 0.5)
        centred = covariate - centre[signals.slot]
        gradient = total(signals.residual * centred)
        curvature = total(signals.information * centred**2)
        summaries[f"centre_{name}"] = centre
        summaries[f"slope_{name}"] = _slopes(gradient, curvature, q_matrix, _SLOPE_VARIANCE[name])

    context = context_covariates(inputs) | {"duration": np.log1p(signals.duration)}
    for name, values in context.items():
        known = total(np.isfinite(values).astype(float))
        summaries[f"usual_{name}"] = total(np.nan_to_num(values)) / np.where(known, known, np.nan)

    duration = summaries["usual_duration"]
    timed = np.isfinite(duration)
    summaries["slowness"] = np.nan_to_num(duration - duration[timed].sum() / max(timed.sum(), 1))
    return summaries


def _slopes(
    gradient: Floats, curvature: Floats, q_matrix: sparse.csr_array, variance: float
) -> Floats:
    """Each exercise's departure from the overall slope, shrunk towards that of its concepts."""
    gradient = gradient - curvature * gradient.sum() / (curvature.sum() + 1)
    shrinkage = 1 / (1 + curvature * variance)
    concept_precision = q_matrix.T @ (curvature * shrinkage) + 2 / variance
    pooled = q_matrix @ (q_matrix.T @ (gradient * shrinkage) / concept_precision)
    return pooled + (gradient - pooled * curvature) * shrinkage * variance


def _neighbour_summaries(inputs: BatchInputs, difficulty: RaschModel, answers: Floats) -> Columns:
    """Exercises that are answered one after the other tend to be of one set, and alike in ease.

    `near_ease` is the mean own effect of an exercise's neighbours, `far_ease` that of their
    neighbours, and `variety` the number of different neighbours for each answer.
    """
    slot = inputs.answer_signals.slot
    rows = np.flatnonzero(inputs.timeline.answers.previous >= 0)
    rows = rows[slot[rows] != slot[rows - 1]]
    transitions = np.ones(len(rows)), (slot[rows], slot[rows - 1])
    adjacency = sparse.csr_array(transitions, (len(answers), len(answers)))
    adjacency = adjacency + adjacency.T
    degree = adjacency.sum(axis=1) + 2
    near = adjacency @ difficulty.exercise / degree
    return {
        "near_ease": near,
        "far_ease": adjacency @ near / degree,
        "variety": np.diff(adjacency.indptr) / (answers + 1),
    }
