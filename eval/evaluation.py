"""`evaluate`: one way of predicting, beside the baselines."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Unpack

import pandas as pd

from ..graph.estimate import Approval
from ..nodes.tasks.predictors import baseline_to_beat
from ..records import LogSource, Source
from ..records.export import write_csv
from ..records.moments import Moment
from ..utils.output import FilePath, check_outputs
from .config import (
    config_beside,
    config_of,
    prediction_outputs,
    provenance,
    split_options,
    write_config,
)
from .exchange import split_outputs, write_splits
from .experiment import EvaluationOptions, Experiment, design_and_settings, unused_option_notes
from .predictions import Predictions
from .runner import Runner
from .split import HISTORY_BINS, Split, SplitName
from .tables import evaluation_sheet
from .warnings import (
    below_baseline,
    counts,
    labels_of,
    missing_llm_notes,
    warnings_for,
    worse_than_baseline,
)

FORMAT, VERSION = "whykt-evaluation", 1


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The result of `evaluate`, with the keys of `whykt evaluate --json`: `result["auc"]`."""

    report: dict[str, Any]
    scored: Predictions

    def __getitem__(self, key: str) -> Any:
        return self.report[key]

    def __repr__(self) -> str:
        key, label = next(iter(self["metrics"].items()))
        return f"<Evaluation of {self['model']} on {self['answers']} answers: {label} {self[key]}>"

    def _repr_html_(self) -> str:
        return evaluation_sheet(self.report).html()

    def to_dict(self) -> dict[str, Any]:
        return self.report

    @property
    def predictions(self) -> pd.DataFrame:
        """A row for each scored answer: `student, exercise, correct`, then such as `p`."""
        return self.scored.frame()


def evaluate(
    log: LogSource,
    test: LogSource | None = None,
    *,
    exercises: Source | None = None,
    split: SplitName | None = None,
    cut: Moment | None = None,
    predictions: FilePath | None = None,
    export_splits: FilePath | None = None,
    force: bool = False,
    approve: Approval | None = None,
    origin: Mapping[str, Any] | None = None,
    ray: str | None = None,
    **options: Unpack[EvaluationOptions],
) -> Evaluation:
    """Score predictions of held-out students' answers, beside the task's baselines.

    Args:
        log: The students to learn from: files, a data set's name, a DataFrame or a `Log`.
        test: The students to predict. By default, folds of `log`.
        exercises: A table of exercises, as for `read_log`.
        split: `time` learns from the answers before a date, and predicts the students who start
            after it. By default, or with `students`, dates play no part.
        cut: That date. By default it is where a new class seems to start.
        predictions: A CSV file for each prediction. A config for `replay` goes beside it.
        export_splits: A folder for the folds and the targets.
        force: Allows replacing files that whykt did not write for the same purpose.
        approve: Is given an estimate of the LLM's cost before any call, and may raise to stop.
        origin: For that config, how to read the logs that were given as objects.
        ray: The address of a Ray cluster to spread the work over.
        options: The fields of `Design` and `Settings`.

    Example:
        >>> result = evaluate("demo", model="irt")
        >>> result["auc"] > result["baselines"]["majority"]["auc"]
        True
    """
    design, settings = design_and_settings(options)
    settings.check_llm()
    seed = settings.seed
    runner = Runner(Split.read(log, test, exercises, seed, split, cut))
    runner.check_selectors(settings.task_type, [settings.select])
    outputs = [*prediction_outputs(predictions), *split_outputs(export_splits)]
    check_outputs(*outputs, force=force, inputs=runner.split.paths)
    experiment = Experiment.of(design, settings, seed)
    experiments = [experiment, *experiment.baselines(seed)]
    if experiment.blends:
        experiments.append(experiment.without_llm(seed))
    result, *others = runner.run(experiments, approve, ray)
    produced_with = provenance(runner, experiments)
    if predictions:
        sources = {"log": log, "test": test, "exercises": exercises, **(origin or {})}
        write_csv(result.frame(), predictions)
        write_config(
            config_of(sources | split_options(split, cut) | dict(options), produced_with),
            config_beside(predictions),
        )
    if export_splits:
        write_splits(runner.split, design, result.targets, export_splits)
    report = _report(runner.describe(experiment), result, others, seed)
    notes = [*runner.split.notes(), *unused_option_notes([settings]), *report["notes"]]
    return Evaluation(report | {"notes": notes, "provenance": produced_with}, result)


def _report(
    described: dict[str, Any], result: Predictions, others: list[Predictions], seed: int
) -> dict[str, Any]:
    """`others` are the task's baselines and then, if an LLM is blended into it, the model alone."""
    task, score = result.task, result.score(seed)
    other_scores = [each.score(seed, result.done).to_dict() for each in others]
    baselines, alone = dict(zip(task.baselines, other_scores, strict=False)), {}
    if len(other_scores) > len(baselines):
        alone = {"model": other_scores[-1], "llm": result.llm_alone().score(seed).to_dict()}
    weak = below_baseline(
        task, described["model"], score.to_dict(), baselines.get(baseline_to_beat(task) or "")
    )
    notes = [*warnings_for(result, score), *missing_llm_notes([result])]
    if weak:
        notes.append(worse_than_baseline(task))
    return {
        "format": FORMAT,
        "version": VERSION,
        **{name: described[name] for name in ("task", "model", "protocol")},
        "settings": described,
        "metrics": labels_of(task),
        **score.to_dict(),
        **counts(result, score),
        "baselines": baselines,
        "below_baseline": weak,
        "alone": alone,
        "by_history": _by_history(result),
        "by_attempt": _by_attempt(result),
        "by_repeat": _by_repeat(result, described["repeats"]),
        "notes": notes,
    }


def _by_history(result: Predictions) -> list[dict[str, Any]]:
    """By how many earlier answers there were to use, or to choose the shots from."""
    seen, rows = result.targets.seen, []
    for least, end in pairwise(HISTORY_BINS):
        among = (seen >= least) & (seen < end) & result.done
        if among.any():
            span = {"from": int(seen[among].min()), "to": int(seen[among].max())}
            rows.append(span | result.metrics(among))
    return rows


def _by_repeat(result: Predictions, repeats: int) -> list[dict[str, Any]]:
    parts = ((result.targets.repeat == n) & result.done for n in range(repeats))
    return [result.metrics(among) for among in parts] if repeats > 1 else []


def _by_attempt(result: Predictions) -> dict[str, dict[str, Any]]:
    """First attempts at an exercise and later ones, if there are both."""
    again = result.targets.log.again[result.targets.row]
    parts = {"first": ~again & result.done, "later": again & result.done}
    both = all(among.any() for among in parts.values())
    return {name: result.metrics(among) for name, among in parts.items() if both}
