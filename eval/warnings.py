"""What every result says beside its scores: the counts, and warnings for the reader."""

from collections.abc import Iterable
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
    task: Task[Any], model: str, own: dict[str, Any], baseline: dict[str, Any] | None
) -> bool:
    """Whether `own` scores are worse on the first metric. A baseline itself is never flagged."""
    key, metric = next(iter(task.metrics.items()))
    if model in task.baselines or baseline is None or None in (own[key], baseline[key]):
        return False
    return own[key] > baseline[key] if metric.lower_is_better else own[key] < baseline[key]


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
    notes = list(result.task.notes())
    if result.stopped:
        notes.append(
            f"Partial: {result.stopped} Only what is done is scored. Run it again to go on from "
            "the cached replies."
        )
    if result.fit_stopped:
        notes.append(stopped_fit(result.fit_stopped))
    if result.failed > result.after_failed_call:
        notes.append(failure_rule(result.task))
    if result.after_failed_call:
        notes.append(
            f"{result.after_failed_call:,} predictions count as failed because an earlier call "
            "failed. They are scored as the LLM gave them."
        )
    if not score.answers:
        return notes
    if not score.rarest:
        notes.append("Every target has the same outcome, so AUC is undefined.")
    if np.isnan([*score.values.values()]).all():
        notes.append(
            "No answer was scored on any metric. Check that the log has what the task scores."
        )
    if score.too_small:
        notes.append(TOO_SMALL)
    return notes


def missing_llm_notes(results: Iterable[Predictions]) -> list[str]:
    """For the experiments that the user asked for. A baseline is meant to have no LLM."""
    if any(each.lacked_llm for each in results):
        return ["A node of the graph asks an LLM, so without --llm it changed nothing."]
    return []


def stopped_fit(reason: str | None) -> str:
    return f"A fit ended early ({reason}), so the model may be weaker than it could be."
