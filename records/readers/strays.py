"""Tables that lie in a folder of answers: whykt's own outputs, and Moodle's other downloads."""

import re

from . import moodle
from .gradebook import is_gradebook
from .headers import LOG
from .options import ReadOptions
from .questions import MOODLE, is_numbered, states_maximum, system_of
from .table import Table

KEY = ["shown_as", "id", "name"]  # of `report --hide-names`
SHEET = ["exercise", "concepts", "text", "answer", "quiz"]  # of the report's exercises to tag
_ANSWER = ["student", "exercise", "correct"]
_PREDICTED = re.compile(r"p|p_.+|predict(ion|ed)(_.+)?")


def is_output(table: Table) -> bool:
    """A key to hidden names, a sheet not yet filled in, mastery, scores, traces or predictions."""
    headers = list(table.headers)
    if headers[:3] == _ANSWER or headers[:4] == ["row", *_ANSWER]:  # the row of a comparison
        logged = table.has(LOG["time"]) or table.has(LOG["concepts"])  # as predictions never are
        return not logged and any(map(_PREDICTED.fullmatch, headers))
    if "correct" in headers and "probability" not in headers:
        return False
    return (
        headers == KEY
        or is_blank_sheet(table)
        or (headers[:1] == ["student"] and {"concept", "mastery"} <= {*headers})
        or {"model", "select", "shots"} <= {*headers}
        or (headers[:2] == _ANSWER[:2] and {"probability", "explanation"} <= {*headers})
    )


def is_blank_sheet(table: Table) -> bool:
    return list(table.headers) == SHEET and not any(c.where(bool).any() for c in table.columns[1:4])


def latest_sheet_first(tables: list[tuple[Table, bool]]) -> list[tuple[Table, bool]]:
    """The first table to tag an exercise counts, and each sheet starts from the one before it."""
    sheets = [pair for pair in tables if list(pair[0].headers) == SHEET]
    return [sheets.pop() if list(pair[0].headers) == SHEET else pair for pair in tables]


def is_moodle_quiz(table: Table) -> bool:
    return system_of(table) == MOODLE or moodle.has_marks(table)


def is_no_quiz(table: Table, options: ReadOptions) -> bool:
    """A class list, a course's totals or a report of responses, which may pass for a gradebook."""
    if moodle.lacks_marks(table):
        return True
    asked = any(is_numbered(header) or states_maximum(header) for header in table.headers)
    return not (asked or is_moodle_quiz(table)) and is_gradebook(table, options)
