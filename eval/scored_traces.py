"""The traces behind scored predictions: one to replay, or those on which two rows disagree."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..graph.result import Trace
from ..graph.runs import load_run
from ..graph.state import plain
from ..nodes import Claim, Prediction
from ..nodes.tasks import Task
from ..nodes.wording import percent
from ..records import Answer, Exercise, WhyktError
from ..utils.arrays import Floats
from .experiment import Experiment
from .predictions import Predictions
from .rows import Row
from .runner import Runner

if TYPE_CHECKING:
    from ..graph import Tracer

_LISTED = 10  # disagreements


def scored_trace(tracer: "Tracer", row: Row, result: Predictions, index: int) -> Trace:
    """One target's run of the whole graph, with the prediction that the row scored."""
    [request] = result.targets.requests(np.array([index]))
    trace = tracer.varied(store=False).run(request)
    if not row.alone:
        return trace
    model = trace.prediction
    own = _llms_own(result.task, model.llm_value, trace.exercise, str(row.settings["llm"]))
    others = f"This row leaves out the {model.producer}, which says: {model.summary}"
    facts = [Claim("verdict", own.summary, producer=own.producer), Claim("others", others)]
    findings = [each for each in trace.claims if each.by_llm]
    return replace(trace, prediction=own, claims=facts + findings if own.value is not None else [])


def _llms_own(task: Task[Any], value: Any, target: Exercise, name: str) -> Prediction:
    own = task.prediction(value, target, name)
    return replace(own, llm_value=value, llm_probability=own.probability)


@dataclass(frozen=True)
class Side:
    """One row's prediction of a target. `trace` and the LLM's last `call` are plain data."""

    row: int
    scored: str
    trace: dict[str, Any] | None
    call: dict[str, Any] | None = None


@dataclass(frozen=True)
class Disagreement:
    student: str
    answer: Answer
    sides: list[Side]


def disagreements(runner: Runner, rows: list[Row], numbers: tuple[int, int]) -> list[Disagreement]:
    """The targets on which two rows differ most, one for each student. No LLM is called."""
    numbers = _of_one_run(rows, numbers[0]), _of_one_run(rows, numbers[1])
    one, other = (rows[number - 1].results[0] for number in numbers)
    gap = np.nan_to_num(np.abs(_measure(one) - _measure(other))) * one.shared_with(other)
    order = np.argsort(-gap, kind="stable")[: np.count_nonzero(gap > 1e-9)]
    first = np.sort(np.unique(one.targets.student[order], return_index=True)[1])
    chosen = one.targets.take(index := order[first[:_LISTED]])
    sides = [_sides(runner, rows[number - 1], number, index.tolist()) for number in numbers]
    students = chosen.log.students[chosen.student]
    return [
        Disagreement(student, answer, list(pair))
        for student, answer, *pair in zip(students, chosen.answers, *sides, strict=True)
    ]


def _of_one_run(rows: list[Row], number: int) -> int:
    """The row's number, or for a mean over seeds that of its first seed's row."""
    row = rows[number - 1]
    if row.kind != "mean":
        return number
    alike = (each.experiments == row.experiments[:1] and each.alone == row.alone for each in rows)
    return list(alike).index(True) + 1


def _measure(result: Predictions) -> Floats:
    return result.values if result.values.dtype != object else result.losses


def _sides(runner: Runner, row: Row, number: int, targets: list[int]) -> list[Side]:
    result, sides = row.results[0], []
    answers = result.targets.take(np.array(targets, int)).answers
    for index, answer in zip(targets, answers, strict=True):
        name = str(row.settings["llm"] if row.alone else row.settings["model"])
        scored = result.task.prediction(result.values[[index]].tolist()[0], answer.exercise, name)
        trace = call = None
        if result.runs is not None and result.runs[index]:
            trace, call = _stored(result.runs[index], scored if row.alone else None)
        elif row.experiments and not row.experiments[0].settings.has_llm:
            tracer = runner.tracer(
                _with_plain_selector(row), int(result.targets.repeat[index]), True
            )
            trace = scored_trace(tracer, row, result, index).to_dict()
        said = scored.summary if scored.probability is None else percent(scored.probability)
        sides.append(Side(number, said, trace, call))
    return sides


def _with_plain_selector(row: Row) -> Experiment:
    """Where the shots are only for show, they are picked without an embedder."""
    experiment = row.experiments[0]
    if experiment.settings.shots is not None or experiment.runs_graph:
        return experiment
    return replace(experiment, settings=replace(experiment.settings, select="similar"))


def _stored(run: str, prediction: Prediction | None) -> tuple[Any, Any]:
    """A stored run's result, with any other `prediction` in place of its own, and its last call."""
    with suppress(WhyktError):  # it may have been erased
        found = load_run(run)
        calls = [call for step in found["steps"] for call in step["calls"]]
        own = {"prediction": plain(prediction)} if prediction else {}
        return found["result"] | own, calls[-1] if calls else None
    return None, None
