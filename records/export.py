"""Writing tables that are safe to open in a spreadsheet."""

import os

import pandas as pd

from .output import replacing

_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """UTF-8 with no index. Text that a spreadsheet would run as a formula gets a `'` in front."""
    safe = frame.apply(as_text).set_axis(as_text(pd.Series(frame.columns)), axis="columns")
    with replacing(path) as scratch:
        safe.to_csv(scratch, index=False, lineterminator="\n", compression=None)


def as_text(column: pd.Series) -> pd.Series:
    """A column as `write_csv` writes it."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    text = column.astype("str")
    formula = text.str.match(r"\s*[=+\-@]") & ~text.str.fullmatch(_NUMBER)
    return text.mask(formula, "'" + text) if formula.any() else column
