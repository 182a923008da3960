"""What every result says beside its scores: the counts, and what a reader must know."""

from dataclasses import asdict
from typing import Any

import numpy as np

from ..nodes.tasks import Task
from .predictions import Forecast
from .statistics import TOO_SMALL, Score

_BLENDED = "Where an LLM is blended into a model, the model's stands and the failure is counted."


def labels_of(task: Task[Any]) -> dict[str, str]:
    return {key: metric.label for key, metric in task.metrics.items()}


def below_baseline(
    task: Task[Any], model: str, own: dict[str, Any], bar: dict[str, Any] | None
) -> bool:
    """By the first metric, against `task.bar` on the same targets. Baselines are not flagged."""
    key, metric = next(iter(task.metrics.items()))
    if model in task.baselines or bar is None or None in (own[key], bar[key]):
        return False
    return own[key] > bar[key] if metric.lower_is_better else own[key] < bar[key]


def worse_than_baseline(task: Task[Any]) -> str:
    return f"The {next(iter(task.metrics.values())).label} is worse than that of {task.bar}."


def failure_rule(task: Task[Any]) -> str:
    return f"{task.failure_rule} {_BLENDED}"


def counts(forecast: Forecast, score: Score) -> dict[str, Any]:
    """What was scored, and what it took."""
    return {
        "students": score.students,
        "answers": score.answers,
        "targets": len(forecast.targets),
        "failed": forecast.failed,
        "partial": forecast.stopped is not None,
        "fit_stopped": forecast.fit_stopped is not None,
        "too_small": score.too_small,
        **asdict(forecast.usage),
    }


def cautions(forecast: Forecast, score: Score) -> list[str]:
    """What a reader must know before trusting the numbers."""
    said = {
        f"Partial: {forecast.stopped} Only what is done is scored. Run it again to go on from "
        "the cached replies.": forecast.stopped,
        stopped_fit(forecast.fit_stopped): forecast.fit_stopped,
        failure_rule(forecast.task): forecast.failed > forecast.hindered,
        f"{forecast.hindered:,} predictions count as failed because the LLM's analysis or "
        "interpretation of a shot failed. They are scored as the LLM gave them.": forecast.hindered,
        "Every target has the same outcome, so AUC is undefined.": score.answers
        and not score.rarest,
        "No answer was scored on any metric. Check that the log has what the task scores.": (
            score.answers and np.isnan([*score.values.values()]).all()
        ),
        TOO_SMALL: score.answers and score.too_small,
    }
    return [*forecast.task.notes(), *(note for note, applies in said.items() if applies)]


def stopped_fit(reason: str | None) -> str:
    return f"A fit ended early ({reason}), so the model may be weaker than it could be."
