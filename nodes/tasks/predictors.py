"""A task's predictors: finding one by name, and checking what it predicts."""

import os
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ... import models
from ...models import Predictor
from ...models.base import CORRECT
from ...models.registry import configured, is_registered
from ...models.score.forecast import ScoreForecast
from ...records import InputError, Queries
from ...retrieval import Cohort, ExerciseIndex, SelectorContext
from ...utils.arrays import Floats
from ...utils.errors import unknown
from ...utils.specs import split_settings
from .registry import DEFAULT_TASK, TaskSpec, load_task
from .right_or_wrong import RightOrWrong
from .task import Task
from .validation import misuse

ModelSpec = str | os.PathLike[str] | Predictor[Any]


def predictor_names(task: Task[Any]) -> list[str]:
    shared = models.names(task.outcome) if task.outcome else []
    return sorted({*shared, *(each.name for each in task.predictors)})


def _is_name(spec: object, task: Task[Any]) -> bool:
    """Whether it is among `predictor_names`, which is slow to list."""
    if not isinstance(spec, str):
        return False
    is_own = any(each.name == spec for each in task.predictors)
    return is_own or bool(task.outcome and is_registered(spec, task.outcome))


def new_predictor(task: Task[Any], spec: str) -> Predictor[Any]:
    """An unfitted predictor for this task, by its name and any settings."""
    name = split_settings(spec)[0]
    if own := next((each for each in task.predictors if each.name == name), None):
        return configured(own(), spec)
    if ":" not in name and not _is_name(name, task):
        raise unknown("model", name, predictor_names(task), f"The {task.name} task")
    return _suited(task, models.create(spec, task.outcome or task.name))


def fitted_model(spec: ModelSpec, task: TaskSpec = DEFAULT_TASK) -> Predictor[Any] | None:
    """The model that `spec` holds ready, or None if it names one that has yet to be fitted."""
    task = load_task(task)
    if isinstance(spec, Predictor):
        return _suited(task, spec)
    if is_fitted(spec, task):
        return _suited(task, models.load(spec, task.predictors))
    if not _is_name(spec, task):
        new_predictor(task, str(spec))  # fails now, if it is going to
    return None


def is_fitted(spec: ModelSpec, task: Task[Any]) -> bool:
    """Whether `spec` is a fitted model or a file of one, and not a predictor's name."""
    if isinstance(spec, Predictor):
        return True
    if _is_name(spec, task):
        return False
    path = Path(spec)
    return path.exists() or (":" not in path.name and bool(path.suffix or len(path.parts) > 1))


def model_name(spec: ModelSpec) -> str:
    return spec.name if isinstance(spec, Predictor) else os.fspath(spec)


def simplest_predictor(task: Task[Any]) -> str:
    """The cheapest to fit, for the recipes in which an LLM predicts alone."""
    return next(iter(task.baselines), task.model)


def baseline_to_beat(task: Task[Any]) -> str | None:
    """The baseline that a model is flagged for not reaching."""
    first = next(iter(task.baselines), None)
    return "exercise-mean" if "exercise-mean" in task.baselines else first


def _suited(task: Task[Any], model: Predictor[Any]) -> Predictor[Any]:
    if model.outcome not in (task.outcome, task.name) and type(model) not in task.predictors:
        raise InputError(
            f"The model {model.name} predicts the outcome {model.outcome!r}, so it doesn't "
            f"suit the {task.name} task. Change --task or --model."
        )
    return model


def as_array(task: Task[Any], values: Sequence[Any]) -> np.ndarray:
    """Predictions in one dimension: floats where they are probabilities, and else objects."""
    if task.outcome == CORRECT:
        return np.asarray(values, float)
    if task.outcome == "score":  # a predictor may give plain numbers
        values = [ScoreForecast(float(v)) if isinstance(v, Real) else v for v in values]
    return np.fromiter(values, object, len(values))


def predict_values(task: Task[Any], model: Predictor[Any], queries: Queries) -> np.ndarray:
    """The model's prediction for each query, once it is clear that they suit the task."""
    values = as_array(task, model.predict(queries))
    if values.shape != (len(queries),):
        raise InputError(f"The model {model.name} must give each query one prediction.")
    if values.dtype == object and pd.isna(values).any():
        method = getattr(model, "guess", model.predict)
        raise misuse(method, "must return a prediction, not None or NaN")
    wanted, valid = _VALID.get(task.outcome or "", ("", lambda _: True))
    if not valid(values):
        raise InputError(f"The model {model.name} must give {wanted}.")
    return values


def predict_chances(task: Task[Any], model: Predictor[Any], queries: Queries) -> Floats:
    """The model's chance of a right answer for each query; NaN where the task gives none."""
    if (known := model.chances(queries)) is not None:
        return known
    values, bank = predict_values(task, model, queries), queries.history.bank
    if type(task).chance is RightOrWrong.chance:
        return values
    pairs = zip(values.tolist(), queries.exercise.tolist(), strict=True)
    return np.array([task.chance(value, bank[code]) for value, code in pairs], float)


def selector_context(
    task: Task[Any], model: Predictor[Any], cohort: Cohort, index: ExerciseIndex
) -> SelectorContext:
    def chances(queries: Queries) -> Floats:
        if type(task).chance is Task.chance:
            raise InputError(
                f"This selector needs a chance of a right answer: the {task} task has none."
            )
        return np.nan_to_num(predict_chances(task, model, queries), nan=0.5)

    return SelectorContext(model, cohort, index, chances)


def checked_value(task: Task[Any], value: Any) -> Any:
    """One prediction from a user's node or edit, once it is clear that it suits the task."""
    if value is None or task.outcome not in _VALID:
        return value
    wanted, valid = _VALID[task.outcome]
    if task.outcome != CORRECT or isinstance(value, Real):
        values = as_array(task, [value])
        if valid(values):
            return values.tolist()[0]
    raise InputError(f"The {task.name} task predicts {wanted}, not {value!r}.")


def _are_probabilities(values: np.ndarray) -> bool:
    return bool(((values >= 0) & (values <= 1)).all())


def _are_scores(values: np.ndarray) -> bool:
    return all(isinstance(each, ScoreForecast) and 0 <= each.score <= 1 for each in values)


def _are_distributions(values: np.ndarray) -> bool:
    return all(
        isinstance(each, Mapping)
        and all(isinstance(option, str) for option in each)
        and abs(sum(each.values()) - 1) < 1e-4
        and min(each.values()) >= 0
        for each in values
    )


_VALID: dict[str, tuple[str, Callable[[np.ndarray], bool]]] = {
    CORRECT: ("probabilities from 0 to 1", _are_probabilities),
    "score": ("scores from 0 to 1", _are_scores),
    "choice": ("a dict of probabilities by option that sum to 1", _are_distributions),
}
