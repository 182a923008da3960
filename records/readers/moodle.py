"""Moodle's quiz reports in any language. Columns are recognised by position, not by name.

After the student's details come the state, the start, the end, the time taken and the grade. The
grades report then has a column of marks for each question.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ...utils.errors import InputError
from ...utils.progress import progress
from ..read_summary import ReadNote
from .arrow import to_arrow
from .headers import NUMBERED
from .marks import is_mark, is_unmarked
from .table import InputColumn, InputTable

_OUT_OF = r"/ ?(\d+(?:[.,]\d+)?)"
_GRADE = re.compile(rf"\D+{_OUT_OF}")
_QUESTION = re.compile(rf"\D{{0,12}}(\d+(?:[a-z]\b|\.\d+|\(\w+\))?)\D{{0,12}}{_OUT_OF}")
_MOMENT = re.compile(r".*\d{4}.*\d[:.]\d\d.*")
_MINUTES = re.compile(r"(?<=\d):([0-5]\d)(?::([0-5]\d))?")
_TRIES = 2  # dates that may fail before their language counts as unknown
_ATTEMPT = 4  # columns before the grade
# A download is named course-quiz-grades, and a browser numbers the second.
_GRADES = (
    "grades|bewertung(?:en)?|calificaciones|notes?|notas|valutazioni|cijfers|oceny|оценки|成绩"
)
_COURSE_AND_QUIZ = r"[^-]+-((?:[^-]|(?<= )-)+)|(.+-.+)"  # the quiz alone, if hyphens leave no doubt
_FILE_NAME = re.compile(rf"(?i)(?:{_COURSE_AND_QUIZ})-(?:{_GRADES})(?: ?\(\d+\)|-\d)?")
_FIX = (
    "In the quiz, open Results, then Grades, set 'Marks for each question' to Yes, "
    "and download that table"
)


def has_marks(table: InputTable) -> bool:
    return _grade_at(table) is not None and any(map(_QUESTION.fullmatch, table.headers))


def lacks_marks(table: InputTable) -> bool:
    """Whether it is the responses report, or the grades report without the questions."""
    grade = _grade_at(table)
    if grade is None or has_marks(table):
        return False
    after = table.headers[grade + 1 :]  # feedback at most, or a "Response 1"
    responses = any(re.fullmatch(r"\D+1", each) and not NUMBERED.fullmatch(each) for each in after)
    return responses or (len(after) < 2 and not any(map(NUMBERED.fullmatch, after)))


def as_in_english(table: InputTable) -> InputTable:
    """A grades report with English headers and its quiz's name. Any other table is unchanged."""
    if lacks_marks(table):
        raise InputError(f"{table.source}: this report has no marks for each question. {_FIX}.")
    if (grade := _grade_at(table)) is None or not has_marks(table):
        return table
    if named := _FILE_NAME.fullmatch(table.name):
        table = replace(table, name=named[1] or named[2])
    *who, state, started, ended, _, total = table.columns[: grade + 1]
    if table.has("startedon started") or not ended.where(_MOMENT.fullmatch).any():
        return table
    columns = {"Last name": who[0], "First name": who[1]}
    columns |= {"Email address" if _holds_emails(each) else each.header: each for each in who[2:]}
    data = {header: column.data for header, column in columns.items()}
    finished = np.where(ended.where(is_unmarked), "In progress", "Finished")
    states = np.where(started.where(is_unmarked), state.texts(), finished)
    data["State"] = to_arrow(states.tolist())
    data["Started"] = started.data
    if times := _iso_times(ended):
        data["Completed"] = to_arrow(times)
    data[f"Grade/{total.header.rpartition('/')[2]}"] = total.data
    for column in table.columns[grade + 1 :]:
        if question := _QUESTION.fullmatch(column.header):
            data[f"Q. {question[1]} /{question[2]}"] = to_arrow(column.map(_mark).tolist())
    return replace(table, headers=list(data), data=list(data.values()))


def download_of(file: Path) -> Path | None:
    """The folder, course and quiz, if the file has the name that Moodle gave it."""
    named = _FILE_NAME.fullmatch(file.stem)
    return named and file.with_name(file.stem[: max(named.end(1), named.end(2))])


def _grade_at(table: InputTable) -> int | None:
    """Where the grade is, if the table is one of Moodle's reports on a quiz's attempts."""
    grade = next((n for n, each in enumerate(table.headers) if _GRADE.fullmatch(each)), 0)
    if grade < 2 + _ATTEMPT:
        return None
    state, started = table.columns[grade - _ATTEMPT :][:2]
    dated, filled = started.where(_MOMENT.fullmatch), ~started.where(is_unmarked)
    usual = dated.any() and 2 * dated.sum() >= filled.sum() and not state.where(is_mark).any()
    return grade if usual else None


def _holds_emails(column: InputColumn) -> bool:
    return bool(column.where(re.compile(r"\S+@\S+").fullmatch).any())


def _mark(cell: str) -> str:
    """The only words in a column of marks say that the answer is still to be graded."""
    return cell if is_mark(cell) or is_unmarked(cell) else "Requires grading"


def _iso_times(column: InputColumn) -> list[str] | None:
    """The column's dates in ISO 8601, or None if the first ones are in no known language."""
    read, found = _date_reader(), dict[str, str | None]()
    for text in progress([t for t in column.distinct[1] if not is_unmarked(t)], "Reading dates"):
        found[text] = read(text) if _MOMENT.fullmatch(text) else None
        if found[text] is None and (len(found) > _TRIES or any(found.values())):
            break
    if not any(found.values()):
        what = f"can't read the date {next(iter(found))!r}, so quizzes are in the files' order"
        column.table.notes.append(ReadNote(column.table.source, what))
        return None
    unread = column.where(lambda text: found.get(text, "") is None)
    column.reject(unread, "is not a date like the others. Correct it")
    return [found.get(text) or "" for text in column.texts()]


def _date_reader() -> Callable[[str], str | None]:
    """A function from a date in words to ISO 8601. Dates in figures are left as they are.

    The parser is slow, so each hour is parsed once, and the minutes are added to it.
    """

    @cache
    def parser() -> Any:
        from dateparser.date import DateDataParser

        settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
        return DateDataParser(settings=settings, try_previous_locales=True)  # pyright: ignore

    parse = cache(lambda text: parser().get_date_data(text).date_obj)

    def read(text: str) -> str | None:
        if re.match(r"\d+[/.-]\d", text):
            return text
        clock = _MINUTES.search(text)
        moment = parse(_MINUTES.sub(":00", text, count=1))
        if moment and clock:
            moment += timedelta(minutes=int(clock[1]), seconds=int(clock[2] or 0))
        return moment and moment.isoformat()

    return read
