"""Joining the answers of every table into one log."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import union_categoricals

from ...utils.arrays import Floats, Ints, Mask, offsets
from ...utils.errors import InputError
from ..exercise import Bank
from ..log import Log
from ..other_columns import OtherColumns
from ..read_summary import ReadNote, first_few
from ..verdicts import read_verdicts
from .ordering import order_answers
from .repeats import copied_rows, find_repeats, overlapping_files
from .table import TableAnswers, categorical

MAX_ANSWERS = 100_000_000


def check_count(count: int, source: str) -> None:
    if count > MAX_ANSWERS:
        raise InputError(
            f"{source}: over the limit of {MAX_ANSWERS:,} answers. Take some students."
        )


def concatenate(parts: list[TableAnswers]) -> pd.DataFrame:
    """The answers of all parts in one frame, with blanks for the columns that a part lacks."""
    frames = [part.answers for part in parts]
    if len(frames) == 1:
        return frames[0].copy(deep=False)
    columns: dict[str, Any] = {}
    for name, kind in {
        name: frame[name].dtype for frame in frames for name in frame.columns
    }.items():
        if kind == "category":
            pieces = [
                f[name] if name in f else categorical(np.zeros(len(f), int), [""]) for f in frames
            ]
            columns[name] = union_categoricals(pieces)  # pyright: ignore
        else:
            columns[name] = np.concatenate([f.get(name, np.full(len(f), np.nan)) for f in frames])
    return pd.DataFrame(columns, copy=False)


def assemble(
    answers: pd.DataFrame, parts: list[TableAnswers], bank: Bank, shown: bool, notes: list[ReadNote]
) -> Log:
    """The log of the concatenated `answers`: sorted, without repeats, and in the bank's codes."""
    students = answers["student"].cat.categories.to_numpy(object)
    answers = answers.assign(student=answers["student"].cat.codes)
    rows, dated = order_answers(answers, parts, notes)
    if rows is not None:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            columns = pool.map(lambda name: answers[name].array.take(rows), answers.columns)
            answers = pd.DataFrame(dict(zip(answers.columns, columns, strict=True)), copy=False)
    answers, kept = _without_repeats(answers, rows, parts, dated, notes)
    student = answers["student"].to_numpy()
    time = "time" if "time" in answers else "order"
    codes = np.array([bank.codes[name] for name in answers["exercise"].cat.categories], np.int32)
    response, responses = _responses(answers)
    names = {student: name for part in reversed(parts) for student, name in part.names.items()}
    floats = partial(_floats, answers, missing=cache(lambda: np.full(len(answers), np.nan)))
    return Log(
        students=students,
        starts=np.searchsorted(student, np.arange(len(students) + 1).astype(student.dtype)),
        bank=bank,
        exercise=codes[answers["exercise"].cat.codes],
        correct=answers["correct"].to_numpy(np.int8),
        time=floats("" if "untimed" in answers else time),
        score=floats("score"),
        duration=floats("duration"),
        response=response,
        responses=responses,
        verdicts=_verdicts(answers),
        other_columns=_other_columns(parts, rows, kept),
        clock=("shown" if shown else "answered") if dated else "order",
        names={student: names[student] for student in students if student in names}
        if names
        else {},
    )


def _without_repeats(
    answers: pd.DataFrame,
    rows: Ints | None,
    parts: list[TableAnswers],
    dated: bool,
    notes: list[ReadNote],
) -> tuple[pd.DataFrame, Mask]:
    """The sorted answers without repeats, and a mask of those kept. `rows` is the sort's order."""
    duplicate, per_concept = find_repeats(answers)
    edges, copied = offsets([len(part.answers) for part in parts]), np.zeros_like(duplicate)
    once = ~(duplicate | per_concept)
    if (copies := copied_rows(answers if once.all() else answers[once])) is not None:
        copied[once] = copies
    for repeats, what in (
        (copied, "set aside copies, since every row is repeated equally often"),
        (duplicate, "set aside exact duplicates of timed answers"),
        (per_concept, "merged rows that repeat an answer for another of its concepts"),
    ):
        places = np.flatnonzero(repeats) if rows is None else np.sort(rows[repeats])
        counts = np.diff(np.searchsorted(places, edges)).tolist()
        notes += [
            ReadNote(p.source, what, count) for p, count in zip(parts, counts, strict=True) if count
        ]
    repeats = duplicate | per_concept | copied
    answers = answers[~repeats] if repeats.any() else answers
    if len(parts) > 1:
        file = np.repeat(np.arange(len(parts)), np.diff(edges))
        file = (file if rows is None else file[rows])[~repeats]
        if sources := [parts[n].source for n in overlapping_files(answers, file, dated)]:
            what = "took answers that another file has too for second attempts"
            fix = "If one file is a copy or a regrade, leave one out"
            notes.append(ReadNote(first_few(sources), f"{what}. {fix}"))
    return answers, ~repeats


def _other_columns(parts: list[TableAnswers], rows: Ints | None, kept: Mask) -> OtherColumns | None:
    """The parts' other columns, put in the order `rows` and then cut to the `kept` answers."""
    if not any(part.other_columns for part in parts):
        return None
    columns = OtherColumns.concatenate(
        [part.other_columns or OtherColumns.of_table({}, len(part.answers)) for part in parts]
    )
    return (columns if rows is None else columns.take(rows)).take(kept)


def _floats(answers: pd.DataFrame, name: str, missing: Callable[[], Floats]) -> Floats:
    """A column as floats. Absent ones share one array of NaN, to save memory."""
    if name not in answers:
        return missing()
    return np.require(np.asarray(answers[name].array), float, "W")


def _responses(answers: pd.DataFrame) -> tuple[Ints, tuple[str, ...]]:
    """Each row's code into the sorted distinct responses, and those responses.

    The code is -1 for a blank, except that an empty program with verdicts is a response.
    """
    if "response" not in answers:
        return np.full(len(answers), -1, dtype=np.int32), ()
    given = answers["response"].cat
    present = (answers["response"] != "").to_numpy()
    if "tests" in answers:
        present = present | (answers["tests"] != "").to_numpy()
    used = given.categories[pd.unique(given.codes.to_numpy()[present])]
    texts = pd.Index(sorted(used), dtype=object)
    codes = texts.get_indexer(given.categories).astype(np.int32)[given.codes]
    codes[~present] = -1
    return codes, tuple(texts)


def _verdicts(answers: pd.DataFrame) -> NDArray[np.object_] | None:
    if "tests" not in answers or (answers["tests"] == "").all():
        return None
    cells = answers["tests"].cat
    return np.fromiter(map(read_verdicts, cells.categories), object)[cells.codes]
