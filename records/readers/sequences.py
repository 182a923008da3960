"""Layouts with a row a student, whose cells are lists: the paper's, pyKT's and three-line."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from . import three_line
from .arrow import compute, is_text, to_arrow
from .formats import GENERIC, LogFormat
from .headers import LOG
from .table import InputTable

_PAPER = LogFormat(
    "the paper's layout",
    "studentid exerciseslogs iscorrects",
    {"student": "studentid", "exercise": "exerciseslogs", "correct": "iscorrects"},
)
_THREE_LINE = LogFormat(
    "three lines a student",
    " ".join(three_line._THREE_LINE_HEADERS),
    dict(zip(("student", "exercise", "correct"), three_line._THREE_LINE_HEADERS, strict=True)),
)
_PYKT_LISTS = "questions concepts responses timestamps usetimes selectmasks isrepeat".split()  # noqa: SIM905
_PYKT = LogFormat(
    "pyKT sequences",
    "uid responses",
    {
        "student": "uid",
        "exercise": "questions concepts",
        "correct": "responses",
        "concepts": "concepts",
        "time": "timestamps",
        "order": "position",
        "duration": "usetimes",
    },
    separator="_",
    consumed="selectmasks isrepeat",
)


def sequence_format(table: InputTable) -> LogFormat | None:
    """The system, ready to give each answer a row, if the table has a row a student."""
    for log_format in (_PAPER, _THREE_LINE, _PYKT):
        if set(table.keys) >= set(log_format.signature.split()):
            return replace(log_format, prepare=_pykt if log_format is _PYKT else _explode)
    exercise = table.find(LOG["exercise"])
    if exercise and _is_list(exercise.data) and table.has(LOG["student"]):
        return replace(GENERIC, name="a row a student", prepare=_explode)
    return None


def _is_list(data: pa.ChunkedArray) -> bool:
    return pa.types.is_list(data.type) or pa.types.is_large_list(data.type)


def _explode(table: InputTable) -> InputTable:
    """A row for each item of the lists, with the other cells repeated."""
    lists = [column for column in table.columns if _is_list(column.data)]
    if not lists:
        return table
    first, *others = (compute.list_value_length(c.data).fill_null(0).to_numpy() for c in lists)
    for column, lengths in zip(lists[1:], others, strict=True):
        column.reject(lengths != first, f"is not as long as {lists[0].header}")
    table.note(first == 0, "set aside students with no answers")
    rows = np.repeat(np.arange(len(table)), first)
    data = [
        to_arrow(compute.list_flatten(column.data)) if column in lists else column.data.take(rows)
        for column in table.columns
    ]
    return replace(table, data=data, lines=table.lines_of(rows))


def _pykt(table: InputTable) -> InputTable:
    """Drop padding and a window's repeated history, and number the answers.

    pyKT repeats an answer for each of its concepts. The repeats share a position.
    """
    table = table.select([c for c in table.columns if c.key in ("uid", *_PYKT_LISTS)])
    data = [
        compute.split_pattern(c.data if is_text(c.data) else c.data.cast(pa.string()), ",")
        if c.key != "uid" and not _is_list(c.data)
        else c.data
        for c in table.columns
    ]
    table = _explode(replace(table, data=data))
    if masks := table.find("selectmasks responses"):
        table = table.without(masks.where("-1".__eq__))
    repeat = table.find("isrepeat")
    new = ~repeat.where("1".__eq__) if repeat else np.ones(len(table), dtype=bool)
    return table.added("position", pa.chunked_array([np.cumsum(new)]))
