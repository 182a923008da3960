"""A table with a row a student and a column a question."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...utils.arrays import Floats
from ..cell_text import split_concepts
from ..exercise import Exercise
from ..read_summary import FileSummary, ReadNote
from . import marks, moodle, questions
from .headers import LOG
from .options import ReadOptions
from .questions import CANVAS, GRADEBOOK, MOODLE, QuestionColumns
from .students import StudentRow, identity_columns, read_students
from .summary_rows import SummaryRows, finished_attempts, quiz_column, split_summary_rows
from .table import InputTable
from .times import ParsedTimes, read_times, with_one_time

_DETAILS = {
    "time": f"completed {LOG['time']} startedon started",
    "attempt": LOG["attempt"],
    "quiz": LOG["quiz"],
}


@dataclass(frozen=True)
class Gradebook:
    """One quiz's marks.

    `share`, `score` and `responses` have a row a student and a column a question.
    `share` is the share of full marks. `score` is the same, but NaN for a plain right or wrong.
    """

    table: InputTable
    log_format: str
    student_rows: list[StudentRow]
    exercises: list[Exercise]
    share: Floats
    score: Floats
    responses: NDArray[np.object_]
    times: ParsedTimes | None
    attempts: list[str]


def is_gradebook(table: InputTable, options: ReadOptions) -> bool:
    if table.has(LOG["exercise"]) or "exercise" in options.columns:
        return False
    if moodle.has_marks(table) or moodle.lacks_marks(table):
        return True
    numbered = sum(map(questions.is_numbered, table.headers))
    if numbered >= 2 or questions.gradebook_format(table) != GRADEBOOK:
        return True
    found = identity_columns(table, GRADEBOOK, options.columns)
    if not found or table.has(LOG["correct"]) or "correct" in options.columns:
        return False
    candidates = questions.find_questions(table, GRADEBOOK, found.values())
    return any(marks.is_mark(text) for each in candidates for text in each.marks.distinct[1])


def read_gradebook(
    table: InputTable, options: ReadOptions, keys: Mapping[str, str]
) -> tuple[list[Gradebook], FileSummary]:
    """One gradebook, or one for each value of a `quiz` column."""
    table = table if options.columns else moodle.as_in_english(table)  # named headers stay
    log_format = questions.gradebook_format(table)
    table, summary_rows = split_summary_rows(table, log_format, options)
    if log_format == MOODLE:
        table = finished_attempts(table)
    table = with_one_time(table, options.named)
    quiz = quiz_column(table, options)
    tables = [table]
    if quiz and len(table):
        options = replace(options, columns={**options.columns, "quiz": quiz.header})
        names = dict.fromkeys(quiz.texts())
        tables = [
            replace(table.without(~quiz.where(n.__eq__)), name=n or table.name) for n in names
        ]
    read = [_read_quiz(each, log_format, summary_rows, options, keys) for each in tables]
    return [book for book, _ in read], read[0][1]


def _read_quiz(
    table: InputTable,
    log_format: str,
    summary_rows: SummaryRows,
    options: ReadOptions,
    keys: Mapping[str, str],
) -> tuple[Gradebook, FileSummary]:
    who = identity_columns(table, log_format, options.columns)
    details = table.find_columns(
        _DETAILS, {r: h for r, h in options.columns.items() if r in _DETAILS}
    )
    candidates = questions.find_questions(table, log_format, [*who.values(), *details.values()])
    asked = _marked_questions(
        [_with_key_and_maximum(q, summary_rows, keys, options) for q in candidates],
        table,
        summary_rows,
    )
    student_rows = read_students(table, who)
    if log_format == GRADEBOOK:
        _refuse_long_format(table, student_rows, candidates)
    share, score = _marks(asked, table, log_format)
    blank = np.full(len(table), "", dtype=object)
    exercises = [
        Exercise(
            q.label, split_concepts(summary_rows.concepts.get(q.marks.header, "")), q.text, q.key
        )
        for q in asked
    ]
    responses = np.column_stack([q.responses.map(str) if q.responses else blank for q in asked])
    times = read_times(details["time"], options.dates) if "time" in details else None
    summary = table.summary(log_format, who | details)
    used = {column.header for q in asked for column in (q.marks, q.responses) if column}
    span = f"{asked[0].label} to {asked[-1].label}" if asked[1:] else asked[0].label
    summary = replace(
        summary,
        columns={**summary.columns, "exercise": span},
        unused=tuple(name for name in summary.unused if name not in used),
    )
    attempts = details["attempt"].texts() if "attempt" in details else [""] * len(table)
    book = Gradebook(
        table, log_format, student_rows, exercises, share, score, responses, times, attempts
    )
    return book, summary


def _with_key_and_maximum(
    question: QuestionColumns,
    summary_rows: SummaryRows,
    keys: Mapping[str, str],
    options: ReadOptions,
) -> QuestionColumns:
    """The question with its maximum, and with its key if its cells are responses, not marks."""
    column = question.marks
    maximum = summary_rows.maxima.get(column.header, question.maximum)
    question = replace(question, maximum=options.max_score if maximum is None else maximum)
    key = summary_rows.keys.get(column.header, "")
    if not key and not question.responses and not any(map(marks.is_mark, column.distinct[1])):
        key = keys.get(question.label, "")
    return replace(question, key=key, responses=column) if key else question


def _marked_questions(
    candidates: list[QuestionColumns], table: InputTable, summary_rows: SummaryRows
) -> list[QuestionColumns]:
    """The candidates without columns of text, facts about students, and those worth no points."""
    asked = []
    numbered = [n for n, q in enumerate(candidates) if questions.is_numbered(q.marks.header)]
    for position, question in enumerate(candidates):
        column, values = question.marks, question.marks.distinct[1]
        wordy = not (
            question.key or any(map(marks.is_mark, values)) or all(map(marks.is_unmarked, values))
        )
        if wordy and questions.is_numbered(column.header):
            fix = "If cells are chosen options, add a row named Key, or give keys with --exercises"
            column.reject(~column.where(marks.is_unmarked), f"is not a mark. {fix}")
        early = len(numbered) > 1 and position < numbered[0] and not question.responses
        why = ""
        if wordy or question.maximum == 0:
            why = "holds no marks" if wordy else "is worth no points"
        elif early and not (
            column.header in summary_rows.maxima or re.search(r"\d", column.header)
        ):
            fix = f"If it is one, give its full marks, as in '{question.label} /1'"
            why = f"stands before the numbered questions. {fix}"
        if why:
            table.notes.append(ReadNote(table.source, f"set aside {question.label!r}, which {why}"))
        else:
            asked.append(question)
    if not asked:
        raise table.missing("exercise", " No column holds the marks of a question either.")
    return asked


def _refuse_long_format(
    table: InputTable, student_rows: list[StudentRow], candidates: list[QuestionColumns]
) -> None:
    """Refuse a log with a row an answer whose unknown headers made it look like a gradebook."""
    students = len({(student_row.keys, student_row.name) for student_row in student_rows})
    if students == len(student_rows) or any(map(questions.is_numbered, table.headers)):
        return
    cells = (text for each in candidates for text in each.marks.distinct[1])
    worded = not all(marks.is_mark(text) or marks.is_unmarked(text) for text in cells)
    if 2 * students <= len(student_rows) and (worded or len(candidates) <= 2):
        raise table.missing("exercise", " Name them with --columns exercise=HEADER,correct=HEADER.")


def _marks(
    asked: list[QuestionColumns], table: InputTable, log_format: str
) -> tuple[Floats, Floats]:
    read = [_marks_of(question, log_format) for question in asked]
    share = np.column_stack([each.share for each in read])
    ungraded = np.column_stack([each.ungraded for each in read])
    absent = (~np.isnan(share) | ungraded).sum(axis=1) == 0
    table.note(absent, "set aside rows with no marks, as absences")
    for cells, what in (
        (ungraded, marks.UNGRADED),
        (np.isnan(share) & ~ungraded & ~absent[:, None], marks.UNANSWERED),
    ):
        if cells.any():
            table.notes.append(
                ReadNote(
                    table.source, what, int(cells.sum()), table.place(cells.any(axis=1).argmax())
                )
            )
    scored = np.array([q.maximum is not None and not q.key for q in asked])
    return share, np.where(scored, share, marks.partial_credit(share))


def _marks_of(question: QuestionColumns, log_format: str) -> marks.MarkColumn:
    column = question.marks
    if question.key:
        share = column.map(lambda text: marks.matches(text, question.key), float)
        return marks.MarkColumn(share, np.zeros(len(share), dtype=bool))
    read = marks.read_marks(column, question.maximum, clip=log_format != GRADEBOOK)
    if log_format == CANVAS and question.responses:  # it gives 0 points to a question left blank
        skipped = question.responses.where("".__eq__) & (read.share == 0)
        waiting = question.responses.where(bool) & np.isnan(read.share)
        return marks.MarkColumn(np.where(skipped, np.nan, read.share), waiting)
    return read
