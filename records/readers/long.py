"""The one reader of tables with a row an answer."""

import os
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from ..exercise import Exercise
from ..reading import FileReading, Note
from ..spelling import narrow
from . import cells, marks
from .catalog import in_quiz
from .headers import EMAILS, LOG, NAMES, NUMBERED, STUDENTS, SUMMARY, TESTS
from .options import ReadOptions
from .outcomes import read_outcomes
from .part import Part
from .programs import read_programs, with_programs
from .systems import MILLISECONDS, System
from .table import Column, Mask, Table, categorical, distinct_pairs
from .times import read_times, with_one_time

Columns = dict[str, Column]

_NAMED = f"{NAMES} {STUDENTS}".split()
_GRADED_IN_PLACE = {
    "response": f"{LOG['response']} answer",
    "key": "correctanswer rightanswer answerkey key answer",
}


_LABELS = ("student", "exercise", "correct", "concepts", "response")


def read_long(
    table: Table, system: System, options: ReadOptions, keys: Mapping[str, str]
) -> tuple[Part, FileReading]:
    """`keys` are exercises' answer keys, for a log that has responses but no outcomes."""
    table = with_one_time(system.prepare(table), options.named)
    found = _cast(table, system, options)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for column in {found[role] for role in _LABELS if role in found}:
            column.start_encoding(pool)
    reading = table.reading(system.name, found)
    found = _without(found, _not_answers(found), "set aside summary rows and repeated headers")
    if "max" in found:
        worthless = found["max"].where(lambda text: cells.number(text) == 0)
        found = _without(found, worthless, "set aside answers that are worth no points")
    outcomes, pass_mark = read_outcomes(found, options, keys), options.pass_mark or system.pass_mark
    verdicts, shares = outcomes.verdicts, outcomes.verdicts.shares
    unmarked = verdicts.where(np.isnan(shares))
    found["student"].table.note(verdicts.ungraded, marks.UNGRADED)
    found["student"].table.note(unmarked & ~verdicts.ungraded, marks.UNANSWERED)
    found, kept = _without(found, unmarked), ~unmarked if unmarked.any() else ...
    answers: dict[str, Any] = {"student": _ids(found["student"], narrow)}
    answers["exercise"] = _ids(found["exercise"], str)
    answers["correct"] = verdicts.where(marks.passes(shares, pass_mark))[kept]
    if outcomes.scores is not None:
        answers["score"] = outcomes.scores[kept]
    answers |= _details(found, system)
    exercises = _exercises(found, answers)
    times = read_times(found["time"], options.dates) if "time" in found else None
    if times:
        answers |= {"time": times.values} | ({"swapped": times.swapped} if times.doubt else {})
    return Part(
        table.source,
        pd.DataFrame(answers, copy=False),
        dated=bool(times and times.dated),
        doubt=times.doubt if times else "",
        names=_first(answers["student"], found.get("name")),
        exercises=exercises,
        pass_mark=pass_mark if ((shares > 0) & (shares < 1)).any() else None,
    ), reading


def _cast(table: Table, system: System, options: ReadOptions) -> Columns:
    found = table.cast(system.roles, options.columns)
    if system.roles is LOG:
        found = _by_context(table, found, options)
    found = with_programs(found, table.columns, named="tests" in options.columns)
    if "exercise" not in found and "concepts" in found:
        found["exercise"] = found["concepts"]
        what = f"no column names exercises, so each value of {found['concepts'].header!r} is one"
        table.notes.append(Note(table.source, f"{what}. To change that: --columns exercise=HEADER"))
    outcome = next((role for role in ("correct", "score", "response") if role in found), "correct")
    for role in ("student", "exercise", outcome):
        if role not in found:
            raise table.missing(role, f" Say which it is with --columns {role}=HEADER.")
    return found


def _by_context(table: Table, found: Columns, options: ReadOptions) -> Columns:
    """Settle the headers whose meaning depends on the columns beside them."""
    found, score = dict(found), found.get("score")
    scaled = "max" in found or options.max_score or "score" in options.columns
    if score and score.key == "grade" and "correct" in found and not scaled:
        del found["score"]  # as likely the school year
    if "correct" not in found and "score" not in found:
        graded = table.cast(_GRADED_IN_PLACE, options.columns)
        found |= graded if "key" in graded else {}
    if "quiz" not in found and "exercise" in found and (test := table.find(TESTS, found.values())):
        _note_shared(found["exercise"], test)
    student, row_id = found.get("student"), table.find("id", found.values())
    if student and row_id and student.key in _NAMED and "student" not in options.columns:
        _check_namesakes(student, row_id)
    return found


def _note_shared(exercise: Column, test: Column) -> None:
    """A column called Test may name quizzes, or as well a pretest, or a split of the data."""
    if name := _shared_number(distinct_pairs(exercise.labels(), test.labels())):
        what = f"took {name!r} for the same exercise under each {test.header}"
        fix = f"If it is not, give --columns quiz={test.header}"
        test.table.notes.append(Note(test.table.source, f"{what}. {fix}"))


def _shared_number(pairs: list[tuple[str, str]]) -> str:
    """An exercise such as "Q1" that stands beside more than one quiz."""
    counts = Counter(name for name, _ in pairs if NUMBERED.fullmatch(name))
    return next((name for name, count in counts.items() if count > 1), "")


def _check_namesakes(name: Column, ids: Column) -> None:
    """An `id` that repeats within one name is a student's, or else a submission's."""
    owners = pd.Series([owner for owner, _ in distinct_pairs(name.labels(), ids.labels())])
    if len(owners) == len(ids.distinct[1]) < len(ids.data) and owners.duplicated().any():
        fix = f"give --columns student={ids.header}, and else --ignore {ids.header}"
        cause = f"has more than one {ids.header}. If those are students, {fix}"
        name.reject(name.where(owners[owners.duplicated()].iloc[0].__eq__), cause)


def _without(found: Columns, rows: Mask, why: str = "") -> Columns:
    if not rows.any():
        return found
    table = found["student"].table.select(list(found.values()))
    if why:
        table.note(rows, why)
    return dict(zip(found, table.without(rows).columns, strict=True))


def _not_answers(found: Columns) -> Mask:
    student, exercise = found["student"], found["exercise"]
    rows = student.where(student.header.__eq__) & exercise.where(exercise.header.__eq__)
    for one, other in ((student, exercise), (exercise, student)):
        if (unnamed := other.where("".__eq__)).any():
            rows |= unnamed & one.where(SUMMARY.fullmatch)
    return rows


def _ids(column: Column, fold: Callable[[str], str]) -> pd.Categorical:
    column.reject(column.where("".__eq__), "is blank. Fill it in on every row, or delete the row")
    if column.key in EMAILS.split():
        return column.labels(lambda text: fold(text).lower())
    return cells.ids(column, fold)


def _details(found: Columns, system: System) -> dict[str, Any]:
    details: dict[str, Any] = {
        role: found[role].labels() for role in ("response", "attempt") if role in found
    }
    if "tests" in found:
        details |= read_programs(found)
    if "concepts" in found:
        details["concepts"] = cells.concepts(found["concepts"], system.separator, system.no_concept)
    if "order" in found:
        details["order"] = cells.numbers(found["order"])
    if column := found.get("duration"):
        seconds = cells.numbers(column, cells.seconds)
        if (negative := seconds < 0).any():
            column.table.note(negative, "kept answers without their negative durations")
            seconds = np.where(negative, np.nan, seconds)
        details["duration"] = seconds / 1000 if column.key in MILLISECONDS else seconds
    return details


def _first(owners: pd.Categorical, column: Column | None) -> dict[str, str]:
    """For each student or exercise, the first in sorted order of the texts beside it."""
    if column is None:
        return {}
    pairs = distinct_pairs(owners, column.labels())
    return {owner: text for owner, text in sorted(pairs, reverse=True) if text}


def _exercises(found: Columns, answers: dict[str, Any]) -> list[Exercise]:
    """What the rows say of their exercises. Where quizzes share a "Q1", each gets its own."""
    if "quiz" in found:
        pairs = distinct_pairs(answers["exercise"], quiz := found["quiz"].labels())
        if _shared_number(pairs):
            both = answers["exercise"].codes.astype(np.int64) * len(quiz.categories) + quiz.codes
            own = [in_quiz(q, name) if q else name for name, q in pairs]
            answers["exercise"] = categorical(pd.factorize(both)[0], own)
    texts, keys, quizzes, sittings = (
        _first(answers["exercise"], found.get(r)) for r in ("text", "key", "quiz", "sitting")
    )
    return [
        Exercise(
            name,
            (),
            texts.get(name, ""),
            keys.get(name, ""),
            quizzes.get(name, ""),
            marks.is_yes(sittings.get(name, "")),
        )
        for name in texts | keys | quizzes
    ]
