"""`replay`: the whole trace of a prediction that `evaluate` or `compare` scored."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from ..graph.targets import replay_note
from ..nodes.tasks.predictors import as_array
from ..nodes.types import outcome
from ..records import InputError, LogSource, Source
from ..records.cell_text import normalise, to_text
from ..records.read import read_table
from ..records.readers.cells import number
from ..utils.errors import unknown, whole_number
from ..utils.output import FilePath
from .comparing import prepare_comparison
from .config import CONFIG, PREDICTIONS, arguments_of, config_beside, provenance, read_config
from .experiment import ComparisonOptions, Experiment, levels
from .predictions import Predictions
from .rows import Row
from .runner import Runner
from .scored_traces import scored_trace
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
    log: LogSource | None = None,
    test: LogSource | None = None,
    exercises: Source | None = None,
    **options: Unpack[ComparisonOptions],
) -> "Trace":
    """Trace a prediction that `evaluate` or `compare` scored, with the model that made it.

    Args:
        predictions: The file that was written, or the folder of `compare`.
        row: The comparison's row.
        student: Only this student's predictions.
        exercise: Only those of this exercise.
        rank: 1 is the worst of them by the task's loss, and 2 the next.
        log: The records, if they were given as an object; and likewise `test` and `exercises`.
        options: Any other option that the config file couldn't hold, such as `graph`.

    Example:
        >>> replay("results", row=2).explanation  # doctest: +SKIP
    """
    logs = {"log": log, "test": test, "exercises": exercises}
    given = {name: value for name, value in logs.items() if value is not None} | dict(options)
    path, source = _files(Path(predictions))
    config = read_config(source)
    sources, arguments = arguments_of(config, given, source)
    paper, external = arguments.pop("paper", False), arguments.pop("external", ())
    runner, rows, _, _ = prepare_comparison(sources, arguments, paper, list(map(str, external)))
    chosen = _row(rows, row, path)
    _check_unchanged(config, provenance(runner, chosen.experiments), source)

    [experiment] = chosen.experiments
    matching = _matching(runner.targets(experiment.design), student, exercise, path)
    runner.narrow(experiment.design, matching)
    result = _predict_again(runner, experiment, path)
    result = result.llm_alone() if chosen.alone else result
    index = _at_rank(result, whole_number("rank", rank, least=1), path)
    _check_listed(result, index, row, path)
    shown = _for_display(experiment, arguments)
    tracer = runner.tracer(shown, int(result.targets.repeat[index]), explain=True)
    trace = scored_trace(tracer, chosen, result, index)
    usual_note = replay_note(int(result.targets.number[index]))
    note = trace.note.replace(usual_note, _note(result, index, rank))
    _check_listed(_with_value(result, index, trace.prediction.value), index, row, path)
    return tracer.stored(replace(trace, note=note))


def _with_value(result: Predictions, index: int, value: Any) -> Predictions:
    values = result.values.copy()
    values[index] = as_array(result.task, [value])[0]
    return replace(result, values=values)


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
    if len((row := rows[number - 1]).experiments) != 1:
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
    """The positions of the targets of this student and exercise. None matches all."""
    frame = targets.frame()
    for name, wanted in {"student": student, "exercise": exercise}.items():
        if wanted is not None:
            known, frame = frame[name].unique(), frame[frame[name] == str(wanted)]
            if frame.empty:
                raise unknown(f"scored {name}", str(wanted), known, str(path))
    return frame.index.to_numpy()


def _predict_again(runner: Runner, experiment: Experiment, path: Path) -> Predictions:
    """The experiment's predictions once more. An LLM's come from the cache, at no cost."""
    if experiment.settings.has_llm:
        calls = replace(experiment.settings.llm_options, max_calls=0)
        experiment = Experiment(
            experiment.design, replace(experiment.settings, llm_options=calls, store=False)
        )
    [result] = runner.run([experiment])
    if not result.done.any():
        raise InputError(
            f"{path}: the LLM's replies are not in the cache. The `run` column has each "
            "prediction's stored run, for `whykt inspect`."
        )
    return result


def _at_rank(result: Predictions, rank: int, path: Path) -> int:
    """The position of the prediction with this rank, from the worst."""
    done = np.flatnonzero(result.done)
    if rank > len(done):
        raise InputError(f"{path}: {len(done):,} predictions match, so none has rank {rank}.")
    return int(done[np.argsort(-result.losses[done], kind="stable")[rank - 1]])


def _check_listed(result: Predictions, index: int, row: int, path: Path) -> None:
    """The file must hold this very prediction. An edited task or a newer whykt may not give it."""
    only = np.arange(len(result.done)) == index
    ours = replace(result, done=only, llm_values=None, runs=None).frame().assign(row=row)
    columns = {column.header: column for column in read_table(path).columns}
    same = np.ones(len(next(iter(columns.values())).table), bool)
    for name, value in ours.iloc[0].items():
        if (column := columns.get(str(name))) is None or pd.isna(value) is True:
            continue
        if isinstance(value, float | np.floating):
            same &= np.isclose(column.map(number, float), value, rtol=0, atol=_ROUNDING)
        else:
            same &= column.where(normalise(to_text(value)).__eq__)
    if not same.any():
        raise InputError(
            f"{path}: it doesn't hold the prediction that these settings now give. The file, a "
            "task or whykt has changed since. Score again."
        )


def _note(result: Predictions, index: int, rank: int) -> str:
    targets = result.targets
    return (
        f"This is the scored prediction of answer #{targets.number[index]}, which was "
        f"{outcome(bool(targets.correct[index]))}. From the worst, it ranks {rank:,} of "
        f"{int(result.done.sum()):,}."
    )


def _for_display(experiment: Experiment, options: dict[str, Any]) -> Experiment:
    """With the user's selector, which picks the shots shown even if it changes no score."""
    select = experiment.settings.select or levels("select", options.get("select"))[0]
    return Experiment(
        experiment.design,
        replace(
            experiment.settings,
            select=select,
            store=options.get("store", True),
            llm_probability=True,
        ),
    )
