"""The function behind `whykt mastery`: mastery per student, concept and time."""

from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from ..models import create
from ..nodes.tasks.predictors import ModelSpec, fitted_model
from ..records import InputError, Log, LogSource, ReadKeywords, Source, read_log
from ..records.export import check_destination, write_table
from ..records.readers.files import read_tables
from ..records.readers.options import ReadOptions
from ..utils.output import FileKind, FilePath, check_outputs
from ..utils.progress import working
from .classwork import classwork
from .mastery_filter import ESTIMATE_COLUMNS, ClassMasteryFilter, occasion_estimates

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
    model: ModelSpec = "evidence",
    force: bool = False,
    **options: Unpack[ReadKeywords],
) -> pd.DataFrame:
    """Each student's mastery of each concept, after each answer on it or after each sitting.

    Args:
        log: The class's answers: anything that `read_log` takes.
        out: A file to write the table to, in the format that its suffix names.
        latest: Give only where each student stands now, with `answers` and `score`.
        model: A predictor's name, a model file or a fitted model. Any but `"evidence"` gives only
            its own `mastery`, as it stands now.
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
    if model == "evidence":
        tracker = ClassMasteryFilter().fit(work)
        table = tracker.state(work) if latest else _over_time(work, tracker.track(work))
    else:
        table = _by_model(work, model)
    if work.names:
        table.insert(1, "name", table["student"].map(dict(work.names)))
    if out is not None:
        write_table(table, out)
    return table


def _by_model(log: Log, spec: ModelSpec) -> pd.DataFrame:
    ready = fitted_model(spec)
    model = ready or create(str(spec))
    # A model with no mastery says so before it is fitted.
    if ready is None and model.mastery(log.of_students([0])) is not None:
        model.fit(log)
    if (table := model.mastery(log)) is None:
        raise InputError(f"The model {model.name} has no mastery per concept. Try evidence or bkt.")
    return table


def _over_time(log: Log, track: pd.DataFrame) -> pd.DataFrame:
    points = occasion_estimates(log, track)
    row = points["row"].to_numpy()
    student, dated = log.student[row], log.clock != "order"
    table = pd.DataFrame(
        {
            "student": pd.array(log.students[student], dtype="str"),
            "concept": points["concept"],
            "step": log.position[row] + 1,
            "time": pd.to_datetime(log.time[row], unit="s", utc=True) if dated else log.time[row],
        }
    ).join(points[ESTIMATE_COLUMNS].astype({"level": "str"}))
    concept = points["concept"].map(log.bank.concept_codes)
    return table.iloc[np.lexsort((concept, row))].reset_index(drop=True)
