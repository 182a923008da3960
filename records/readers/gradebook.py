"""Reading a table with a row a student: by its plan, and held against its own totals."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from shlex import quote as quoted

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...utils.arrays import Floats, Mask
from ...utils.errors import InputError
from ..cell_text import split_concepts
from ..exercise import Exercise
from ..read_summary import ColumnUse, FileSummary
from . import marks, moodle
from .cells import number
from .exercise_bank import listed_by_label
from .headers import LOG, SUMMARY, header_key, nth
from .layouts import GRADEBOOK, Layout, layout_of
from .options import ReadOptions
from .plan import IDENTITY, UNKNOWN, Plan, is_numbered, plan_of
from .questions import GradebookQuestion, candidates_of
from .saved_plan import plan_for
from .scoring import Grid, Sheet, read_grid
from .students import StudentRow, read_students
from .summary_rows import SummaryRows, quiz_column, split_summary_rows
from .table import InputTable
from .times import ParsedTimes, read_times, with_one_time

_MISSING_CODE = re.compile(r"-?(\d)\1*|-\d+|99\d")  # such as 9, 99, -1 and 888
_QUESTION_LABEL = re.compile(r"(?i)(q|question|item)[ ._]?\d+[a-z]?")
_MOST_CELLS = 200_000  # read in trying columns to leave out


@dataclass(frozen=True)
class Gradebook:
    """One quiz's marks. `responses` and the arrays of `grid` are by student and question."""

    table: InputTable
    layout: Layout
    student_rows: list[StudentRow]
    exercises: list[Exercise]
    grid: Grid
    responses: NDArray[np.object_]
    times: ParsedTimes | None
    attempts: list[str]
    is_version: bool = False

    @property
    def share(self) -> Floats:
        return self.grid.share


class Unreadable(InputError):
    """A refusal, with the plan that was tried, for the user to correct."""

    def __init__(self, message: str, summary: FileSummary | None = None) -> None:
        super().__init__(message)
        self.summary = summary


def is_gradebook(table: InputTable, options: ReadOptions) -> bool:
    if saved := plan_for(table.headers, options.layout):
        return saved.row == "student"
    options = _for_table(options, table)
    if (layout := layout_of(table)).question:
        return "exercise" not in options.columns
    if layout is not GRADEBOOK and not table.has(f"{LOG['correct']} {LOG['score']}"):
        return not options.columns.keys() & {"exercise", "correct"}
    if table.has(LOG["exercise"]) or "exercise" in options.columns:
        return False
    if moodle.has_marks(table) or moodle.lacks_marks(table):
        return True
    if sum(map(is_numbered, table.headers)) >= 2:
        return True
    if table.has(LOG["correct"]) or "correct" in options.columns:
        return False
    plan = plan_of(table, layout, options)
    asked = [c for use, c in zip(plan.uses, table.columns, strict=True) if use.question]
    marked = any(marks.is_mark(text) for column in asked for text in column.distinct[1])
    identified = bool(plan.columns(table, *IDENTITY))
    return bool(asked) and (layout is not GRADEBOOK or (identified and marked))


def refuse_transposed(table: InputTable) -> None:
    """Refuse a sheet whose rows are questions. A Q-matrix looks the same, so it isn't guessed."""
    roles = (LOG[role] for role in ("student", "correct", "score", "response"))
    if table.has(" ".join(roles)) or any(map(is_numbered, table.headers)):
        return
    first, *others = table.columns
    labels = [each for each in first.distinct[1] if not SUMMARY.fullmatch(each)]
    named = first.key in LOG["exercise"].split()
    asked = named or (not first.key and all(map(_QUESTION_LABEL.fullmatch, labels)))
    marked = all(any(map(marks.is_mark, each.distinct[1])) for each in others)
    if asked and marked and len(others) > 1 and len(first.distinct[1]) == len(table) > 1:
        raise InputError(
            f"{table.source}: its rows are questions, such as {first.texts()[0]!r}. If its columns "
            "are students, transpose the sheet. If they are concepts, give it as --exercises."
        )


def _for_table(options: ReadOptions, table: InputTable) -> ReadOptions:
    """Without the named columns that are another table's, such as the exercises'."""
    own = {role: name for role, name in options.columns.items() if table.has(header_key(name))}
    return replace(options, columns=own)


def read_gradebook(
    table: InputTable, options: ReadOptions, listed: Sequence[Exercise]
) -> tuple[list[Gradebook], FileSummary]:
    """One gradebook, or one for each quiz or version. A refusal names only fixes that work."""
    options = _for_table(options, table)
    table = table if options.columns else moodle.as_in_english(table)  # named headers stay
    layout = layout_of(table)
    table = with_one_time(layout.prepare(table), options.named)
    plan = plan_of(table, layout, options)
    try:
        return _read(table, layout, plan, options, listed)
    except InputError as error:
        fixes = "".join(f" {each}." for each in _working_fixes(table, layout, options, listed))
        uses = [replace(u, use="marks") if u.use == UNKNOWN else u for u in plan.uses]
        raise Unreadable(f"{error}{fixes}", _summary(table, layout, uses, "")) from error


def _read(
    table: InputTable, layout: Layout, plan: Plan, options: ReadOptions, listed: Sequence[Exercise]
) -> tuple[list[Gradebook], FileSummary]:
    marked = [bool(use.question) for use in plan.uses]
    table = marks.with_crosses(marks.without_codes(table, options.missing, marked), marked)
    books, asked = [], dict[str, GradebookQuestion]()
    versions = list(_versions(table, plan))
    for version in versions:
        version, rows = split_summary_rows(version, plan, options)
        for quiz in _quizzes(version, plan):
            book, questions = _read_quiz(Sheet(quiz, layout, plan, options), rows, listed)
            books.append(replace(book, is_version=len(versions) > 1))
            asked |= {each.label: each for each in questions}
    checks = "; ".join(str(book.grid.agreement) for book in books if book.grid.agreement)
    uses = [_as_read(use, asked.get(use.question)) for use in plan.uses]
    return books, _summary(table, layout, uses, checks)


def _versions(table: InputTable, plan: Plan) -> Iterator[InputTable]:
    """Versions may be shuffled, so each has its own exercises. A row of none belongs to all."""
    column = plan.columns(table, "version").get("version")
    names = [name for name in dict.fromkeys(column.texts() if column else ()) if name]
    if column is None or len(names) < 2:
        yield table
        return
    shared = column.where("".__eq__)
    students = split_summary_rows(replace(table.without(~shared), notes=[]), plan, ReadOptions())[0]
    pairs = zip(plan.uses, students.columns, strict=True)
    marked = [each.where(marks.is_unmarked) for use, each in pairs if use.question]
    students.columns[table.columns.index(column)].reject(
        ~np.all(marked, axis=0), "is blank. Say which version this student took"
    )
    for name in names:
        yield replace(
            table.without(~(shared | column.where(name.__eq__))), name=f"{table.name} {name}"
        )


def _quizzes(table: InputTable, plan: Plan) -> list[InputTable]:
    if not (quiz := quiz_column(table, plan)) or not len(table):
        return [table]
    names = dict.fromkeys(quiz.texts())
    return [replace(table.without(~quiz.where(n.__eq__)), name=n or table.name) for n in names]


def _read_quiz(
    sheet: Sheet, rows: SummaryRows, listed: Sequence[Exercise]
) -> tuple[Gradebook, list[GradebookQuestion]]:
    table, plan, options = sheet.table, sheet.plan, sheet.options
    labels = [use.question for use in plan.uses if use.question]
    known = listed_by_label(listed, table.name, labels)
    candidates = candidates_of(table, plan, rows, known, options)
    student_rows = read_students(table, plan.columns(table, *IDENTITY), sheet.layout is GRADEBOOK)
    if sheet.layout is GRADEBOOK:
        _refuse_long_format(table, student_rows, candidates)
    asked, grid = read_grid(sheet, candidates)
    exercises = [
        Exercise(q.label, split_concepts(rows.concepts.get(q.cells.header, "")), q.text, q.key)
        for q in asked
    ]
    responses = np.column_stack([np.array(q.responses(), object) for q in asked])
    if any(_naming_column(q) for q in asked):
        exercises, grid, responses = _by_question(asked, grid, responses)
    details = plan.columns(table, "time", "attempt", "started")
    clock = details.get("time") or (details.get("started") if sheet.layout is GRADEBOOK else None)
    times = clock and read_times(clock, options.dates)
    labels = [list(details["attempt"].texts())] if "attempt" in details else []
    if "started" in details:  # by its minute, which is the same in any language and time format
        labels.append([each.partition(":")[2][:2] or each for each in details["started"].texts()])
    attempts = list(map(" ".join, zip(*labels, strict=True))) or [""] * len(table)
    book = Gradebook(table, sheet.layout, student_rows, exercises, grid, responses, times, attempts)
    return book, asked


def _naming_column(question: GradebookQuestion) -> str | None:
    return next((use for use in ("question id", "text") if use in question.columns), None)


def _by_question(
    asked: list[GradebookQuestion], grid: Grid, responses: NDArray[np.object_]
) -> tuple[list[Exercise], Grid, NDArray[np.object_]]:
    """Where cells name the question, a place may hold another one for each student."""
    uses = [_naming_column(q) for q in asked]
    names = np.column_stack(
        [
            q.columns[use].texts() if use else [q.label] * len(responses)
            for q, use in zip(asked, uses, strict=True)
        ]
    )
    row, place = np.nonzero(names != "")
    cells = pd.Series(names[row, place])
    copies = cells.groupby([row, cells]).cumcount() + 1
    column, labels = pd.factorize(np.array(list(map(nth, names[row, place], copies)), object))
    first = np.unique(column, return_index=True)[1]

    def moved(values: np.ndarray, blank: object) -> np.ndarray:
        result = np.full((len(names), len(labels)), blank, values.dtype)
        result[row, column] = values[row, place]
        return result

    exercises = [
        Exercise(str(label), (), str(text) if uses[n] == "text" else asked[n].text)
        for label, text, n in zip(labels, cells.iloc[first], place[first], strict=True)
    ]
    marked = {name: moved(getattr(grid, name), np.nan) for name in ("share", "score")}
    blanks: Mapping[str, Mask] = {
        name: moved(getattr(grid, name), False) for name in ("skipped", "blank")
    }
    return exercises, replace(grid, **marked, **blanks), moved(responses, "")


def _as_read(use: ColumnUse, question: GradebookQuestion | None) -> ColumnUse:
    """A column's use, now that its cells have been seen."""
    if not use.question:
        return use
    if question is None:
        return ColumnUse(use.header, "unused")
    kind = "marks" if use.use == UNKNOWN else use.use
    kind = "response" if kind == "marks" and "marks" not in question.columns else kind
    return replace(use, use=kind, maximum=question.maximum, key=question.key)


def _summary(table: InputTable, layout: Layout, uses: list[ColumnUse], check: str) -> FileSummary:
    labels = list(dict.fromkeys(use.question for use in uses if use.question))
    columns = {use.use: use.header for use in uses if not use.question and use.use != "unused"}
    if labels:
        columns["exercise"] = f"{labels[0]} to {labels[-1]}" if labels[1:] else labels[0]
    unused = tuple(use.header for use in uses if use.use == "unused" and use.header)
    return FileSummary(
        table.source, layout.name, columns, unused, True, "student", tuple(uses), check
    )


def _working_fixes(
    table: InputTable, layout: Layout, options: ReadOptions, listed: Sequence[Exercise]
) -> Iterator[str]:
    """The first few changes of options with which the table reads, and agrees with its totals."""
    found = 0
    for words, changes in _possible_fixes(table, plan_of(table, layout, options), options):
        changed = replace(options, **changes)
        kept = [c for c in table.columns if c.key not in map(header_key, changed.ignore)]
        trial = replace(table.select(kept), notes=[])
        try:
            books, _ = _read(trial, layout, plan_of(trial, layout, changed), changed, listed)
        except InputError:
            continue
        if all(not book.grid.agreement or book.grid.agreement.share == 1 for book in books):
            yield words
            if (found := found + 1) == 2:
                return


def _possible_fixes(
    table: InputTable, plan: Plan, options: ReadOptions
) -> Iterator[tuple[str, Mapping[str, object]]]:
    pairs = [
        (u, c) for u, c in zip(plan.uses, table.columns, strict=True) if u.use in ("marks", UNKNOWN)
    ]
    cells = {text for _, column in pairs for text in column.distinct[1]}
    codes = [t for t in sorted(cells) if _MISSING_CODE.fullmatch(t) and t not in ("0", "1")]
    words = sorted(t for t in cells if not (marks.is_mark(t) or marks.is_unmarked(t)))
    for code in [c for c in codes if c[0] in "-9" or c[1:]][:3] + (
        words if len(words) == 1 else []
    ):
        missing = {"missing": (*options.missing, code)}
        yield f"If {code} stands for no answer, give --missing={quoted(code)}", missing
    evident = [n for n, (use, _) in enumerate(pairs) if use.use == "marks"] or [0, len(pairs)]
    highest = {
        use.question: float(np.fmax.reduce(column.map(number, float), initial=1))
        for use, column in pairs[evident[0] : evident[-1] + 1]
        if use.maximum is None and options.maximum_of(use.question) is None
    }
    if any(each > 1 for each in highest.values()) or (highest and "-1" in cells):
        maxima = ",".join(f"{label}={most:g}" for label, most in highest.items())
        fix = "Give each question's full marks, in a row named Points or as --max-score"
        yield f"{fix} {quoted(maxima)} (these are the highest marks given)", {"max_score": highest}
    affordable = min(20, _MOST_CELLS // (len(table) * len(pairs) + 1))
    for use, _ in [pair for pair in pairs if pair[0].use == UNKNOWN][:affordable]:
        ignored = {"ignore": (*options.ignore, use.header)}
        yield f"If {use.header!r} is no question, give --ignore {quoted(use.header)}", ignored


def _refuse_long_format(
    table: InputTable, student_rows: list[StudentRow], candidates: list[GradebookQuestion]
) -> None:
    """Refuse a log with a row an answer whose unknown headers made it look like a gradebook."""
    students = len({(student_row.keys, student_row.name) for student_row in student_rows})
    if students == len(student_rows) or any(each.evident for each in candidates):
        return
    cells = (text for each in candidates for text in each.cells.distinct[1])
    worded = not all(marks.is_mark(text) or marks.is_unmarked(text) for text in cells)
    if 2 * students <= len(student_rows) and (worded or len(candidates) <= 2):
        raise table.missing("exercise", " Name them with --columns exercise=HEADER,correct=HEADER.")
