"""The function behind `whykt mastery`: mastery per student, concept and time."""

import logging
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from ..graph.held_out import knowledge_filter_for
from ..models import Predictor, create
from ..models.mastery.estimate import ESTIMATE_COLUMNS
from ..models.mastery.tag_test import NO_USE
from ..nodes.tasks.predictors import ModelSpec, fitted_model
from ..records import InputError, Log, LogSource, ReadKeywords, Source, read_log
from ..records.export import check_destination, write_table
from ..records.moments import Moment, epoch_seconds_of
from ..records.readers.files import read_tables
from ..records.readers.options import ReadOptions
from ..utils.output import FileKind, FilePath, check_outputs
from ..utils.progress import working
from .classwork import classwork

_COLUMNS = {"student", "name", "concept", "step", "time", "answers", "score", *ESTIMATE_COLUMNS}


def _is_mastery_table(path: Path) -> bool:
    """Whether a file is a table of mastery to which the user has added no column or sheet."""
    table, *others = read_tables(path, ReadOptions())
    return not others and {"student", "concept", "mastery"} <= set(table.headers) <= _COLUMNS


_TABLE = FileKind("a table of mastery", _is_mastery_table)


@working("Working out mastery")
def mastery_table(
    log: LogSource,
    out: FilePath | None = None,
    *,
    exercises: Source | None = None,
    latest: bool = False,
    now: Moment | None = None,
    model: ModelSpec = "evidence",
    force: bool = False,
    **options: Unpack[ReadKeywords],
) -> pd.DataFrame:
    """Each student's mastery of each concept, after each answer on it or after each sitting.

    Args:
        log: The class's answers: anything that `read_log` takes.
        out: A file to write the table to, in the format that its suffix names.
        latest: Give only where each student stands now, with `answers` and `score`.
        now: The date up to which mastery fades. By default that of each student's latest answer.
        model: A predictor's name, a model file or a fitted model. It implies `latest`. One that is
            not an evidence model gives only its own `mastery`.
        exercises: A table of the exercises, as for `read_log`.
        force: Let `out` replace a file that is not a table of mastery.
        **options: The other keywords of `read_log`.

    Returns:
        A table of `student`, `name` if known, `concept`, `step` (the answers so far), `time`,
        `mastery`, its 90% interval from `low` to `high`, and `level`.

    Example:
        >>> table = mastery_table("demo", latest=True)
        >>> table["student"].nunique()
        30
    """
    work = classwork(read_log(log, exercises, **options))
    if out is not None:
        check_destination(out)
        check_outputs((out, _TABLE), force=force, inputs=work.reading.paths)
    today = None if now is None else epoch_seconds_of(now, work)
    ready = fitted_model(model)
    if model == "evidence" or (ready and ready.knowledge_filter()):
        filter = knowledge_filter_for(work, ready)
        if filter.tags_help is False:
            logging.getLogger(__name__).warning(NO_USE)
        table = filter.state(work, today).drop(columns="right")
        if not (latest or ready):
            table = _over_time(work, filter.track(work), table, today)
    elif today is not None:
        raise InputError("Only the evidence model's mastery fades with time. Leave out --now.")
    else:
        table = _by_model(work, ready or create(str(model)), is_fitted=ready is not None)
    if work.names:
        table.insert(1, "name", table["student"].map(dict(work.names)))
    if out is not None:
        write_table(table, out)
    return table


def _by_model(log: Log, model: Predictor[Any], is_fitted: bool) -> pd.DataFrame:
    # A model with no mastery says so before it is fitted.
    if not is_fitted and model.mastery(log.of_students([0])) is not None:
        model.fit(log)
    if (table := model.mastery(log)) is None:
        raise InputError(f"The model {model.name} has no mastery per concept. Try evidence or bkt.")
    return table


def mastery_points(
    log: Log, track: pd.DataFrame, state: pd.DataFrame, closed: bool
) -> pd.DataFrame:
    """Each concept's estimate after each occasion on it, at the `row` that ends the occasion.

    Later work on other concepts, or time, may move a concept further. A last point, marked
    `closing`, then gives its `state`: if the level has changed, or always if `closed` is set.
    """
    points = track.drop_duplicates(["occasion", "concept"], keep="last")
    row = track.groupby("occasion")["row"].max().loc[points["occasion"]].to_numpy()
    points = points.assign(row=row, student=log.student[row], closing=False)
    student = pd.Index(log.students).get_indexer(pd.Index(state["student"]))
    closing = state.assign(student=student, row=log.starts[student + 1] - 1, closing=True)
    if not closed:
        keys = ["student", "concept"]
        last = closing[keys].merge(points.drop_duplicates(keys, keep="last"), on=keys, how="left")
        closing = closing[last["level"].to_numpy() != closing["level"].to_numpy()]
    columns = ["row", "closing", "concept", *ESTIMATE_COLUMNS]
    return pd.concat([points[columns], closing[columns]]).sort_values(
        columns[:3], ignore_index=True
    )


def _over_time(
    log: Log, track: pd.DataFrame, state: pd.DataFrame, today: float | None
) -> pd.DataFrame:
    points = mastery_points(log, track, state, closed=today is not None)
    row = points["row"].to_numpy()
    time = log.time[row]
    if today is not None:
        time = np.where(points["closing"], np.fmax(time, today), time)
    return pd.DataFrame(
        {
            "student": pd.array(log.students[log.student[row]], dtype="str"),
            "concept": points["concept"],
            "step": log.position[row] + 1,
            "time": time if log.clock == "order" else pd.to_datetime(time, unit="s", utc=True),
        }
    ).join(points[ESTIMATE_COLUMNS].astype({"level": "str"}))
