"""Working with other tools: our splits out, their predictions in."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from ..nodes.tasks import RightOrWrong
from ..records import InputError
from ..records.export import write_csv
from ..records.frames import answers_frame
from ..records.read import read_table
from ..records.readers.cells import ids, number, numbers
from ..records.readers.table import InputColumn
from ..utils.output import FileKind, FilePath
from .predictions import Predictions
from .split import Design, Split, Targets

_TARGETS = FileKind.with_signature(
    "a list of targets", '"?student"?,"?exercise"?,.*"?number"?,"?seen"?,"?fold"?\n'
)


def _is_fold(path: Path) -> bool:
    """A fold's files are logs like any other, so they are known by the list of targets."""
    listed = path.parent.with_name("targets.csv")
    if path.stem not in ("train", "test") or not _TARGETS.recognises(listed):
        return False
    return path.parent.name.removeprefix("fold-") in set(read_table(listed).columns[-1].texts())


_FOLD = FileKind("an exported fold", _is_fold)


def split_outputs(folder: FilePath | None) -> list[tuple[FilePath, FileKind]]:
    """What `write_splits` might replace, for `check_outputs`."""
    if folder is None:
        return []
    folds = [path for half in ("train", "test") for path in Path(folder).glob(f"fold-*/{half}.csv")]
    return [(Path(folder, "targets.csv"), _TARGETS), *((path, _FOLD) for path in folds)]


def write_splits(split: Split, design: Design, targets: Targets, folder: FilePath) -> None:
    """Write `targets.csv`, and `train.csv` and `test.csv` in a folder for each fold."""
    fold = split.folds(design).of_student[targets.student]
    written = {f"fold-{each + 1}" for each in np.unique(fold)}
    for path in Path(folder).glob("fold-*/*.csv"):  # an earlier export may have had more folds
        if path.parent.name not in written and _FOLD.recognises(path):
            path.unlink()
            with suppress(OSError):  # it holds other files
                path.parent.rmdir()
    listed = targets.frame().assign(number=targets.number, seen=targets.seen, fold=fold + 1)
    write_csv(listed, Path(folder, "targets.csv"))
    for each in np.unique(fold).tolist():
        test = split.test.of_students(np.unique(targets.student[fold == each]))
        for name, log in {"train": split.folds(design).cohort(each), "test": test}.items():
            answers = answers_frame(log).drop(columns="name", errors="ignore")
            write_csv(answers, Path(folder, f"fold-{each + 1}", f"{name}.csv"))


def read_predictions(
    source: str | os.PathLike[str] | pd.DataFrame, targets: Targets
) -> Predictions:
    """Another tool's `student, exercise, p` for every target. An empty `p` is a failure.

    Rows are matched by `number` if there is one, and else each student's come in order.
    """
    table = read_table(source)
    columns = table.find_columns(
        {n: n for n in ("student", "exercise", "number", "repeat", "correct", "p")}
    )
    for name in ("student", "exercise", "p"):
        if name not in columns:
            raise table.missing(name)
    wanted = targets.frame().assign(number=targets.number)
    keys = [n for n in ("student", "exercise", "number", "repeat") if n in wanted and n in columns]
    listed = pd.DataFrame({key: ids(columns[key]) for key in keys})
    ours, theirs = _keyed(wanted, keys, targets), _keyed(listed, keys)
    found = theirs.get_indexer(ours)
    if (found < 0).any():
        first = wanted.iloc[int(np.argmax(found < 0))]
        raise InputError(
            f"{table.source}: no prediction for {(found < 0).sum():,} of {len(found):,} targets, "
            f"first for answer #{first['number']} of student {first['student']!r}, on exercise "
            f"{first['exercise']!r}. --export-splits lists the targets."
        )
    _check_matches(columns, found, targets, numbered="number" in keys)
    p = _probabilities(columns["p"])[found]
    return Predictions(RightOrWrong(), targets, p, np.ones(len(targets), bool))


def _keyed(frame: pd.DataFrame, keys: list[str], targets: Targets | None = None) -> pd.MultiIndex:
    """`keys` as text, and how many earlier rows share them."""
    text = pd.DataFrame({key: frame[key].astype("str").to_numpy() for key in keys})
    order = pd.Series(np.arange(len(text)) if targets is None else targets.row)
    # A target that two repeats drew has one rank, so one prediction can serve both.
    turn = order.groupby([text[key] for key in keys], dropna=False).rank(method="dense")
    return pd.MultiIndex.from_frame(text.assign(turn=turn))


def _check_matches(
    columns: dict[str, InputColumn], found: np.ndarray, targets: Targets, numbered: bool
) -> None:
    rows = np.arange(len(columns["student"].table))
    if not numbered:
        cause = "has a row that is no target. Add the `number` column that --export-splits gives"
        columns["student"].reject(~np.isin(rows, found), cause)
    if "correct" in columns:
        theirs = columns["correct"].map(number, float)[found]
        differs = ~np.isnan(theirs) & (theirs != targets.correct)
        columns["correct"].reject(np.isin(rows, found[differs]), "is not that answer's outcome")


def _probabilities(column: InputColumn) -> np.ndarray:
    p = numbers(column)
    column.reject((p < 0) | (p > 1), "is not from 0 to 1")
    return p
