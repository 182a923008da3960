"""Tables that lie in a folder of answers: whykt's own outputs, and Moodle's other downloads."""

import re

from . import moodle
from .gradebook import is_gradebook
from .headers import LOG
from .options import ReadOptions
from .questions import MOODLE, gradebook_format, is_numbered, states_maximum
from .table import InputTable

NAME_KEY_HEADERS = ["shown_as", "id", "name"]  # of `report --hide-names`
TAG_SHEET_HEADERS = [
    "exercise",
    "concepts",
    "text",
    "answer",
    "quiz",
]  # of the report's exercises to tag
_ANSWER_HEADERS = ["student", "exercise", "correct"]
_PREDICTED = re.compile(r"p|p_.+|predict(ion|ed)(_.+)?")


def is_whykt_output(table: InputTable) -> bool:
    """A key to hidden names, a sheet not yet filled in, mastery, scores, traces or predictions."""
    headers = list(table.headers)
    if headers[:3] == _ANSWER_HEADERS or headers[:4] == [
        "row",
        *_ANSWER_HEADERS,
    ]:  # the row of a comparison
        logged = table.has(LOG["time"]) or table.has(LOG["concepts"])  # as predictions never are
        return not logged and any(map(_PREDICTED.fullmatch, headers))
    if "correct" in headers and "probability" not in headers:
        return False
    return (
        headers == NAME_KEY_HEADERS
        or is_blank_tag_sheet(table)
        or (headers[:1] == ["student"] and {"concept", "mastery"} <= {*headers})
        or {"model", "select", "shots"} <= {*headers}
        or (headers[:2] == _ANSWER_HEADERS[:2] and {"probability", "explanation"} <= {*headers})
    )


def is_blank_tag_sheet(table: InputTable) -> bool:
    return list(table.headers) == TAG_SHEET_HEADERS and not any(
        c.where(bool).any() for c in table.columns[1:4]
    )


def latest_tag_sheet_first(tables: list[tuple[InputTable, bool]]) -> list[tuple[InputTable, bool]]:
    """The first table to tag an exercise counts, and each sheet starts from the one before it."""
    sheets = [pair for pair in tables if list(pair[0].headers) == TAG_SHEET_HEADERS]
    return [sheets.pop() if list(pair[0].headers) == TAG_SHEET_HEADERS else pair for pair in tables]


def is_moodle_quiz(table: InputTable) -> bool:
    return gradebook_format(table) == MOODLE or moodle.has_marks(table)


def is_other_moodle_download(table: InputTable, options: ReadOptions) -> bool:
    """A class list, a course's totals or a report of responses, which may pass for a gradebook."""
    if moodle.lacks_marks(table):
        return True
    asked = any(is_numbered(header) or states_maximum(header) for header in table.headers)
    return not (asked or is_moodle_quiz(table)) and is_gradebook(table, options)
