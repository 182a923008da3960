"""Sorting each student's answers into order. Outcomes play no part in it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...utils.arrays import Floats, Ints
from ...utils.errors import InputError
from ..read_summary import ReadNote
from .table import TableAnswers


def order_answers(
    answers: pd.DataFrame, parts: list[TableAnswers], notes: list[ReadNote]
) -> tuple[Ints | None, bool]:
    """The order of the rows, or None if they are in order, and whether `time` holds dates.

    It changes `answers`: constant sort keys are removed, blank ones are filled in and marked in
    `guessed`, and `untimed` is added if the files' times can't be compared.
    """
    student = answers["student"].to_numpy()
    source = parts[0].source if len(parts) == 1 else "the log"
    kinds = {_time_kind(part) for part in parts}
    for name in ("time", "order"):
        if name in answers and _is_constant(answers[name].to_numpy()):
            del answers[name]
    if "time" not in answers:
        kinds = {"order" in part.answers for part in parts}
    names = [name for name in ("time", "order") if name in answers]
    if names and len(kinds) > 1:
        what = "not every file has the same kind of time, so files follow each other as given"
        notes.append(ReadNote(source, what))
        file = np.repeat(np.arange(len(parts), dtype=float), [len(p.answers) for p in parts])
        keys = [file, *(answers[name].fillna(0).to_numpy() for name in names)]
        answers["untimed"] = True
        return sort_rows(student, keys), False
    if names == ["order"]:
        _continue_numbers(answers, parts, source, notes)
    for name in names[:1]:
        _fill_gaps(answers, name, source, notes)
    keys = [(answers[n].fillna(0) if i else answers[n]).to_numpy() for i, n in enumerate(names)]
    rows = sort_rows(student, keys)
    if "swapped" in answers and "time" in answers:
        _check_dates(
            answers,
            rows,
            keys,
            next(part.ambiguous_date for part in parts if part.ambiguous_date),
            notes,
        )
    _clear_borrowed_dates(answers, student, dated=kinds == {"dated"})
    if rows is not None and kinds == {"numbered"}:
        moved = (rows[1:] < rows[:-1]) & (student[rows[1:]] == student[rows[:-1]])
        what = "put answers in the order of the numbers in `time`. If those are time taken"
        if moved.any():
            notes.append(ReadNote(source, f"{what}, give --columns duration=time"))
    return rows, kinds == {"dated"}


def _time_kind(part: TableAnswers) -> str:
    if "time" not in part.answers or _is_zero(part.answers["time"].to_numpy()):
        return "none"
    return "dated" if part.dated else "numbered"


def _is_zero(times: Floats) -> bool:
    return not (abs(times[0]) > 0 or (abs(times) > 0).any())


def _is_constant(values: Floats) -> bool:
    """Whether a column never changes, and so gives no order. A single answer's time is kept."""
    if abs(values[0] - values[-1]) > 0:
        return False
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return not low < high and (len(values) > 1 or not low > 0)


def _continue_numbers(
    answers: pd.DataFrame, parts: list[TableAnswers], source: str, notes: list[ReadNote]
) -> None:
    """If `order` starts again in each file or quiz, renumber it so that they follow each other."""
    quizzes = {each.id: each.quiz for part in parts for each in part.exercises if each.quiz}
    if len(parts) == 1 and not quizzes:
        return
    exercise = answers["exercise"].cat
    quiz = pd.factorize(np.array([quizzes.get(name, "") for name in exercise.categories]))[0]
    file = np.repeat(np.arange(len(parts)), [len(part.answers) for part in parts])
    rows = answers[["student", "order", "exercise"]].assign(
        block=file * len(quiz) + quiz[exercise.codes], row=np.arange(len(answers))
    )
    place = ["student", "order"]
    distinct = (
        rows.dropna().drop_duplicates([*place, "block"]).drop_duplicates([*place, "exercise"])
    )
    if distinct.duplicated(place).any():
        what = "order numbers start again in each file or quiz, so those follow each other"
        notes.append(ReadNote(source, what))
        start = rows.groupby(["student", "block"])["row"].transform("min")
        answers["order"] = rows.groupby([start, "order"]).ngroup() + 1.0


def _fill_gaps(answers: pd.DataFrame, name: str, source: str, notes: list[ReadNote]) -> None:
    gaps = answers[name].isna()
    if gaps.any():
        what = f"gave answers with a blank {name} that of the student's neighbouring row"
        notes.append(ReadNote(source, what, int(gaps.sum())))
        filled = (
            answers[name].groupby(answers["student"]).ffill().groupby(answers["student"]).bfill()
        )
        answers["guessed"] = gaps
        answers[name] = filled.fillna(answers[name].min())


def _check_dates(
    answers: pd.DataFrame,
    rows: Ints | None,
    keys: list[Floats],
    ambiguous_date: str,
    notes: list[ReadNote],
) -> None:
    """Refuse ambiguous dates if the order depends on day or month coming first, or add a note."""
    student, swapped = answers["student"].to_numpy(), answers["swapped"].fillna(answers["time"])
    fix = "Give --dates dmy or --dates mdy"
    other = sort_rows(student, [swapped.to_numpy(), *keys[1:]])
    if not np.array_equal(np.asarray(rows), np.asarray(other)):
        cause = "could have its day or its month first, and the order of answers depends on which"
        raise InputError(f"{ambiguous_date} {cause}. {fix}.")
    differs = swapped != answers["time"]
    if swapped.max() - swapped.min() < answers["time"].max() - answers["time"].min():
        answers["time"] = swapped  # answers lie days apart more often than months
    taken = pd.Timestamp(answers["time"][differs].iloc[0], unit="s")
    notes.append(
        ReadNote(
            ambiguous_date, f"read as {taken:%d %B %Y}; the order is the same either way. {fix}"
        )
    )


def sort_rows(student: Ints, keys: Sequence[Floats]) -> Ints | None:
    """A stable sort by student and then by each key, or None if the rows are already in order."""
    if _is_sorted([student, *keys]):
        return None
    rows = _stable_order([student]) if not keys or _is_sorted([keys[0][:1000]]) else None
    if rows is not None and _is_sorted([student[rows], *(key[rows] for key in keys)]):
        return rows
    return _stable_order([student, *map(_ranks, keys)])


def _is_sorted(columns: Sequence[Ints | Floats]) -> bool:
    tied = np.True_
    for column in columns:
        if (tied & (column[1:] < column[:-1])).any():
            return False
        tied = tied & (column[1:] == column[:-1])
    return True


def _stable_order(columns: Sequence[Ints]) -> Ints:
    """`np.lexsort`, made many times quicker by packing several columns into one 64-bit key."""
    count, rows = len(columns[0]), None
    low, pending = count.bit_length(), list(columns)
    while pending:
        packed, used = np.arange(count, dtype=np.uint64), low
        while pending and used + (bits := int(pending[-1].max()).bit_length()) <= 64:
            column = pending.pop()
            column = (column if rows is None else column[rows]).astype(np.uint64)
            column <<= np.uint64(used)
            packed |= column
            used += bits
        packed.sort()
        packed &= np.uint64(2**low - 1)
        rows = packed.view(np.int64) if rows is None else rows[packed.view(np.int64)]
    assert rows is not None
    return rows


def _ranks(values: Floats) -> Ints:
    """Whole numbers below 2**31 that sort as the values do."""
    above = values - values.min()
    if above.max() < 2**31 and ((whole := above.astype(np.int32)) == above).all():
        return whole
    return np.unique(values, return_inverse=True)[1]


def _clear_borrowed_dates(answers: pd.DataFrame, student: Ints, dated: bool) -> None:
    """A student with no date was sorted by another student's, which mustn't stay theirs."""
    if dated and {"guessed", "time"} <= set(answers):
        has_no_date = answers["guessed"].groupby(student).transform("all")
        answers["time"] = answers["time"].mask(has_no_date)
