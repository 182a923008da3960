"""Writing tables that are safe to open in a spreadsheet."""

import csv
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from ..utils.errors import InputError
from ..utils.output import FilePath, replacing
from .cell_text import escape_formula, to_text

_XLSX_ROWS, _XLSX_COLUMNS, _XLSX_CHARACTERS = 1_048_575, 16_384, 32_767
_CSV = (".csv", ".tsv", ".txt", "")


def check_destination(path: FilePath) -> str:
    """The suffix of a path that `write_table` can write."""
    name = Path(path).name.lower()
    compressed = name.endswith((".gz", ".bz2", ".xz", ".zst"))
    suffix = Path(Path(name).stem if compressed else name).suffix
    if suffix not in (_CSV if compressed else (*_CSV, ".xlsx", ".parquet", ".jsonl")):
        raise InputError(f"{path}: end the name in .csv, .tsv, .csv.gz, .xlsx, .parquet or .jsonl.")
    return suffix


def write_table(frame: pd.DataFrame, path: FilePath) -> None:
    """Write a table in the format that the path's suffix names."""
    suffix = check_destination(path)
    if suffix in _CSV:
        write_csv(frame, path, "\t" if suffix == ".tsv" else ",")
    elif suffix == ".xlsx":
        write_xlsx({"Sheet1": frame}, path)
    else:
        with replacing(path) as scratch:
            if suffix == ".parquet":
                frame.to_parquet(scratch, index=False)
            else:
                frame.to_json(scratch, orient="records", lines=True, double_precision=15)


def write_csv(
    frame: pd.DataFrame, path: FilePath, separator: str = ",", encoding: str = "utf-8"
) -> None:
    """Write a table with no index. Text that a spreadsheet would run as a formula is escaped."""
    safe = frame.rename(columns=lambda header: escape_formula(str(header)))
    has_carriage_return = has_leading_space = False
    for position, (_, column) in enumerate(frame.items()):
        if column.dtype.kind == "O":
            codes, distinct = pd.factorize(
                column.map(to_text) if column.dtype == object else column
            )
            texts = [escape_formula(to_text(value)) for value in distinct]
            safe.isetitem(position, pd.array([*texts, ""], dtype=object)[codes])
            has_carriage_return |= any("\r" in text for text in texts)
            has_leading_space |= any(text.startswith(" ") for text in texts)
    # The writer quotes a carriage return only if lines end in one. Readers skip a bare space.
    end = "\r\n" if has_carriage_return else "\n"
    quoting = csv.QUOTE_NONNUMERIC if has_leading_space else csv.QUOTE_MINIMAL
    with replacing(path) as scratch:
        safe.to_csv(
            scratch,
            sep=separator,
            index=False,
            lineterminator=end,
            quoting=quoting,
            encoding=encoding,
        )


def write_csv_for_excel(frame: pd.DataFrame, path: Path) -> None:
    """CSV for a teacher. Excel garbles accented letters without a byte order mark."""
    plain = frame.to_csv().isascii()
    write_csv(frame, path, encoding="utf-8" if plain else "utf-8-sig")


def write_xlsx(sheets: Mapping[str, pd.DataFrame], path: FilePath) -> None:
    """A sheet for each frame. Text is stored as text, so that none becomes a formula or a link."""
    import xlsxwriter

    for frame in sheets.values():
        if len(frame) > _XLSX_ROWS or frame.shape[1] > _XLSX_COLUMNS:
            raise InputError(f"{path}: too large for a sheet ({_XLSX_ROWS:,} rows). Write a .csv.")
    with replacing(path) as scratch, scratch.open("wb") as file, xlsxwriter.Workbook(file) as book:
        for name, frame in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            for column, (header, values) in enumerate(frame.items()):
                numeric = values.dtype.kind in "iuf"
                for row, value in enumerate([header, *values]):
                    text = to_text(value)
                    if len(text) > _XLSX_CHARACTERS:
                        cause = f"row {row + 1}: {header} is too long for a cell. Write a .csv"
                        raise InputError(f"{path}, {cause}.")
                    if numeric and row and text not in ("", "inf", "-inf"):
                        sheet.write_number(row, column, float(text))
                    elif text:
                        sheet.write_string(row, column, text)
