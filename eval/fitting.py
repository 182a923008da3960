"""`fit`: a model to keep, with the weight that an LLM has earned beside it."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .. import models
from ..graph.estimate import Approval
from ..graph.settings import fitted_model
from ..models import Predictor
from ..models.blend import set_llm_weight
from ..models.storage import MODEL_FILE
from ..records import InputError, LogSource, Source
from ..records.arrays import Mask
from ..records.output import check_outputs
from ..records.progress import progress
from .bench import Bench
from .cells import Cell, idle_notes
from .config import FilePath
from .design import configured
from .parts import model_name
from .predictions import Forecast
from .provenance import provenance
from .split import Split
from .statistics import renumbered, resamples
from .warnings import cautions, counts, labels_of, stopped_fit

BLEND_TARGETS = 1000


@dataclass(frozen=True, eq=False)
class Fit:
    model: Predictor[Any]
    report: dict[str, Any]  # what `whykt fit --json` prints


def fit(
    log: LogSource,
    out: FilePath | None = None,
    *,
    exercises: Source | None = None,
    force: bool = False,
    approve: Approval | None = None,
    **options: Any,
) -> Fit:
    """Fit a model on `log`, and save it to `out`. `options` are those of `evaluate`.

    With an `llm`, its weight is learnt on a sample of answers, each predicted by a model that
    never saw its student.
    """
    design, settings = configured({"max_targets": BLEND_TARGETS} | options)
    if settings.recipe != "grounded":
        raise InputError(f"The {settings.recipe} recipe uses no model, so there is nothing to fit.")
    task = settings.task_type
    if fitted_model(settings.model, task) is not None:
        name, known = model_name(settings.model), ", ".join(task.predictor_names())
        raise InputError(f"{name}: it is fitted already. Name a model to fit: {known}.")
    bench = Bench(Split.read(log, None, exercises, settings.seed))
    task.check_log(bench.split.train)
    check_outputs((out, MODEL_FILE), force=force, inputs=bench.split.paths)
    # The weight is learnt on the same students as the model, and on no others.
    cohort = bench.split.train.of_students(
        np.arange(len(bench.split.train.students))[: design.cohort]
    )
    bench = Bench(Split(cohort, cohort, settings.seed))
    cell = Cell.of(replace(design, cohort=None), settings, settings.seed)
    weighed, notes = _weigh(bench, cell, approve)
    model = task.predictor(str(settings.model))
    model.embedder = settings.embedder
    model.fit(cohort, settings.seed)
    model.meta["provenance"] = provenance(bench, [])
    if weighed:
        set_llm_weight(model, weighed["settings"]["llm"], weighed["weight"])
    if out:
        models.save(model, out, force=force)
    if model.stopped:
        notes = list(dict.fromkeys([*notes, stopped_fit(model.stopped)]))
    report = {
        "task": task.name,
        "model": model.name,
        "out": out and str(out),
        "students": len(cohort.students),
        "answers": len(cohort),
        "blend": weighed,
        "notes": [*idle_notes([settings]), *notes],
        "provenance": model.meta["provenance"],
    }
    return Fit(model, report)


def _weigh(
    bench: Bench, cell: Cell, approve: Approval | None
) -> tuple[dict[str, Any] | None, list[str]]:
    if not cell.asks_llm:
        bench.run([], approve)
        return None, []
    log, seed, task = bench.split.train, cell.settings.seed, cell.task
    if "predict" in task.replace:
        raise InputError(
            f"The {task.name} task replaces predict, the node that applies an LLM's weight. "
            "Leave out --llm."
        )
    if "predict" in task.after:  # the weight is applied before that node runs
        task = copy(task)
        task.after = {name: node for name, node in task.after.items() if name != "predict"}
        cell = Cell(cell.design, replace(cell.settings, task=task))
    if len(log.students) < FEWEST_STUDENTS:
        raise InputError(
            f"{log.source}: it takes {FEWEST_STUDENTS} students to learn an LLM's weight, not "
            f"{len(log.students)}. Leave out --llm."
        )
    asked, alone = bench.run([cell, cell.without_llm(cell.settings.model, seed)], approve)
    llm, score = asked.llm_alone(), asked.score(seed)
    weight = learn_weight(alone, llm, seed)
    scores = {"model": alone, "llm": llm, "blended": blended(alone, llm, weight)}
    weighed = {
        "weight": weight,
        **counts(asked, score),
        "scores": {name: each.metrics(asked.done) for name, each in scores.items()},
        "metrics": labels_of(cell.task),
        "settings": bench.describe(cell),
    }
    return weighed, cautions(asked, score)


FEWEST_STUDENTS = 5
_WEIGHTS = np.arange(101) / 100
_DOUBT = 0.05


def learn_weight(own: Forecast, llm: Forecast, seed: int = 0) -> float:
    """The weight that 95% of resamples of students call for at least, by the task's loss.

    The best weight on one sample would give noise some credit.
    """
    task, targets, usable = own.task, own.targets, _both(own, llm)
    student = renumbered(targets.student[usable])
    count = int(student.max(initial=-1)) + 1
    if count < FEWEST_STUDENTS:
        return 0.0
    mixes = (blended(own, llm, each).values[usable] for each in progress(_WEIGHTS, "Weighing"))
    marks = (task.marks(values, targets.log, targets.row[usable]) for values in mixes)
    losses = np.array([np.bincount(student, task.loss(each)) for each in marks])
    # Rounded, so that an LLM that merely agrees with the model ties, and gets nothing.
    best = [(losses @ drawn).round(6).argmin(axis=0) for drawn in resamples(count, seed)]
    return float(np.quantile(_WEIGHTS[np.concatenate(best)], _DOUBT, method="lower"))


def blended(own: Forecast, llm: Forecast, weight: float) -> Forecast:
    """Where the LLM failed, the model's prediction stands."""
    values, usable = own.values.copy(), _both(own, llm)
    values[usable] = own.task.blend_all(own.values[usable], llm.values[usable], weight)
    return replace(own, values=values)


def _both(own: Forecast, llm: Forecast) -> Mask:
    return llm.done & ~pd.isna(llm.values) & ~pd.isna(own.values)
