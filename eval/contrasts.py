"""Each row of a comparison against its reference row, as plain values."""

from typing import Any

import numpy as np

from .cells import Cell
from .predictions import Forecast
from .rows import Row
from .statistics import ALPHA, Difference, difference, holm
from .warnings import below_baseline, counts, labels_of


def contrasted(rows: list[Row], against: int, metric: str) -> list[dict[str, Any]]:
    """`against` is a row's number. Rows on other targets than its take the first of their own."""
    references = {row.design.sampling: row for row in [*reversed(rows), rows[against - 1]]}
    pairs = [(row, references[row.design.sampling]) for row in rows]
    found = [None if row is other else _paired(row, other, metric) for row, other in pairs]
    # Rows that predict alike are one hypothesis, and don't raise the bar for the others.
    tested = {each.interval: each.p for each in found if each and each.p is not None}
    adjusted = dict(zip(tested, holm(np.array([*tested.values()])).tolist(), strict=True))
    return [
        {
            "row": n + 1,
            "kind": row.kind,
            **row.settings,
            **row.score.to_dict(),
            **counts(row.total, row.score),
            "failed": sum(each.failed for each in row.forecasts),
            "below_baseline": _below_baseline(row, rows),
            "seconds": round(row.total.seconds, 2),
            "against": rows.index(reference) + 1,
            "metric": metric,
            "lower_is_better": row.task.metrics[metric].lower_is_better,
            "metrics": labels_of(row.task),
            **_verdict(found[n], adjusted),
        }
        for n, (row, reference) in enumerate(pairs)
    ]


def _below_baseline(row: Row, rows: list[Row]) -> bool:
    bars = (r for r in rows if r.settings["model"] == row.task.bar and r.design == row.design)
    bar = next(bars, None)
    own, its = row.score.to_dict(), bar and bar.score_on(row.done).to_dict()
    return below_baseline(row.task, row.settings["model"], own, its)


def _paired(row: Row, reference: Row, metric: str) -> Difference | None:
    both = row.done & reference.done
    return difference(row.score_on(both), reference.score_on(both), metric)


def _verdict(found: Difference | None, corrected: dict[Any, float]) -> dict[str, Any]:
    adjusted = corrected[found.interval] if found and found.p is not None else None
    return {
        "difference": found and found.value,
        "difference_interval": found and found.interval and list(found.interval),
        "p": found and found.p,
        "p_holm": adjusted,
        "significant": None if adjusted is None else adjusted < ALPHA,
    }


def same_shots(rows: list[Row], cells: list[Cell], forecasts: list[Forecast]) -> list[int | None]:
    """For each row, the first whose other selector or number of shots picked the same answers."""
    first: dict[object, tuple[int, object]] = {}
    found: list[int | None] = []
    for number, row in enumerate(rows, 1):
        picked = None
        if len(row.cells) == 1 and row.settings["shots"] is not None:
            alike = (
                each for each in [*row.cells, *row.cells[0].baselines(row.seed)] if each in cells
            )
            picked = next(
                filter(None, (forecasts[cells.index(each)].shots for each in alike)), None
            )
        how = (row.settings["select"], row.settings["shots"])
        earliest, its_how = first.setdefault((row.design, picked), (number, how))
        found.append(earliest if picked and how != its_how else None)
    return found
