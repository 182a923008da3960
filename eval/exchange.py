"""Working with other tools: our splits out, their predictions in."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from ..records import InputError, Log
from ..records.export import as_text, write_csv
from ..records.table import Table, from_frame, read_delimited
from .design import Design
from .forecast import Forecast
from .split import Split
from .targets import Targets


def export_splits(
    split: Split, design: Design, targets: Targets, folder: str | os.PathLike[str]
) -> None:
    """Write `targets.csv`, and `train.csv` and `test.csv` in a folder for each fold."""
    fold = split.folds(design)[targets.student]
    listed = targets.frame().assign(number=targets.number, seen=targets.seen, fold=fold + 1)
    write_csv(listed, Path(folder, "targets.csv"))
    for each in np.unique(fold).tolist():
        test = split.test.of_students(np.unique(targets.student[fold == each]))
        for name, log in {"train": split.cohort(design, each), "test": test}.items():
            write_csv(_answers(log), Path(folder, f"fold-{each + 1}", f"{name}.csv"))


def _answers(log: Log) -> pd.DataFrame:
    tags = [";".join(name.replace(";", "\\;") for name in each.concepts) for each in log.bank]
    frame = pd.DataFrame(
        {
            "student": log.students[log.student],
            "exercise": np.array(list(log.bank.codes), object)[log.exercise],
            "correct": log.correct,
            "concepts": np.array(tags, object)[log.exercise],
            "time": log.time,
            "score": log.score,
            "duration": log.duration,
            "response": np.array([*log.responses, None], object)[log.response],
        }
    )
    return frame.dropna(axis="columns", how="all") if len(frame) else frame


def read_predictions(source: str | os.PathLike[str] | pd.DataFrame, targets: Targets) -> Forecast:
    """Another tool's `student, exercise, p` for every target. An empty `p` is a failure.

    Rows are matched by `number` if there is one, and else each student's come in order.
    """
    table = from_frame(source) if isinstance(source, pd.DataFrame) else read_delimited(Path(source))
    table.require("student", "exercise", "p")
    wanted = targets.frame().assign(number=targets.number)
    keys = [
        n for n in ("student", "exercise", "number", "repeat") if n in wanted and n in table.frame
    ]
    ours, theirs = _keyed(wanted, keys, targets), _keyed(table.frame, keys)
    found = theirs.get_indexer(ours)
    if (found < 0).any():
        first = wanted.iloc[int(np.argmax(found < 0))]
        raise InputError(
            f"{table.source}: no prediction for {(found < 0).sum():,} of {len(found):,} targets, "
            f"first for answer #{first['number']} of student {first['student']!r}, on exercise "
            f"{first['exercise']!r}. --export-splits lists the targets."
        )
    _check_matches(table, found, targets, numbered="number" in keys)
    return Forecast(targets, _probabilities(table)[found], np.ones(len(targets), bool))


def _keyed(frame: pd.DataFrame, keys: list[str], targets: Targets | None = None) -> pd.MultiIndex:
    """`keys` as text, and how many earlier rows share them."""
    text = pd.DataFrame({key: as_text(frame[key].astype("str")).to_numpy() for key in keys})
    order = pd.Series(np.arange(len(text)) if targets is None else targets.row)
    # A target that two repeats drew has one rank, so one prediction can serve both.
    turn = order.groupby([text[key] for key in keys], dropna=False).rank(method="dense")
    return pd.MultiIndex.from_frame(text.assign(turn=turn))


def _check_matches(table: Table, found: np.ndarray, targets: Targets, numbered: bool) -> None:
    rows = pd.Series(np.arange(len(table.frame)))
    if not numbered:
        cause = "has a row that is no target. Add the `number` column that --export-splits gives"
        table.reject(~rows.isin(found), "student", cause)
    if "correct" in table.frame:
        theirs = pd.to_numeric(table.frame["correct"], errors="coerce").to_numpy(float)[found]
        differs = ~np.isnan(theirs) & (theirs != targets.correct)
        table.reject(rows.isin(found[differs]), "correct", "is not that answer's outcome")


def _probabilities(table: Table) -> np.ndarray:
    cells = table.frame["p"]
    p = pd.to_numeric(cells, errors="coerce")
    table.reject(~(p.between(0, 1) | cells.isna() | (cells == "")), "p", "is not from 0 to 1")
    return p.to_numpy(float)
