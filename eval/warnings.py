"""What every result says beside its scores: the counts, and warnings for the reader."""

from dataclasses import asdict
from typing import Any

import numpy as np

from ..nodes.tasks import Task
from ..nodes.tasks.predictors import baseline_to_beat
from .predictions import Predictions
from .statistics import TOO_SMALL, Bootstrap

_BLENDED = "Where an LLM is blended into a model, the model's stands and the failure is counted."


def labels_of(task: Task[Any]) -> dict[str, str]:
    return {key: metric.label for key, metric in task.metrics.items()}


def below_baseline(
    task: Task[Any], model: str, own: dict[str, Any], bar: dict[str, Any] | None
) -> bool:
    """By the first metric, against the baseline to beat. Baselines are not flagged."""
    key, metric = next(iter(task.metrics.items()))
    if model in task.baselines or bar is None or None in (own[key], bar[key]):
        return False
    return own[key] > bar[key] if metric.lower_is_better else own[key] < bar[key]


def worse_than_baseline(task: Task[Any]) -> str:
    metric = next(iter(task.metrics.values()))
    return f"The {metric.label} is worse than that of {baseline_to_beat(task)}."


def failure_rule(task: Task[Any]) -> str:
    return f"{task.failure_rule} {_BLENDED}"


def counts(result: Predictions, score: Bootstrap) -> dict[str, Any]:
    """What was scored, and what it took."""
    return {
        "students": score.students,
        "answers": score.answers,
        "targets": len(result.targets),
        "failed": result.failed,
        "partial": result.stopped is not None,
        "fit_stopped": result.fit_stopped is not None,
        "too_small": score.too_small,
        **asdict(result.usage),
    }


def warnings_for(result: Predictions, score: Bootstrap) -> list[str]:
    """What a reader must know before trusting the numbers."""
    said = {
        f"Partial: {result.stopped} Only what is done is scored. Run it again to go on from "
        "the cached replies.": result.stopped,
        stopped_fit(result.fit_stopped): result.fit_stopped,
        failure_rule(result.task): result.failed > result.hindered,
        f"{result.hindered:,} predictions count as failed because an earlier call "
        "failed. They are scored as the LLM gave them.": result.hindered,
        "Every target has the same outcome, so AUC is undefined.": score.answers
        and not score.rarest,
        "No answer was scored on any metric. Check that the log has what the task scores.": (
            score.answers and np.isnan([*score.values.values()]).all()
        ),
        TOO_SMALL: score.answers and score.too_small,
    }
    return [*result.task.notes(), *(note for note, applies in said.items() if applies)]


def stopped_fit(reason: str | None) -> str:
    return f"A fit ended early ({reason}), so the model may be weaker than it could be."
