"""`compare`: a grid of ways to predict, on the same targets."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Unpack, get_args

import pandas as pd

from ..graph.estimate import Approval
from ..nodes.tasks import DEFAULT_TASK, RightOrWrong, load_task
from ..records import InputError, LogSource, Source
from ..records.export import write_csv
from ..records.moments import Moment
from ..utils.errors import unknown
from ..utils.output import FilePath, check_outputs
from .breakdown import Grouping, breakdown
from .comparison import Comparison, folder_outputs
from .config import (
    config_beside,
    config_of,
    prediction_outputs,
    provenance,
    split_options,
    write_config,
)
from .exchange import read_predictions, split_outputs, write_splits
from .experiment import ComparisonOptions, Experiment, distinct, grid, levels
from .paper import paper_exhibits, paper_grids
from .rows import Row, planned_rows, runner_up, same_shots, scored_rows
from .runner import Runner
from .scored_traces import disagreements
from .split import Split, SplitName
from .warnings import missing_llm_notes, warnings_for


def compare(
    log: LogSource,
    test: LogSource | None = None,
    *,
    exercises: Source | None = None,
    split: SplitName | None = None,
    cut: Moment | None = None,
    external: Mapping[str, Source] | Sequence[FilePath] = (),
    against: int | None = None,
    by: Grouping | Sequence[Grouping] = (),
    metric: str | None = None,
    paper: bool = False,
    out: FilePath | None = None,
    predictions: FilePath | None = None,
    export_splits: FilePath | None = None,
    force: bool = False,
    approve: Approval | None = None,
    origin: Mapping[str, Any] | None = None,
    ray: str | None = None,
    **options: Unpack[ComparisonOptions],
) -> Comparison:
    """Score a grid of settings on the same targets, and say which is best.

    Args:
        log: As for `evaluate`, and so are `test`, `exercises`, `split`, `cut`, `predictions`,
            `export_splits`, `force`, `approve`, `origin` and `ray`.
        external: Other tools' predictions, to score on the same targets.
        against: Every row is tested against the best, and against the row with this number. By
            default that is row 1, and the printed table leaves it out.
        by: Break down the best row's lead, or each difference from `against`, by `exercise`,
            `concept`, `student`, `history` or `attempt`.
        metric: What they are tested on; by default the task's first metric.
        paper: Run the paper's Tables 1 and 2 and Figures 4 and 7.
        out: A folder for the page, tables, plots, predictions and config.
        options: Those of `evaluate`. A list in any of them is an axis of the grid.

    Example:
        >>> table = compare("demo", model="irt", select=["first", "recent"], shots=4).frame()
        >>> table["select"][:2].tolist()
        ['first', 'recent']
    """
    others = external if isinstance(external, Mapping) else {str(p): p for p in external}
    runner, rows, notes, exhibits = prepare_comparison(
        (log, test, exercises), split_options(split, cut) | dict(options), paper, list(others)
    )
    task = rows[0].experiments[0].task
    if (metric := metric or next(iter(task.metrics))) not in task.metrics:
        raise unknown("metric", metric, task.metrics)
    groupings: list[Any] = list(dict.fromkeys([by] if isinstance(by, str) else by))
    for name in set(groupings).difference(get_args(Grouping)):
        raise unknown("breakdown", name, get_args(Grouping))
    reference = 1 if against is None else against
    _check_rows(rows, reference, bool(others), exporting=export_splits is not None)
    for row in (row for row in rows if row.kind == "external"):
        source = others[row.settings["model"]]
        row.results.append(read_predictions(source, runner.targets(row.design)))
    outputs = [*prediction_outputs(predictions), *split_outputs(export_splits)]
    outputs += folder_outputs(out, list(exhibits), groupings)
    files = [each for each in others.values() if isinstance(each, str | os.PathLike)]
    check_outputs(*outputs, force=force, inputs=[*runner.split.paths, *files])

    experiments = distinct(experiment for row in rows for experiment in row.experiments)
    results = runner.run(experiments, approve, ray)
    for row in rows:
        row.fill(experiments, results)
    table = scored_rows(rows, reference, metric)
    produced_with = provenance(runner, experiments)
    for entry, same_as in zip(table, same_shots(rows), strict=True):
        entry |= {"same_shots_as": same_as, "provenance": produced_with}
    sources = {"log": log, "test": test, "exercises": exercises, **(origin or {})}
    asked = {
        "external": list(others.values()),
        "against": against,
        "by": groupings,
        "metric": metric,
        "paper": paper,
        **split_options(split, cut),
    }
    pairs = _pairs(table, against)
    comparison = Comparison(
        table,
        [*runner.split.notes(), *notes, *_warnings(rows)],
        config_of(sources | asked | dict(options), produced_with),
        paper_exhibits(exhibits, rows),
        {n: row.results[0] for n, row in enumerate(rows, 1) if row.kind != "mean"},
        {
            name: pd.concat(
                [breakdown(rows, *each, metric, name) for each in pairs], ignore_index=True
            )
            for name in groupings
            if pairs
        },
        partial(disagreements, runner, rows, pairs[0]) if pairs else list,
    )
    if predictions:
        write_csv(comparison.predictions(), predictions)
        write_config(comparison.config, config_beside(predictions))
    if export_splits:
        write_splits(runner.split, rows[0].design, runner.targets(rows[0].design), export_splits)
    if out:
        comparison.save(out, force=force)
    return comparison


def prepare_comparison(
    sources: tuple[LogSource, LogSource | None, Source | None],
    options: Mapping[str, Any],
    paper: bool,
    external: list[str],
) -> tuple[Runner, list[Row], list[str], dict[str, list[Experiment]]]:
    """A comparison before it runs: its runner, rows and notes, and the paper's exhibits if asked.

    `sources` are the log, the test log and the exercises. A replay finds its row the same way.
    """
    options = dict(options)
    by_time = options.pop("split", None), options.pop("cut", None)
    if paper or external:
        task = load_task(levels("task", options.get("task") or DEFAULT_TASK)[0])
        if not isinstance(task, RightOrWrong):
            raise InputError(f"--paper and --external score right or wrong, not the {task} task.")
    experiments, notes = ([], []) if paper else grid(options)  # fails before anything is read
    runner = Runner(Split.read(*sources, levels("seed", options.get("seed", 0))[0], *by_time))
    exhibits = paper_grids(dict(options), runner.split.test.bank) if paper else {}
    experiments = experiments or distinct(each for some in exhibits.values() for each in some)
    runner.check_selectors(experiments[0].task, levels("select", options.get("select")))
    return runner, planned_rows(runner, experiments, external), notes, exhibits


def _pairs(table: list[dict[str, Any]], against: int | None) -> list[tuple[int, int]]:
    """The rows to look into: the best and the next, or each that competes beside `against`."""
    reference = against or table[0]["best"]
    best = table[reference - 1]["best"]
    first = best if best != reference else runner_up(table, best)
    rest = (row["row"] for row in table if against and row["competes"] and row["best"] == best)
    numbers = [first, *rest]
    usable = (n for n in dict.fromkeys(numbers) if n and n != reference and table[n - 1]["answers"])
    pairs = [(n, reference) if against else (reference, n) for n in usable]
    return pairs if table[reference - 1]["answers"] else []


def _check_rows(rows: list[Row], against: int, external: bool, exporting: bool) -> None:
    if against not in range(1, len(rows) + 1):
        raise InputError(f"--against takes a row's number, from 1 to {len(rows)}; not {against}.")
    if (external or exporting) and len({row.design.sampling for row in rows}) > 1:
        raise InputError("--external and --export-splits need one protocol and one sample.")
    if exporting and len({row.design for row in rows if row.kind != "external"}) > 1:
        raise InputError("--export-splits needs one cohort and one number of folds.")


def _warnings(rows: list[Row]) -> list[str]:
    notes = (note for row in rows for each in row.results for note in warnings_for(each, row.score))
    asked_for = (each for row in rows if row.kind == "cell" for each in row.results)
    return [*dict.fromkeys(notes), *missing_llm_notes(asked_for)]
