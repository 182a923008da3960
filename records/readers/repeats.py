"""Rows that repeat an answer, as opposed to second attempts."""

import numpy as np
import pandas as pd

from ...utils.arrays import Ints, Mask
from ..cell_text import split_concepts

_BOOKKEEPING = ["concepts", "swapped", "untimed"]
_FEWEST_COPIED = 20  # rows; fewer may be retries
_MOST_COPIES = 5
_SAMPLE = 200_000  # answers in which overlapping files are sought


def find_repeats(answers: pd.DataFrame) -> tuple[Mask, Mask]:
    """Among rows in order: the exact duplicates, and those that only add a concept to an answer."""
    duplicate, per_concept = np.zeros((2, len(answers)), dtype=bool)
    columns = [name for name in answers.columns if name not in _BOOKKEEPING]
    clock = [name for name in ("time", "order") if name in answers]
    if clock:
        timed = np.logical_or.reduce([answers[name].notna().to_numpy() for name in clock])
        if "guessed" in answers:
            timed = timed & ~answers["guessed"].to_numpy()
        rows = _same_as_neighbour(answers, ["student", clock[0]], timed)
        rows = rows[_share_time_and_exercise(answers, rows, clock[0])]
        some = answers.iloc[rows]
        duplicate[rows] = some.duplicated()
        per_concept[rows] = some.duplicated(columns) & ~duplicate[rows]
    if "concepts" in answers and clock != ["time"]:  # each such row may have an id of its own
        columns = [name for name in columns if name != "order"]
        cells = answers["concepts"].cat
        single = np.array([len(split_concepts(cell)) == 1 for cell in cells.categories])
        rows = _same_as_neighbour(
            answers, ["student", "exercise"], single[cells.codes] & ~duplicate
        )
        per_concept[rows] |= _split_by_concept(answers.iloc[rows], rows, columns)
    return duplicate, per_concept


def copied_rows(answers: pd.DataFrame) -> Mask | None:
    """A mask of the later copies in an untimed log that repeats every row equally often, or None.

    Copies follow their row (a a b b) or the student's whole history (a b a b). At least half of
    the other rows must change exercise, since retries of one exercise look like copies.
    """
    student = answers["student"].to_numpy()
    if "time" in answers or len(student) < _FEWEST_COPIED:
        return None
    counts = np.bincount(student)
    if (divisor := np.gcd.reduce(counts)) == 1 or answers["correct"].nunique() < 2:
        return None
    starts = (np.cumsum(counts) - counts)[student]
    position, exercise = np.arange(len(student)) - starts, _codes(answers["exercise"])
    columns = [_codes(answers[name]) for name in answers.columns if name != "order"]
    for copies in (each for each in range(_MOST_COPIES, 1, -1) if divisor % each == 0):
        for first in (position - position % copies, position % (counts[student] // copies)):
            original = starts + first
            if all(np.array_equal(each, each[original], equal_nan=True) for each in columns):
                later = first != position
                if np.mean(np.diff(exercise[~later]) != 0) >= 0.5:
                    return later
    return None


def overlapping_files(answers: pd.DataFrame, file: Ints, dated: bool) -> list[int]:
    """The files that seem to repeat another's answers.

    With dates, one shared answer is enough. Without, nine in ten must be shared.
    """
    sampled = answers["student"].to_numpy(int) % (len(answers) // _SAMPLE + 1) == 0
    if "guessed" in answers:
        sampled &= ~answers["guessed"].to_numpy()
    columns = ["student", "exercise", "time" if dated else "correct"]
    columns += ["order"] if "order" in answers else []
    rows = answers.loc[sampled, columns].assign(file=file[sampled]).drop_duplicates()
    shared = rows.duplicated(columns, keep=False).groupby(rows["file"]).agg(["mean", "sum"])
    suspect = shared["sum"] > 0 if dated else (shared["mean"] >= 0.9) & (shared["sum"] >= 10)
    return np.asarray(shared.index)[suspect].tolist()


def _codes(column: pd.Series) -> np.ndarray:
    return (column.cat.codes if column.dtype == "category" else column).to_numpy()


def _same_as_neighbour(answers: pd.DataFrame, names: list[str], eligible: Mask) -> Ints:
    """The eligible rows that agree with a neighbour in these columns."""
    same = eligible[1:] & eligible[:-1]
    for name in names:
        values = _codes(answers[name])
        same &= (values[1:] == values[:-1]) | (values[1:] != values[1:])
    return np.flatnonzero(np.append(same, False) | np.append(False, same))


def _share_time_and_exercise(answers: pd.DataFrame, rows: Ints, clock: str) -> Mask:
    """Which of these rows share their student, time and exercise with another."""
    student, time = (np.nan_to_num(_codes(answers[name])[rows]) for name in ("student", clock))
    moment = np.cumsum((np.diff(student, prepend=0) != 0) | (np.diff(time, prepend=0) != 0))
    pairs = moment << 32 | _codes(answers["exercise"])[rows]
    ordered = np.sort(pairs)
    return pd.Index(pairs).isin(ordered[1:][ordered[1:] == ordered[:-1]])


def _split_by_concept(some: pd.DataFrame, rows: Ints, columns: list[str]) -> Mask:
    """With no times, the rows that only add a concept to the answer before them.

    Adjacent rows that agree in all but the concept are one answer, until a concept recurs.
    """
    concept = _codes(some["concepts"])
    starts = np.diff(rows, prepend=-2) != 1
    for name in columns:
        starts |= np.diff(pd.factorize(some[name])[0], prepend=0) != 0
    if (starts[1:] | (concept[1:] == concept[:-1])).all():
        return np.zeros(len(some), dtype=bool)
    runs = pd.DataFrame({"run": np.cumsum(starts), "concept": concept})
    runs["attempt"] = runs.groupby(["run", "concept"]).cumcount()
    return runs.duplicated(["run", "attempt"]).to_numpy()
