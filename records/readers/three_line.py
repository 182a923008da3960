"""The format of DKT and DKVMN: a student is three lines, of length, exercises and outcomes."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from ..errors import InputError
from .arrow import to_arrow
from .delimited import NumberedRow, note_titles
from .headers import HEAD_ROWS, LOG, header_key
from .table import InputTable

_THREE_LINE_HEADERS = ("block", "ids", "outcomes")
_THREE_LINE_START = re.compile(r'\s*"?\d+(\.0)?[",;\t ]*[\r\n]\s*"?\d[\d.",;\t ]*[\r\n]')
_CELL = re.compile(r'([^",;\s]+?)(?:\.0)?(?![^",;\s])')


def is_three_line(text: str) -> bool:
    return _THREE_LINE_START.match(text) is not None or _title_lines(text) > 0


def _title_lines(text: str) -> int:
    """How many lines of words, none a gradebook's header, stand above a whole first student."""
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
    """A row a student. Ids carry the file's name, so that two files share no student."""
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
