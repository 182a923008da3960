"""`evaluate`: one way of predicting, beside the baselines."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import pandas as pd

from ..graph.estimate import Approval
from ..records import LogSource, Source
from ..records.export import write_csv
from ..records.output import check_outputs
from .bench import Bench
from .cells import Cell, check_recipes, idle_notes
from .config import FilePath, config_beside, config_of, prediction_outputs, write_config
from .design import configured
from .exchange import split_outputs, write_splits
from .predictions import Forecast
from .provenance import provenance
from .split import Split
from .warnings import below_baseline, cautions, counts, labels_of, worse_than_baseline

FORMAT, VERSION = "whykt-evaluation", 1
_HISTORIES = (0, 1, 5, 10, 20, 50, 100, 200, 2**31 - 1)  # edges of the breakdown


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Reads like what `whykt evaluate --json` prints: `result["auc"]`."""

    report: dict[str, Any]
    forecast: Forecast

    def __getitem__(self, key: str) -> Any:
        return self.report[key]

    def __repr__(self) -> str:
        key, label = next(iter(self["metrics"].items()))
        return f"<Evaluation of {self['model']} on {self['answers']} answers: {label} {self[key]}>"

    def to_dict(self) -> dict[str, Any]:
        return self.report

    @property
    def predictions(self) -> pd.DataFrame:
        """A row for each scored answer: `student, exercise, correct`, then such as `p`."""
        return self.forecast.frame()


def evaluate(
    log: LogSource,
    test: LogSource | None = None,
    *,
    exercises: Source | None = None,
    predictions: FilePath | None = None,
    export_splits: FilePath | None = None,
    force: bool = False,
    approve: Approval | None = None,
    origin: Mapping[str, Any] | None = None,
    ray: str | None = None,
    **options: Any,
) -> Evaluation:
    """Score a model on `test`, or else on folds of `log`.

    `options` are the fields of `Design` and `Settings`. `predictions` is a CSV file to write,
    with a config for `replay`, in which `origin` says how to read logs given as objects.
    `export_splits` is a folder to export the folds and targets to, and `ray` a cluster's address.
    """
    design, settings = configured(options)
    check_recipes([settings])
    bench, seed = Bench(Split.read(log, test, exercises, settings.seed)), settings.seed
    bench.parts.check_selectors(settings.task_type, [settings.select])
    outputs = [*prediction_outputs(predictions), *split_outputs(export_splits)]
    check_outputs(*outputs, force=force, inputs=bench.split.paths)
    cell = Cell.of(design, settings, seed)
    cells = [cell, *cell.baselines(seed)]
    if cell.blends:
        cells.append(cell.without_llm(settings.model, seed))
    forecast, *others = bench.run(cells, approve, ray)
    origins = provenance(bench, cells)
    if predictions:
        sources = {"log": log, "test": test, "exercises": exercises, **(origin or {})}
        write_csv(forecast.frame(), predictions)
        write_config(config_of(sources | options, origins), config_beside(predictions))
    if export_splits:
        write_splits(bench.split, design, forecast.targets, export_splits)
    report = _report(bench.describe(cell), forecast, others, seed)
    notes = [*bench.split.notes(), *idle_notes([settings]), *report["notes"]]
    return Evaluation(report | {"notes": notes, "provenance": origins}, forecast)


def _report(
    described: dict[str, Any], forecast: Forecast, others: list[Forecast], seed: int
) -> dict[str, Any]:
    """`others` are the task's baselines and then, if an LLM is blended into it, the model alone."""
    task, score = forecast.task, forecast.score(seed)
    beside = [each.score(seed, forecast.done).to_dict() for each in others]
    baselines, alone = dict(zip(task.baselines, beside, strict=False)), {}
    if len(beside) > len(baselines):
        alone = {"model": beside[-1], "llm": forecast.llm_alone().score(seed).to_dict()}
    weak = below_baseline(task, described["model"], score.to_dict(), baselines.get(task.bar or ""))
    return {
        "format": FORMAT,
        "version": VERSION,
        **{name: described[name] for name in ("task", "model", "protocol")},
        "settings": described,
        "metrics": labels_of(task),
        **score.to_dict(),
        **counts(forecast, score),
        "baselines": baselines,
        "below_baseline": weak,
        "alone": alone,
        "by_history": _by_history(forecast),
        "by_attempt": _by_attempt(forecast),
        "by_repeat": _by_repeat(forecast, described["repeats"]),
        "notes": cautions(forecast, score) + [worse_than_baseline(task)] * weak,
    }


def _by_history(forecast: Forecast) -> list[dict[str, Any]]:
    """By how many earlier answers there were to use, or to choose the shots from."""
    seen, rows = forecast.targets.seen, []
    for least, end in pairwise(_HISTORIES):
        among = (seen >= least) & (seen < end) & forecast.done
        if among.any():
            span = {"from": int(seen[among].min()), "to": int(seen[among].max())}
            rows.append(span | forecast.metrics(among))
    return rows


def _by_repeat(forecast: Forecast, repeats: int) -> list[dict[str, Any]]:
    parts = ((forecast.targets.repeat == n) & forecast.done for n in range(repeats))
    return [forecast.metrics(among) for among in parts] if repeats > 1 else []


def _by_attempt(forecast: Forecast) -> dict[str, dict[str, Any]]:
    """First attempts at an exercise and later ones, if there are both."""
    again = forecast.targets.log.again[forecast.targets.row]
    parts = {"first": ~again & forecast.done, "later": again & forecast.done}
    both = all(among.any() for among in parts.values())
    return {name: forecast.metrics(among) for name, among in parts.items() if both}
