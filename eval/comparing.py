"""`compare`: a grid of ways to predict, on the same targets."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from ..graph.estimate import Approval
from ..nodes.tasks import DEFAULT_TASK, RightOrWrong, load_task
from ..records import InputError, LogSource, Source
from ..records.errors import unknown
from ..records.export import write_csv
from ..records.output import check_outputs
from .comparison import Comparison, folder_outputs
from .config import FilePath, config_beside, config_of, prediction_outputs, write_config
from .contrasts import contrasted, same_shots
from .exchange import read_predictions, split_outputs, write_splits
from .grid import distinct, levels
from .paper import exhibits_of
from .plan import Plan
from .provenance import provenance
from .rows import Row
from .warnings import cautions


def compare(
    log: LogSource,
    test: LogSource | None = None,
    *,
    exercises: Source | None = None,
    external: Mapping[str, Source] | Sequence[FilePath] = (),
    against: int = 1,
    metric: str | None = None,
    paper: bool = False,
    out: FilePath | None = None,
    predictions: FilePath | None = None,
    export_splits: FilePath | None = None,
    force: bool = False,
    approve: Approval | None = None,
    origin: Mapping[str, Any] | None = None,
    ray: str | None = None,
    **options: Any,
) -> Comparison:
    """`options` are those of `evaluate`, and a list in any of them is an axis of the grid.

    Rows are tested against row number `against`, on `metric` (the task's first).
    `external` is other tools' predictions, and `paper` runs the paper's experiments. `out` is a
    folder for tables, plots, predictions and a config file. The rest are as in `evaluate`.
    """
    task = load_task(levels("task", options.get("task", DEFAULT_TASK))[0])
    if (metric := metric or next(iter(task.metrics))) not in task.metrics:
        raise unknown("metric", metric, task.metrics)
    if (paper or external) and not isinstance(task, RightOrWrong):
        raise InputError(f"--paper and --external score right or wrong, not the {task} task.")
    others = external if isinstance(external, Mapping) else {str(p): p for p in external}
    plan = Plan.of((log, test, exercises), options, paper, list(others))
    bench, rows = plan.bench, plan.rows
    _check_rows(rows, against, bool(others), exporting=export_splits is not None)
    for row in (row for row in rows if row.kind == "external"):
        source = others[row.settings["model"]]
        row.forecasts.append(read_predictions(source, bench.targets(row.design)))
    outputs = [*prediction_outputs(predictions), *split_outputs(export_splits)]
    outputs += folder_outputs(out, list(plan.exhibits))
    files = [each for each in others.values() if isinstance(each, str | os.PathLike)]
    check_outputs(*outputs, force=force, inputs=[*bench.split.paths, *files])

    cells = distinct(cell for row in rows for cell in row.cells)
    forecasts = bench.run(cells, approve, ray)
    for row in rows:
        row.fill(cells, forecasts)
    table = contrasted(rows, against, metric)
    origins = provenance(bench, cells)
    for entry, twin in zip(table, same_shots(rows, cells, forecasts), strict=True):
        entry |= {"same_shots_as": twin, "provenance": origins}
    sources = {"log": log, "test": test, "exercises": exercises, **(origin or {})}
    asked = {
        "external": list(others.values()),
        "against": against,
        "metric": metric,
        "paper": paper,
    }
    comparison = Comparison(
        table,
        [*bench.split.notes(), *plan.notes, *_cautions(rows)],
        config_of(sources | asked | options, origins),
        exhibits_of(plan.exhibits, rows),
        {n: row.forecasts[0] for n, row in enumerate(rows, 1) if row.kind != "mean"},
    )
    if predictions:
        write_csv(comparison.predictions(), predictions)
        write_config(comparison.config, config_beside(predictions))
    if export_splits:
        write_splits(bench.split, rows[0].design, bench.targets(rows[0].design), export_splits)
    if out:
        comparison.save(out, force=force)
    return comparison


def _check_rows(rows: list[Row], against: int, external: bool, exporting: bool) -> None:
    if against not in range(1, len(rows) + 1):
        raise InputError(f"--against takes a row's number, from 1 to {len(rows)}; not {against}.")
    if (external or exporting) and len({row.design.sampling for row in rows}) > 1:
        raise InputError("--external and --export-splits need one protocol and one sample.")
    if exporting and len({row.design for row in rows if row.kind != "external"}) > 1:
        raise InputError("--export-splits needs one cohort and one number of folds.")


def _cautions(rows: list[Row]) -> list[str]:
    notes = (note for row in rows for each in row.forecasts for note in cautions(each, row.score))
    return list(dict.fromkeys(notes))
