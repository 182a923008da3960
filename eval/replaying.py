"""`replay`: the whole trace of a prediction that `evaluate` or `compare` scored."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..nodes.types import outcome
from ..records import InputError
from ..records.errors import unknown, whole_number
from ..records.read import read_table
from ..records.readers.cells import number
from ..records.spelling import spell, tidy
from .bench import Bench
from .cells import Cell
from .config import CONFIG, PREDICTIONS, FilePath, arguments_of, config_beside, read_config
from .grid import levels
from .plan import Plan
from .predictions import Forecast
from .provenance import provenance
from .rows import Row
from .split import Targets

if TYPE_CHECKING:
    from ..graph import Trace

_ROUNDING = 1e-5  # sums in single precision depend on their batch


def replay(
    predictions: FilePath,
    *,
    row: int = 1,
    student: str | int | None = None,
    exercise: str | int | None = None,
    rank: int = 1,
    **given: Any,
) -> "Trace":
    """Trace the `rank`th worst prediction of a comparison's `row`, with the model that made it.

    `predictions` is the file that was written, or the folder of `compare`. `student` and
    `exercise` narrow the choice. `given` is what no file could hold, such as `log=frame`.
    """
    path, source = _files(Path(predictions))
    config = read_config(source)
    sources, options = arguments_of(config, given, source)
    paper, external = options.pop("paper", False), options.pop("external", ())
    plan = Plan.of(sources, options, paper, list(map(str, external)))
    chosen, bench = _row(plan.rows, row, path), plan.bench
    _check_unchanged(config, provenance(bench, chosen.cells), source)

    [cell] = chosen.cells
    bench.narrow(cell.design, _matching(bench.targets(cell.design), student, exercise, path))
    forecast = _again(bench, cell, path)
    forecast = forecast.llm_alone() if chosen.alone else forecast
    index = _ranked(forecast, whole_number("rank", rank, least=1), path)
    _check_listed(forecast, index, row, path)
    note = _note(forecast, index, rank)
    return bench.asker.trace(_shown(cell, options), forecast.targets, index, note)


def _files(path: Path) -> tuple[Path, Path]:
    """The predictions, and their config."""
    if path.is_dir():
        return path / PREDICTIONS, path / CONFIG
    if path.is_file() and (config := config_beside(path)).exists():
        return path, config
    if path.name == PREDICTIONS and path.with_name(CONFIG).exists():
        return _files(path.parent)
    raise InputError(
        f"{path}: give a folder from `whykt compare --out`, or a file from --predictions that "
        "still has its .config.json beside it."
    )


def _row(rows: list[Row], number: int, path: Path) -> Row:
    if number not in range(1, len(rows) + 1):
        raise InputError(f"{path}: --row takes a number from 1 to {len(rows)}; not {number}.")
    if len((row := rows[number - 1]).cells) != 1:
        what = "another tool's predictions" if row.kind == "external" else "a mean of other rows"
        raise InputError(f"{path}: row {number} is {what}, so it has no trace.")
    return row


def _check_unchanged(config: dict[str, Any], now: dict[str, Any], path: Path) -> None:
    then = config.get("provenance", {})
    models = now["model_hash"].values()
    if then.get("input_hash") != now["input_hash"]:
        raise InputError(f"{path}: the records have changed since they were scored. Score again.")
    if not {*models} <= {*then.get("model_hash", {}).values()}:
        raise InputError(f"{path}: the model file has changed since it was scored. Score again.")


def _matching(targets: Targets, student: object, exercise: object, path: Path) -> np.ndarray:
    frame = targets.frame()
    for name, wanted in {"student": student, "exercise": exercise}.items():
        if wanted is not None:
            known, frame = frame[name].unique(), frame[frame[name] == str(wanted)]
            if frame.empty:
                raise unknown(f"scored {name}", str(wanted), known, str(path))
    return frame.index.to_numpy()


def _again(bench: Bench, cell: Cell, path: Path) -> Forecast:
    """The cell's predictions once more. An LLM's come from the cache, at no cost."""
    if cell.asks_llm:
        calls = replace(cell.settings.llm_options, max_calls=0)
        cell = Cell(cell.design, replace(cell.settings, llm_options=calls, store=False))
    [forecast] = bench.run([cell])
    if not forecast.done.any():
        raise InputError(
            f"{path}: the LLM's replies are not in the cache. The `run` column has each "
            "prediction's stored run, for `whykt inspect`."
        )
    return forecast


def _ranked(forecast: Forecast, rank: int, path: Path) -> int:
    done = np.flatnonzero(forecast.done)
    if rank > len(done):
        raise InputError(f"{path}: {len(done):,} predictions match, so none has rank {rank}.")
    return int(done[np.argsort(-forecast.losses[done], kind="stable")[rank - 1]])


def _check_listed(forecast: Forecast, index: int, row: int, path: Path) -> None:
    """The file must hold this very prediction. An edited task or a newer whykt may not give it."""
    only = np.arange(len(forecast.done)) == index
    ours = replace(forecast, done=only, llm_values=None, runs=None).frame().assign(row=row)
    columns = {column.header: column for column in read_table(path).columns}
    same = np.ones(len(next(iter(columns.values())).table), bool)
    for name, value in ours.iloc[0].items():
        if (column := columns.get(str(name))) is None or pd.isna(value) is True:
            continue
        if isinstance(value, float | np.floating):
            same &= np.isclose(column.map(number, float), value, rtol=0, atol=_ROUNDING)
        else:
            same &= column.where(tidy(spell(value)).__eq__)
    if not same.any():
        raise InputError(
            f"{path}: it doesn't hold the prediction that these settings now give. The file, a "
            "task or whykt has changed since. Score again."
        )


def _note(forecast: Forecast, index: int, rank: int) -> str:
    targets = forecast.targets
    return (
        f"This is the scored prediction of answer #{targets.number[index]}, which was "
        f"{outcome(bool(targets.correct[index]))}. From the worst, it ranks {rank:,} of "
        f"{int(forecast.done.sum()):,}."
    )


def _shown(cell: Cell, options: dict[str, Any]) -> Cell:
    """A cell drops what can't change its predictions, but the selector picks the shots shown."""
    select = cell.settings.select or levels("select", options.get("select"))[0]
    return Cell(
        cell.design, replace(cell.settings, select=select, store=options.get("store", True))
    )
