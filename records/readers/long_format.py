"""Reading a table with a row an answer."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...utils.arrays import Floats, Mask
from ..cell_text import to_half_width
from ..exercise import Exercise
from ..other_columns import OtherColumns
from ..read_summary import FileSummary, ReadNote
from ..verdicts import read_verdicts, write_verdicts
from . import cells, marks
from .answer_keys import is_missing, mark_of
from .column_roles import find_log_columns, shared_number
from .exercise_tables import conflict_message, quiz_question_id, same_detail
from .formats import MILLISECONDS, LogFormat
from .headers import EMAILS, LOG, SUMMARY, header_key
from .marks import MarkColumn, read_marks
from .options import ReadOptions
from .saved_plan import plan_for
from .table import InputColumn, InputTable, RoleColumns, TableAnswers, categorical, distinct_pairs
from .times import read_times, with_one_time
from .unused_columns import keep_unused

_TOTAL = re.compile(r"(?i)((grand|overall) )?total( (score|points|marks))?")
_LABELS = ("student", "exercise", "correct", "concepts", "response")


def read_long_table(
    table: InputTable, log_format: LogFormat, options: ReadOptions, listed: Sequence[Exercise]
) -> tuple[TableAnswers, FileSummary]:
    """The answers of one table. The `listed` keys grade a log with responses alone."""
    table, options = _as_planned(log_format.prepare(table), options)
    table = with_one_time(table, options.named)
    found = find_log_columns(table, log_format, options)
    if options.missing:
        coded = [found.get(role) for role in ("correct", "score", "response")]
        table = marks.without_codes(table, options.missing, [c in coded for c in table.columns])
        found = find_log_columns(replace(table, notes=[]), log_format, options)
        found = {
            role: replace(c, table=replace(c.table, notes=table.notes)) for role, c in found.items()
        }
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for column in {found[role] for role in _LABELS if role in found}:
            column.start_encoding(pool)
    summary = table.summary(log_format.name, found)
    others = keep_unused(table, summary.unused, log_format, options)
    summaries = _summary_rows(found)
    found = _without(found, summaries, "set aside summary rows and repeated headers")
    dropped = [summaries]
    if "max" in found:
        worthless = found["max"].where(lambda text: cells.number(text) == 0)
        found = _without(found, worthless, "set aside answers that are worth no points")
        dropped.append(worthless)
    outcomes, pass_mark = (
        _read_outcomes(found, options, listed),
        options.pass_mark or log_format.pass_mark,
    )
    if options.blank == "wrong":
        outcomes, others = _with_blanks_wrong(outcomes, found, others)
    verdicts, shares = outcomes.verdicts, outcomes.verdicts.shares
    unmarked = verdicts.where(np.isnan(shares))
    found["student"].table.note(verdicts.ungraded, marks.UNGRADED)
    found["student"].table.note(unmarked & ~verdicts.ungraded, marks.UNANSWERED)
    found, kept = _without(found, unmarked), ~unmarked if unmarked.any() else ...
    for rows in (*dropped, unmarked):
        others = others.take(~rows) if rows.any() else others
    answers: dict[str, Any] = {"student": _ids(found["student"], to_half_width)}
    answers["exercise"] = _ids(found["exercise"], str)
    answers["correct"] = verdicts.where(marks.passes(shares, pass_mark))[kept]
    if outcomes.scores is not None:
        answers["score"] = outcomes.scores[kept]
    answers |= _details(found, log_format)
    exercises = _exercises(found, answers)
    times = read_times(found["time"], options.dates) if "time" in found else None
    if times:
        answers |= {"time": times.values} | (
            {"swapped": times.swapped} if times.ambiguous_date else {}
        )
    return TableAnswers(
        table.source,
        pd.DataFrame(answers, copy=False),
        dated=bool(times and times.dated),
        ambiguous_date=times.ambiguous_date if times else "",
        names=_first_text(answers["student"], found.get("name")),
        exercises=exercises,
        pass_mark=pass_mark if ((shares > 0) & (shares < 1)).any() else None,
        other_columns=others if others.headers else None,
    ), summary


def _as_planned(table: InputTable, options: ReadOptions) -> tuple[InputTable, ReadOptions]:
    """With the uses in the user's plan as named columns, and its unused ones barred from a role."""
    if not (plan := plan_for(table.headers, options.layout)):
        return table, options
    uses = [each for each in plan.uses if table.has(header_key(each.header))]
    unused = {header_key(each.header) for each in uses if each.use == "unused"}
    unused &= set(" ".join(LOG.values()).split())
    named = {each.use: each.header for each in uses if each.use != "unused"}
    kept = table.select([column for column in table.columns if column.key not in unused])
    return kept, replace(options, columns=named | dict(options.columns))


def _with_blanks_wrong(
    outcomes: "_OutcomeColumns", found: RoleColumns, others: OtherColumns
) -> tuple["_OutcomeColumns", OtherColumns]:
    cells = next(found[role] for role in ("correct", "score", "response") if role in found)
    share = outcomes.verdicts.share
    blank = np.isnan(share) & cells.where(marks.is_left_blank)
    scores = None if outcomes.scores is None else np.where(blank, 0, outcomes.scores)
    verdicts = MarkColumn(np.where(blank, 0, share), outcomes.verdicts.ungraded)
    return _OutcomeColumns(verdicts, scores), others.with_skipped(blank)


def _without(found: RoleColumns, rows: Mask, why: str = "") -> RoleColumns:
    if not rows.any():
        return found
    table = found["student"].table.select(list(found.values()))
    if why:
        table.note(rows, why)
    return dict(zip(found, table.without(rows).columns, strict=True))


def _summary_rows(found: RoleColumns) -> Mask:
    """The rows that repeat the header, or hold a total or an average."""
    student, exercise = found["student"], found["exercise"]
    rows = student.where(student.header.__eq__) & exercise.where(exercise.header.__eq__)
    for one, other in ((student, exercise), (exercise, student)):
        if (unnamed := other.where("".__eq__)).any():
            rows |= unnamed & one.where(SUMMARY.fullmatch)
    if exercise != found.get("concepts"):
        rows |= exercise.where(_TOTAL.fullmatch)
    return rows


def _ids(column: InputColumn, fold: Callable[[str], str]) -> pd.Categorical:
    column.reject(column.where("".__eq__), "is blank. Fill it in on every row, or delete the row")
    if column.key in EMAILS.split():
        return column.labels(lambda text: fold(text).lower())
    return cells.ids(column, fold)


def _details(found: RoleColumns, log_format: LogFormat) -> dict[str, Any]:
    details: dict[str, Any] = {
        role: found[role].labels() for role in ("response", "attempt") if role in found
    }
    if "tests" in found:
        details |= _read_programs(found)
    if "concepts" in found:
        details["concepts"] = cells.concepts(
            found["concepts"], log_format.separator, log_format.no_concept
        )
    if "order" in found:
        details["order"] = cells.numbers(found["order"])
    if column := found.get("duration"):
        seconds = cells.numbers(column, cells.seconds)
        if (negative := seconds < 0).any():
            column.table.note(negative, "kept answers without their negative durations")
            seconds = np.where(negative, np.nan, seconds)
        details["duration"] = seconds / 1000 if column.key in MILLISECONDS else seconds
    return details


def _first_text(owners: pd.Categorical, column: InputColumn | None) -> dict[str, str]:
    """For each student or exercise, the alphabetically first text in its rows of the column."""
    if column is None:
        return {}
    pairs = distinct_pairs(owners, column.labels())
    return {owner: text for owner, text in sorted(pairs, reverse=True) if text}


def _note_conflicts(
    exercises: pd.Categorical, column: InputColumn, detail: str, chosen: dict[str, str]
) -> None:
    """Report the exercises whose rows give another text or key than the `chosen` one."""
    cells = column.labels()
    conflicts = [
        (exercise, cell)
        for exercise, cell in distinct_pairs(exercises, cells)
        if not same_detail(detail, cell, chosen.get(exercise, ""))
    ]
    if conflicts:
        exercise, cell = conflicts[0]
        row = np.argmax((exercises == exercise) & (cells == cell))
        what = conflict_message(detail, exercise, cell, chosen[exercise], "another row")
        count = len({exercise for exercise, _ in conflicts})
        column.table.notes.append(
            ReadNote(column.table.source, what, count, column.table.place(row))
        )


def _exercises(found: RoleColumns, answers: dict[str, Any]) -> list[Exercise]:
    """What the rows say of their exercises. Where quizzes share a "Q1", each gets its own."""
    if "quiz" in found:
        pairs = distinct_pairs(answers["exercise"], quiz := found["quiz"].labels())
        if shared_number(pairs):
            both = answers["exercise"].codes.astype(np.int64) * len(quiz.categories) + quiz.codes
            own = [quiz_question_id(q, name) if q else name for name, q in pairs]
            answers["exercise"] = categorical(pd.factorize(both)[0], own)
    texts, keys, quizzes, sittings = (
        _first_text(answers["exercise"], found.get(r)) for r in ("text", "key", "quiz", "sitting")
    )
    for role, chosen in (("text", texts), ("key", keys)):
        if role in found:
            _note_conflicts(answers["exercise"], found[role], role, chosen)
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


@dataclass(frozen=True)
class _OutcomeColumns:
    """`verdicts` decide right or wrong. `scores` is None if no row has a score."""

    verdicts: MarkColumn
    scores: Floats | None


def _read_outcomes(
    found: RoleColumns, options: ReadOptions, listed: Sequence[Exercise]
) -> _OutcomeColumns:
    """A `correct` column outranks the score beside it, unless the user gives a pass mark."""
    if "score" not in found and "correct" not in found:
        return _OutcomeColumns(_graded_by_key(found, listed), None)
    if "score" not in found:
        correct = read_marks(found["correct"], _maximum(found, "correct", options))
        scores = marks.partial_credit(correct.shares)
        return _OutcomeColumns(correct, None if np.isnan(scores).all() else scores[correct.codes])
    score = read_marks(found["score"], _maximum(found, "score", options))
    if "correct" not in found:
        return _OutcomeColumns(score, score.share)
    correct = read_marks(found["correct"], None)
    first, second = (score, correct) if options.pass_mark else (correct, score)
    shares = _either(first.share, second.share)
    verdicts = MarkColumn(shares, (score.ungraded | correct.ungraded) & np.isnan(shares))
    return _OutcomeColumns(
        verdicts, _either(score.share, marks.partial_credit(correct.shares)[correct.codes])
    )


def _either(first: Floats, second: Floats) -> Floats:
    return np.where(np.isnan(first), second, first)


def _maximum(found: RoleColumns, role: str, options: ReadOptions) -> float | Floats | None:
    given = options.max_score
    if isinstance(given, Mapping):
        given = found["exercise"].map(lambda name: options.maximum_of(name) or 1, float)
    if "max" not in found:
        return given
    stated = cells.numbers(found["max"])
    maximum = np.where(np.isnan(stated), np.nan if given is None else given, stated)
    found["max"].reject(~(maximum > 0) & found[role].where(marks.is_mark), "is no maximum")
    return maximum


def _graded_by_key(found: RoleColumns, listed: Sequence[Exercise]) -> MarkColumn:
    response, exercise = found["response"], found["exercise"]
    known = {each.id: each for each in listed if each.answer}
    if not known and "key" not in found:
        fix = " Name it with --columns correct=HEADER, or give answer keys with --exercises."
        raise response.table.missing("correct", fix)
    ids = cells.ids(exercise)
    each = [known.get(name, Exercise(name)) for name in ids.categories]
    keys = np.array([one.answer for one in each], object)[ids.codes]
    if "key" in found:
        keys = np.where(found["key"].where(bool), found["key"].map(str), keys)
    exercise.reject((keys == "") & ~response.where(is_missing), "has no answer key")
    texts = np.array([one.text for one in each], object)[ids.codes]
    texts = np.where(texts == "", found["text"].map(str), texts) if "text" in found else texts
    shares = np.fromiter(map(mark_of, response.texts(), keys, texts), float)
    return MarkColumn(shares, np.zeros(len(shares), dtype=bool))


def _read_programs(found: RoleColumns) -> dict[str, pd.Categorical]:
    """The verdicts in their standard form, and each program exactly as it was written."""
    tests = found["tests"].labels(lambda cell: write_verdicts(read_verdicts(cell)))
    if "response" not in found:
        return {"tests": tests}
    codes, tidied = found["response"].distinct
    exact = codes.astype(np.int64) + len(tidied) * found["tests"].where(bool)
    return {"tests": tests, "response": categorical(exact, tidied + found["response"].verbatim())}
