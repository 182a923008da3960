"""Columns as ids, numbers and concept lists."""

import json
import math
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from ...utils.arrays import Floats
from ..cell_text import join_concepts, normalise
from .arrow import is_text, try_cast
from .table import InputColumn

BLANKS = frozenset(["", "-", "--", "–", "—", ".", "na", "n/a", "#n/a", "nan", "null", "none"])
_FLOAT_ID = re.compile(r"(\d+\.0)?")
_ROUNDED_ID = re.compile(r"\d(\.\d+)?E\+\d\d")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_THOUSANDS_POINT = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d++(?:\.\d+)?""")
_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM.pattern})[,\s]*)*\]")  # as pandas or JSON writes one
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?)")


def casefolded(text: str) -> str:
    """In lower case, with full-width digits and the like as ordinary ones."""
    return unicodedata.normalize("NFKC", text).casefold()


def is_blank(text: str) -> bool:
    return text.casefold() in BLANKS


def _float_suffix_remover(column: InputColumn) -> Callable[[str], str]:
    """A function that drops `.0` if every id has it, as ids do that have passed through pandas."""
    floats = all(map(_FLOAT_ID.fullmatch, column.distinct[1]))
    return (lambda text: text[:-2]) if floats else str


def ids(column: InputColumn, fold: Callable[[str], str] = str) -> pd.Categorical:
    cause = "is an id that a spreadsheet has rounded. Export the column again, as text"
    column.reject(column.where(_ROUNDED_ID.fullmatch), cause)
    unfloat = _float_suffix_remover(column)
    return column.labels(lambda text: fold(unfloat(text)))


def concepts(column: InputColumn, separator: str = ";", none: str = "") -> pd.Categorical:
    """Each cell's concepts, separated by `;`.

    In the column they are separated by `separator`, or with none each cell is one name. `none` is
    the text that stands for no concept.
    """
    unfloat = _float_suffix_remover(column)
    listed = all(map(_LIST.fullmatch, filter(None, column.distinct[1])))

    def respell(text: str) -> str:
        if listed:
            return join_concepts(map(_unquoted, _ITEM.findall(text)))
        if separator == ";":
            return "" if text == none else unfloat(text)
        names = text.split(separator) if separator else [unfloat(text)]
        return join_concepts(name for name in names if name != none)

    return column.labels(respell)


def _unquoted(item: str) -> str:
    with suppress(ValueError):
        return (
            normalise(json.loads(item, parse_float=str, parse_int=str))
            .encode(errors="replace")
            .decode()
        )
    return re.sub(r"\\([\\'])", r"\1", item.removeprefix("'").removesuffix("'"))


def number(text: str) -> float:
    """A number with a decimal point or comma. NaN for other text, and for the ambiguous 1,234."""
    text = casefolded(text)
    if not _NUMBER.fullmatch(text) or _THOUSANDS.fullmatch(text):
        return math.nan
    return float(text.replace(",", "."))


def plain_numbers(column: InputColumn) -> Floats | None:
    """The column by Arrow's fast cast, or None unless it holds only plain numbers and blanks."""
    kind = column.data.type
    if not (is_text(column.data) or pa.types.is_integer(kind) or pa.types.is_floating(kind)):
        return None
    if column.table.decimal_commas:
        cause = "may have a thousands point, as the file has decimal commas. Write it without"
        column.reject(column.where(_THOUSANDS_POINT.fullmatch), cause)
    cast = try_cast(column.data, pa.float64())
    return None if cast is None else cast.to_numpy()


def numbers(column: InputColumn, read: Callable[[str], float] = number) -> Floats:
    """The column as numbers, with NaN for blanks. Any other cell is an error."""
    values = plain_numbers(column)
    if values is None:
        values = column.map(read, float)
        cause = f"is not a plain number. Correct it, or add --ignore {column.header!r}"
        column.reject(np.isnan(values) & ~column.where(is_blank), cause)
    column.reject(np.isinf(values), "is not a finite number")
    return values


def seconds(text: str) -> float:
    """A number, or a length of time such as 1:05."""
    if clock := _CLOCK.fullmatch(text):
        return sum(
            float(part or 0) * unit
            for part, unit in zip(clock.groups(), (3600, 60, 1), strict=True)
        )
    return number(text)
