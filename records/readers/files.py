"""Each kind of file, and a DataFrame, as tables."""

import io
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ...utils.errors import InputError, unknown
from ..cell_text import holds_objects, normalise, to_text, unescape_formula
from ..read_summary import ReadNote
from ..text import TextFile, check_size, open_text, read_bytes
from .arrow import blank_cells, to_arrow
from .delimited import note_titles, read_delimited, with_rows
from .headers import HEAD_ROWS, STUDENT_IDS, STUDENTS, find_header, header_key
from .options import ReadOptions
from .sequences import is_three_line, read_three_line
from .table import InputTable

_COMPRESSED = (".gz", ".bz2", ".xz", ".zip", ".zst")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_JSON = (".jsonl", ".ndjson", ".json")
_JSON_FORMS = "Write an object on each line, or one list of objects (pandas' orient='records')"
SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", *_JSON, *_WORKBOOKS)
_ANSWER_LISTS = ("logs", "log", "answers", "responses", "records", "interactions", "history")
_UNNAMED = re.compile(r"Unnamed: \d+|__index_level_\d+__")
_DECIMAL_COMMA = re.compile(r"\d+,\d\d?")
_DEFAULT_SHEET = re.compile(r"(?i)(sheet|tabelle|feuille?|hoja) ?\d*")


def without_compression(path: Path) -> Path:
    """The name without a compression suffix."""
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path


def read_tables(source: Path | pd.DataFrame, options: ReadOptions) -> list[InputTable]:
    """A table for each sheet, without empty rows and columns, or those that the user ignores."""
    if isinstance(source, pd.DataFrame):
        tables = [_frame(source, "the DataFrame", "DataFrame")]
    elif (suffix := without_compression(source).suffix.lower()) in _WORKBOOKS:
        tables = _workbook(source, options)
    elif suffix == ".parquet":
        tables = [_parquet(source)]
    else:
        return [text_table(open_text(source, options.encoding), options)]
    return [_trimmed(table, options) for table in tables]


def _trimmed(table: InputTable, options: ReadOptions) -> InputTable:
    headers = [
        "" if _UNNAMED.fullmatch(name) else unescape_formula(normalise(name))
        for name in table.headers
    ]
    table = replace(table, headers=headers)
    ignored = set(map(header_key, options.ignore))
    kept = [
        c
        for c in table.columns
        if c.key not in ignored and (c.header or not blank_cells(c.data).all())
    ]
    left_out = [column for column in table.columns if column.key in ignored]
    table = replace(table, left_out=table.select(left_out)) if left_out else table
    return table.select(kept).without_empty_rows()


def _frame(frame: pd.DataFrame, source: str, name: str) -> InputTable:
    index = frame.index
    levels = [] if isinstance(index, pd.RangeIndex) and not index.name else range(index.nlevels)
    columns = [
        (index.names[level], index.get_level_values(level).to_series())
        for level in levels
        if index.names[level] not in frame.columns
    ] + list(frame.items())
    headers = [to_text(header) for header, _ in columns]
    data = [to_arrow(values) for _, values in columns]
    return InputTable(source, name, headers, data, np.arange(1, len(frame) + 1), "row")


def _parquet(path: Path) -> InputTable:
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pa.BufferReader(read_bytes(path)))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_size(path, sum(group.total_byte_size for group in groups))
        read = file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: not a Parquet file ({error}).") from error
    data, rows = list(map(to_arrow, read.columns)), np.arange(1, read.num_rows + 1)
    return InputTable(
        str(path), without_compression(path).stem, read.column_names, data, rows, "row"
    )


def _workbook(path: Path, options: ReadOptions) -> list[InputTable]:
    sheets = _sheets(path)
    if not sheets:
        raise InputError(f"{path}: the file is empty.")
    if options.sheet is not None:
        wanted = [name for name in sheets if name.casefold() == options.sheet.casefold()]
        if not wanted:
            raise unknown("sheet", options.sheet, sheets, str(path))
        sheets = {wanted[0]: sheets[wanted[0]]}
    tables, stem = [], without_compression(path).stem
    unnamed = list(filter(_DEFAULT_SHEET.fullmatch, sheets))
    for sheet, cells in sheets.items():
        rows = [(number, list(map(to_text, row))) for number, row in enumerate(cells, 1)]
        top, _ = find_header([row for _, row in rows[:HEAD_ROWS]], options.named)
        source, name = f"{path}, sheet {sheet}", sheet
        if len(sheets) == 1:
            source, name = str(path), stem
        elif sheet in unnamed:
            name = f"{stem} {sheet}" if unnamed[1:] else stem
        commas = any(_DECIMAL_COMMA.fullmatch(cell) for _, row in rows[:100] for cell in row)
        table = InputTable(source, name, rows[top][1], [], range(0), "row", decimal_commas=commas)
        note_titles(table, rows[:top])
        tables.append(with_rows(table, iter(rows[top + 1 :])))
    return tables


def _sheets(path: Path) -> dict[str, list]:
    """The cells of each sheet that has any."""
    import zipfile

    from python_calamine import CalamineError, CalamineWorkbook

    content = io.BytesIO(read_bytes(path))
    try:
        if zipfile.is_zipfile(content):
            check_size(path, sum(part.file_size for part in zipfile.ZipFile(content).infolist()))
        content.seek(0)
        book = CalamineWorkbook.from_filelike(content)
        sheets = (book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names)
        return {s.name: s.to_python(skip_empty_area=False) for s in sheets if s.height}
    except (CalamineError, zipfile.BadZipFile) as error:
        fix = "Save it again, with no password, as .xlsx or .csv"
        raise InputError(f"{path}: not a workbook that can be read ({error}). {fix}.") from error


def text_table(file: TextFile, options: ReadOptions, expected: Sequence[str] = ()) -> InputTable:
    """The `expected` headers help to find the header row and the separator."""
    path = file.path
    source, name = str(path), without_compression(path).stem
    if without_compression(path).suffix.lower() in _JSON:
        table = _json(file.text, source, name)
    elif is_three_line(file.head):
        table = read_three_line(file.text, source, name)
    else:
        table = read_delimited(file, source, name, options.named | set(map(header_key, expected)))
    guessed = not (options.encoding or file.encoding.startswith("utf"))
    if guessed and (word := re.search(r"[^\x00-\x7f]\w{0,9}", file.text)):
        what = f"read as {file.encoding}. If the letters {word[0]!r} are wrong, give --encoding"
        table.notes.append(ReadNote(source, what))
    return _trimmed(table, options)


def _json(text: str, source: str, name: str) -> InputTable:
    """An object on each line, or one list of objects."""
    if text.lstrip().startswith("["):
        unit, rows = "item", dict(enumerate(_parse(text, source, 1), 1))
    else:
        lines = enumerate(re.split(r"\r\n?|\n", text), 1)
        unit, rows = "line", {n: _parse(line, source, n) for n, line in lines if line.strip()}
    for number, row in rows.items():
        if not isinstance(row, dict):
            raise InputError(f"{source}, {unit} {number}: not a JSON object.")
    numbers, objects = _unnested(rows)
    cells = [cell for row in rows.values() for cell in row.values()] if len(rows) == 1 else []
    if cells and all(isinstance(cell, dict) for cell in cells):
        raise InputError(f"{source}: an object of columns. {_JSON_FORMS}.")
    headers = list(dict.fromkeys(header for row in objects for header in row))
    data = [to_arrow([row.get(header) for row in objects]) for header in headers]
    return InputTable(source, name, headers, data, np.array(numbers, dtype=np.int64), unit)


def _unnested(rows: dict[int, dict[str, Any]]) -> tuple[list[int], list[dict[str, Any]]]:
    """Each object's number, and the objects. A student's list of answers gives one for each."""
    first = next(iter(rows.values()), {})
    is_student = any(header_key(key) in f"{STUDENT_IDS} {STUDENTS}".split() for key in first)
    lists = (
        {key for row in rows.values() for key in row if key in _ANSWER_LISTS} if is_student else ()
    )
    key = next((k for k in lists if any(holds_objects(row.get(k)) for row in rows.values())), None)
    if key is None:
        return list(rows), list(rows.values())
    pairs = [
        (number, {name: value for name, value in row.items() if name != key} | answer)
        for number, row in rows.items()
        for answer in row.get(key) or ()
        if isinstance(answer, dict)
    ]
    return [number for number, _ in pairs], [answer for _, answer in pairs]


def _parse(text: str, source: str, line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1
        raise InputError(f"{source}, line {line}: not a JSON object. {_JSON_FORMS}.") from error
