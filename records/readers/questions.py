"""Which columns of a gradebook are questions: Moodle's, Canvas's or a teacher's own."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

from ...utils.errors import InputError
from .cells import number
from .headers import LOG, NUMBERED, SUMMARY, SUMMARY_OR_TOPIC
from .marks import is_unmarked, is_verdict
from .table import InputColumn, InputTable

MOODLE, CANVAS, GRADEBOOK = "Moodle quiz grades", "Canvas student analysis", "gradebook"

_POINTS = r"(\d+(?:[.,]\d+)?)"
_UNIT = r"(?:points?|pts?|marks?|分)"
_MOODLE = re.compile(rf"(\w{{1,2}}\. ?\d+|\w \d+(?= /\d+[.,]\d\d)) ?/ ?{_POINTS}")
_CANVAS = re.compile(r"(?s)(\d+): ?(.*)")
_FORMS_SCORE = " [Score]"  # Google Forms puts it beside each column of responses
_STATED_MAXIMUM = [
    re.compile(
        rf"(?is)(.+?)\s*[(\[]?\s*(?:out of|\bmax\.?:?|(?<=[ (\[])/(?! ))"
        rf"\s*{_POINTS}\s*{_UNIT}?[)\]]?"
    ),
    re.compile(rf"(?is)(.+?)\s*[(\[]{_POINTS}\s*{_UNIT}[)\]]"),
]
_BARE_MAXIMUM = re.compile(rf"(?i)([a-z]+[\s._#-]*\d+[a-z]?)\s*[/(\[]\s*{_POINTS}[)\]]?")
_NOT_A_QUESTION = re.compile(
    r"(total|overall|final|raw|current|unposted)?"
    r"(total|score|grade|marks?|points|percent(age)?|result|(n|num|number)?(in)?correct)"
    r"(\d*|outof\d+|points|marks)|rank|class|section(id)?|group|year|form|period|teacher|school|"
    r"gender|sex|age|institution|department|comments?|notes?|feedback|state|status|passed|present|"
    r"absent|attendance|started(on)?|timetaken|duration|no|nr|number|row|index|max|min|outof|id|sis.*|"
    r"总分|班级|性别|排名|序号|"
)


@dataclass(frozen=True)
class QuestionColumns:
    label: str
    marks: InputColumn
    maximum: float | None = None
    text: str = ""
    responses: InputColumn | None = None
    key: str = ""


def gradebook_format(table: InputTable) -> str:
    if table.has("ncorrect") and any(map(_CANVAS.fullmatch, table.headers)):
        return CANVAS
    return (
        MOODLE
        if any(map(_MOODLE.fullmatch, table.headers)) and table.has("state status")
        else GRADEBOOK
    )


def is_numbered(header: str) -> bool:
    return NUMBERED.fullmatch(_split_maximum(header)[0]) is not None


def first_column_names_students(table: InputTable) -> bool:
    """Whether the first column has no header, or an unknown one before numbered questions."""
    if not table.headers or not table.headers[0]:
        return bool(table.headers)
    first = table.columns[0]
    known = (
        is_numbered(first.header) or _is_not_a_question(first) or first.key in LOG["time"].split()
    )
    return not known and sum(map(is_numbered, table.headers)) >= 2


def states_maximum(header: str) -> bool:
    return _split_maximum(header)[1] is not None


def find_questions(
    table: InputTable, log_format: str, taken: Collection[InputColumn]
) -> list[QuestionColumns]:
    """The columns that may be questions."""
    if log_format == CANVAS:
        # A question's text heads the responses, and its maximum heads the marks beside them.
        return [
            QuestionColumns(match[1], marks, number(marks.header), match[2].strip(), responses)
            for responses, marks in pairwise(table.columns)
            if (match := _CANVAS.fullmatch(responses.header)) and number(marks.header) >= 0
        ]
    if scores := [column for column in table.columns if column.header.endswith(_FORMS_SCORE)]:
        return [QuestionColumns(c.header.removesuffix(_FORMS_SCORE), c) for c in scores]
    if log_format == MOODLE:
        columns = [column for column in table.columns if _MOODLE.fullmatch(column.header)]
    else:
        by_topic = not any(map(is_numbered, table.headers))
        columns = [
            column
            for column in table.columns
            if column not in taken
            and (not _is_not_a_question(column) or (by_topic and _is_topic_column(column)))
        ]
    labels = [_split_maximum(column.header) for column in columns]
    if len({label for label, _ in labels}) < len(labels):  # Q1 (1) and Q1 (2) are parts
        labels = [(column.header, None) for column in columns]
    seen = set()
    for label, _ in labels:
        if label in seen:
            fix = "Rename one, or put the header in the first row"
            raise InputError(f"{table.source}: two columns are named {label!r}. {fix}.")
        seen.add(label)
    return [
        QuestionColumns(label, c, most) for c, (label, most) in zip(columns, labels, strict=True)
    ]


def _is_topic_column(column: InputColumn) -> bool:
    """Whether a column such as Mean or Sum is a question: it holds only rights and wrongs."""
    if not SUMMARY_OR_TOPIC.fullmatch(column.key):
        return False
    marked = [text for text in column.distinct[1] if not is_unmarked(text)]
    return len(marked) > 1 and all(map(is_verdict, marked))


def _is_not_a_question(column: InputColumn) -> bool:
    label = _split_maximum(column.header)[0]
    return bool(_NOT_A_QUESTION.fullmatch(column.key) or SUMMARY.fullmatch(label))


def _split_maximum(header: str) -> tuple[str, float | None]:
    """A header without the maximum that it states, and that maximum."""
    for pattern in (_MOODLE, *_STATED_MAXIMUM, _BARE_MAXIMUM):
        if match := pattern.fullmatch(header):
            return match[1], number(match[2])
    return header, None
