"""`fit`: a model to keep, with the weight that an LLM has earned beside it."""

from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from .. import models
from ..graph.estimate import Approval
from ..models import Predictor
from ..models.blend import set_llm_weight
from ..models.storage import MODEL_FILE
from ..nodes.tasks.predictors import fitted_model, model_name, new_predictor, predictor_names
from ..records import InputError, LogSource, Source
from ..utils.output import FilePath, check_outputs
from ..utils.progress import progress
from .config import provenance
from .experiment import EvaluationOptions, Experiment, design_and_settings, unused_option_notes
from .predictions import Predictions
from .runner import Runner
from .split import Split
from .statistics import renumbered, resamples
from .warnings import counts, labels_of, stopped_fit, warnings_for

BLEND_TARGETS = 1000
FEWEST_STUDENTS = 5
_WEIGHTS = np.arange(101) / 100
_QUANTILE = 0.05


@dataclass(frozen=True, eq=False)
class Fit:
    """The result of `fit`."""

    model: Predictor[Any]
    report: dict[str, Any]  # what `whykt fit --json` prints


def fit(
    log: LogSource,
    out: FilePath | None = None,
    *,
    exercises: Source | None = None,
    force: bool = False,
    approve: Approval | None = None,
    **options: Unpack[EvaluationOptions],
) -> Fit:
    """Fit a model, to pass as `model=` later.

    With an `llm`, its weight in a blend is learnt too, on a sample of answers that are each
    predicted by a model that never saw their student.

    Args:
        log: The students to learn from.
        out: The model file to write.
        exercises: As for `evaluate`, and so are `force`, `approve` and `options`.

    Example:
        >>> fit("demo", model="irt").report["students"]
        30
    """
    design, settings = design_and_settings({"max_targets": BLEND_TARGETS, **options})
    if not settings.uses_model:
        raise InputError(f"The {settings.recipe} recipe uses no model, so there is nothing to fit.")
    task = settings.task_type
    if fitted_model(settings.model, task) is not None:
        name, known = model_name(settings.model), ", ".join(predictor_names(task))
        raise InputError(f"{name}: it is fitted already. Name a model to fit: {known}.")
    runner = Runner(Split.read(log, None, exercises, settings.seed))
    task.check_log(runner.split.train)
    check_outputs((out, MODEL_FILE), force=force, inputs=runner.split.paths)
    # The weight is learnt on the same students as the model, and on no others.
    cohort = runner.split.train.of_students(
        np.arange(len(runner.split.train.students))[: design.cohort]
    )
    runner = Runner(Split(cohort, cohort, settings.seed))
    experiment = Experiment.of(replace(design, cohort=None), settings, settings.seed)
    blend_report, notes = _learn_blend(runner, experiment, approve)
    model = new_predictor(task, str(settings.model))
    model.embedder = settings.embedder
    model.fit(cohort, settings.seed)
    model.meta["provenance"] = provenance(runner, [])
    if blend_report:
        set_llm_weight(model, blend_report["settings"]["llm"], blend_report["weight"])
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
        "blend": blend_report,
        "notes": [*unused_option_notes([settings]), *notes],
        "provenance": model.meta["provenance"],
    }
    return Fit(model, report)


def _learn_blend(
    runner: Runner, experiment: Experiment, approve: Approval | None
) -> tuple[dict[str, Any] | None, list[str]]:
    """The LLM's weight with the scores behind it, and warnings. With no LLM there is neither."""
    if not experiment.settings.has_llm:
        runner.run([], approve)  # so that a dry run stops here
        return None, []
    log, seed = runner.split.train, experiment.settings.seed
    graph = runner.tracer(experiment).builder
    if "predict" in graph.own_nodes:
        raise InputError(
            "This task or graph replaces predict, the node that applies an LLM's weight. "
            "Leave out --llm."
        )
    if len(log.students) < FEWEST_STUDENTS:
        raise InputError(
            f"{log.source}: it takes {FEWEST_STUDENTS} students to learn an LLM's weight, not "
            f"{len(log.students)}. Leave out --llm."
        )
    # The weight is applied in predict, so the model's part is taken before any later node.
    up_to_predict = graph.up_to("predict") if graph.own_nodes else None
    model_alone = experiment.without_llm(seed, graph=up_to_predict)
    with_llm, alone = runner.run([experiment, model_alone], approve)
    llm, score = with_llm.llm_alone(), with_llm.score(seed)
    weight = learn_weight(alone, llm, seed)
    scores = {"model": alone, "llm": llm, "blended": alone.blended_with(llm, weight)}
    blend_report = {
        "weight": weight,
        **counts(with_llm, score),
        "scores": {name: each.metrics(with_llm.done) for name, each in scores.items()},
        "metrics": labels_of(experiment.task),
        "settings": runner.describe(experiment),
    }
    return blend_report, warnings_for(with_llm, score)


def learn_weight(own: Predictions, llm: Predictions, seed: int = 0) -> float:
    """The LLM's weight in a blend: the 5th percentile of the best weight over bootstrap resamples.

    The best weight is the one with the least loss. On a single sample it would be fitted to noise.
    """
    usable = own.shared_with(llm)
    student = renumbered(own.targets.student[usable])
    count = int(student.max(initial=-1)) + 1
    if count < FEWEST_STUDENTS:
        return 0.0
    mixes = (own.blended_with(llm, weight) for weight in progress(_WEIGHTS, "Weighing"))
    losses = np.array([np.bincount(student, each.losses[usable]) for each in mixes])
    # Rounded, so that an LLM that merely agrees with the model ties, and gets nothing.
    best = [(losses @ drawn).round(6).argmin(axis=0) for drawn in resamples(count, seed)]
    return float(np.quantile(_WEIGHTS[np.concatenate(best)], _QUANTILE, method="lower"))
