"""Columns of a table as ids, outcomes, numbers, times and concept lists."""

import re

import numpy as np
import pandas as pd

from .table import Table

_OUTCOMES = {"1": 1, "1.0": 1, "true": 1, "0": 0, "0.0": 0, "false": 0}
_SEPARATOR = re.compile(r"(?<!\\);")


def text(table: Table, column: str) -> pd.Series:
    """A column as stripped text; blank where it is missing."""
    if column not in table.frame:
        return pd.Series("", index=table.frame.index, dtype=str)
    return table.frame[column].astype(str).fillna("").str.strip()


def ids(table: Table, column: str) -> pd.Series:
    values = text(table, column)
    table.reject(values == "", column, "is blank")
    return values


def outcomes(table: Table) -> pd.Series:
    values = text(table, "correct").str.lower().map(_OUTCOMES)
    table.reject(values.isna(), "correct", "is neither 1 (right) nor 0 (wrong)")
    return values.astype(np.int8)


def numbers(table: Table, column: str, most: float = np.inf) -> pd.Series:
    if column not in table.frame:
        return pd.Series(np.nan, index=table.frame.index)
    cells = text(table, column)
    values = pd.to_numeric(cells, errors="coerce").astype(float)
    table.reject((cells != "") & ~values.between(0, most), column, f"is not from 0 to {most:g}")
    return values


def times(table: Table) -> pd.Series:
    """Numbers as they are and dates as epoch seconds."""
    cells = text(table, "time")
    if (cells == "").all():
        return pd.Series(np.nan, index=cells.index)
    if re.fullmatch(r"[\d.]+", cells.iloc[0]):
        values = pd.to_numeric(cells, errors="coerce").astype(float)
    else:
        dates = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
        values = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    table.reject(values.isna(), "time", "is neither a number nor a date such as 2026-09-30 14:05")
    return values


def concepts(cell: object) -> tuple[str, ...]:
    """A list, or names separated by `;`, where `\\;` is a literal one."""
    if isinstance(cell, list | tuple | np.ndarray):
        names = map(str, cell)
    elif pd.isna(cell):  # pyright: ignore
        return ()
    else:
        names = (name.replace("\\;", ";") for name in _SEPARATOR.split(str(cell)))
    return tuple(dict.fromkeys(filter(None, map(str.strip, names))))
