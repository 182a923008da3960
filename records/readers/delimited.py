"""CSV and TSV as a table, whatever the separator and whatever stands above the header."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ...utils.errors import InputError
from ..read_summary import ReadNote
from ..text import TextFile
from .headers import HEAD_ROWS, find_header
from .table import InputTable

_SEPARATORS = ",\t;|"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_BATCH = 50_000
_ARROW: Any = pyarrow.csv

NumberedRow = tuple[int, list[str]]  # the line that it starts on, and its cells


def read_delimited(file: TextFile, source: str, name: str, named: Collection[str]) -> InputTable:
    csv.field_size_limit(2**31 - 1)  # a cell may hold a student's whole history
    heads = {mark: list(islice(_rows(file.head, mark), HEAD_ROWS)) for mark in _SEPARATORS}
    found = {mark: _header([row for _, row in head], named) for mark, head in heads.items()}
    separator = max(found, key=lambda mark: found[mark][1])
    top = found[separator][0]
    line, headers = heads[separator][top]
    commas = separator == ";" and re.search(r"\d,\d", file.head) is not None
    table = InputTable(source, name, headers, [], range(0), escaped=True, decimal_commas=commas)
    note_titles(table, heads[separator][:top])
    if plain := _read_with_arrow(table, file, separator, line):
        return plain
    return with_rows(table, islice(_rows(file.text, separator, source), top + 1, None))


def _header(rows: Sequence[Sequence[str]], named: Collection[str]) -> tuple[int, tuple]:
    """The header's row, and how well the separator that gave these rows suits the file.

    Commas in long texts can make a wider row than the true separator does, but not an even table.
    """
    top, (*rank, width) = find_header(rows, named)
    even = 2 * sum(len(row) == len(rows[top]) for row in rows[top:]) > len(rows[top:])
    return top, (width > 1, *rank, even, width)


def note_titles(table: InputTable, above: Sequence[NumberedRow]) -> None:
    titles = [line for line, cells in above if any(map(str.strip, cells))]
    if titles:
        what = "set aside rows above the header"
        table.notes.append(ReadNote(table.source, what, len(titles), f"{table.unit} {titles[0]}"))


def _rows(text: str, separator: str, source: str = "") -> Iterator[NumberedRow]:
    """The rows of a text. If `source` is given, broken quoting is an error that names it."""
    lines = (match[0] for match in _LINE.finditer(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=bool(source))
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        cause = 'a quoted cell is not closed properly. Write a " inside one as ""'
        raise InputError(f"{source}, line {line}: {cause}.") from error


def _read_with_arrow(
    table: InputTable, file: TextFile, separator: str, line: int
) -> InputTable | None:
    """The table by Arrow's fast parser, or None unless each line is exactly one full row."""
    content, names = file.utf8, [str(number) for number in range(len(table.headers))]
    header = next(islice(_LINE.finditer(file.head), line - 1, None))[0]
    if header.count('"') % 2 or f'{separator} "' in file.head:
        return None
    try:
        read = _ARROW.read_csv(
            pa.BufferReader(content),
            _ARROW.ReadOptions(column_names=names, skip_rows=line),
            _ARROW.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            _ARROW.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    if content.find(b'"', len(header)) >= 0:  # a cell may span lines, or never be closed
        ends = np.count_nonzero(np.frombuffer(content, np.uint8)[:-1] == ord("\n"))
        last = content[content.rfind(b"\n", 0, len(content) - 1) + 1 :]
        if ends + 1 != line + read.num_rows or last.count(b'"') % 2:
            return None
    return replace(table, data=read.columns, lines=range(line + 1, line + 1 + read.num_rows))


def with_rows(table: InputTable, rows: Iterator[NumberedRow]) -> InputTable:
    """The table with these rows. Short ones are padded; a cell past the header is an error."""
    width, lines = len(table.headers), []
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    while batch := list(islice(rows, _BATCH)):
        for line, cells in batch:
            if any(map(str.strip, cells[width:])):
                cause = f"{len(cells)} cells under {width} headers. Quote a cell with a separator"
                raise InputError(f"{table.source}, {table.unit} {line}: {cause}.")
            cells[:] = cells[:width] + [""] * (width - len(cells))
            lines.append(line)
        for chunk, cells in zip(chunks, zip(*(c for _, c in batch), strict=True), strict=True):
            chunk.append(pa.array(cells, pa.string()))
    data = [pa.chunked_array(chunk, pa.string()) for chunk in chunks]
    return replace(table, data=data, lines=np.array(lines, dtype=np.int64))
