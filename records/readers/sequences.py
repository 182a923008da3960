"""Layouts in which each student's answers are lists: the paper's, pyKT's and three-line."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa

from ...utils.errors import InputError
from .arrow import compute, is_text, to_arrow
from .delimited import NumberedRow, note_titles
from .formats import GENERIC, LogFormat
from .headers import HEAD_ROWS, LOG, header_key
from .table import InputTable

_PAPER = LogFormat(
    "the paper's layout",
    "studentid exerciseslogs iscorrects",
    {"student": "studentid", "exercise": "exerciseslogs", "correct": "iscorrects"},
)
_THREE_LINE_HEADERS = ("block", "ids", "outcomes")
_THREE_LINE = LogFormat(
    "three lines a student",
    " ".join(_THREE_LINE_HEADERS),
    dict(zip(("student", "exercise", "correct"), _THREE_LINE_HEADERS, strict=True)),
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
_THREE_LINE_START = re.compile(r'\s*"?\d+(\.0)?[",;\t ]*[\r\n]\s*"?\d[\d.",;\t ]*[\r\n]')
_CELL = re.compile(r'([^",;\s]+?)(?:\.0)?(?![^",;\s])')


def sequence_format(table: InputTable) -> LogFormat | None:
    """The format of a table whose cells are lists, or None. Its `prepare` gives a row an answer."""
    for log_format in (_PAPER, _THREE_LINE, _PYKT):
        if set(table.keys) >= set(log_format.signature.split()):
            return replace(log_format, prepare=_pykt if log_format is _PYKT else _explode)
    listed = (c.key for c in table.columns if _is_list(c.data))
    if not set(LOG["exercise"].split()).isdisjoint(listed) and table.has(LOG["student"]):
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
    found = table.find_columns({"student": "uid", "given": "responses", "masks": "selectmasks"})
    dropped = found["given"].where("-1".__eq__)
    if "masks" in found:  # a student's first window masks its first answer, which no other repeats
        student = found["student"].distinct[0]
        first_line = pd.Series(table.lines).groupby(student).transform("min").to_numpy()
        dropped |= found["masks"].where("-1".__eq__) & (table.lines != first_line)
    table = table.without(dropped)
    repeat = table.find("isrepeat")
    new = ~repeat.where("1".__eq__) if repeat else np.ones(len(table), dtype=bool)
    return table.added("position", pa.chunked_array([np.cumsum(new)]))


def is_three_line(text: str) -> bool:
    return _THREE_LINE_START.match(text) is not None or _title_lines(text) > 0


def _title_lines(text: str) -> int:
    """How many lines of title stand above a whole first student. 0 under a gradebook's header."""
    lines = [cells for _, cells in islice(_lines(text), HEAD_ROWS)]
    for start, cells in enumerate(lines):
        if all(map(str.isdigit, cells)):
            block = lines[start : start + 3]
            whole = len(block) == 3 and cells == [str(len(block[1]))] == [str(len(block[2]))]
            return start if whole and set(block[2]) <= {"0", "1"} else 0
        if len(cells) > 1 and header_key(cells[0]) in f"id {LOG['student']}".split():
            break
    return 0


def _lines(text: str) -> Iterator[NumberedRow]:
    numbered = enumerate(text.splitlines(), 1)
    return ((n, cells) for n, line in numbered if (cells := _CELL.findall(line)))


def read_three_line(text: str, source: str, name: str) -> InputTable:
    """The format of DKT and DKVMN: three lines a student, of length, exercises and outcomes.

    The table has a row a student. Ids carry the file's name, so that two files share no student.
    """
    lines, top = list(_lines(text)), _title_lines(text)
    titles, lines = lines[:top], lines[top:]
    if len(lines) % 3:
        cause = "the last student lacks one of their three lines: length, ids, outcomes"
        raise InputError(f"{source}, line {lines[-1][0]}: {cause}.")
    counts, ids, outcomes = (lines[start::3] for start in range(3))
    # Some copies number the students where the lengths should be.
    numbered = (
        counts[0][1] != [str(len(ids[0][1]))] and len({c[0] for _, c in counts}) == len(ids) > 1
    )
    for (line, count), (_, listed) in zip(counts, ids, strict=True):
        if len(count) != 1 or not (numbered or count[0] == str(len(listed))):
            cause = f"the length is {count[0]!r}, but {len(listed)} ids follow"
            raise InputError(f"{source}, line {line}: {cause}.")
    students = [f"{name}-{number + 1}" for number in range(len(ids))]
    data = [students, [cells for _, cells in ids], [cells for _, cells in outcomes]]
    places = np.array([n for n, _ in outcomes])
    table = InputTable(source, name, _THREE_LINE_HEADERS, list(map(to_arrow, data)), places)
    note_titles(table, titles)
    return table
