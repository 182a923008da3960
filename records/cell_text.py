"""Values as the text of a cell, and back."""

import json
import re
import string
import unicodedata
from collections.abc import Iterable
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd

_SEPARATOR = re.compile(r"(?<!\\);")
_NO_CONCEPT = frozenset(["", "-", "NA", "N/A", "n/a", "#N/A", "NaN", "nan"])  # Na is sodium
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NEGATIVE = re.compile(r"-[0-9]+(\.[0-9]+)?")
_INVISIBLE = str.maketrans("\xa0", " ", "\0\u200b\ufeff")
_FULL_WIDTH = {ord(each) + 0xFEE0: each for each in string.digits + string.ascii_letters}
_DIGITS = re.compile(r"([0-9]{1,30})")


def to_text(value: Any) -> str:
    """Any value as text. A whole float loses the `.0` that pandas and Excel gave it."""
    if isinstance(value, str):
        return value
    if holds_objects(value):
        return json.dumps(value.tolist() if isinstance(value, np.ndarray) else value, default=str)
    if isinstance(value, list | tuple | np.ndarray):
        return join_concepts(map(to_text, value))
    if isinstance(value, set | frozenset):
        return to_text(sorted(map(to_text, value)))
    if pd.isna(value):
        return ""
    if isinstance(value, timedelta):
        return to_text(value.total_seconds())
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return value.isoformat() if isinstance(value, date) else str(value)


def holds_objects(value: Any) -> bool:
    """Whether a cell is a dict or a list of dicts, which is written as JSON."""
    listed = isinstance(value, list | tuple | np.ndarray)
    return isinstance(next(iter(value), None) if listed else value, dict)


def normalise(text: str) -> str:
    """Text without surrounding spaces or invisible characters, in Unicode's form NFC."""
    return unicodedata.normalize("NFC", text.translate(_INVISIBLE).strip())


def to_half_width(text: str) -> str:
    """Text with full-width digits and Latin letters, as an input method types them, in ASCII."""
    return text if text.isascii() else text.translate(_FULL_WIDTH)


def split_concepts(cell: str) -> tuple[str, ...]:
    """Names separated by `;`, where `\\;` is a literal one."""
    names = (name.replace("\\;", ";").strip() for name in _SEPARATOR.split(cell))
    return tuple(dict.fromkeys(name for name in names if name not in _NO_CONCEPT))


def join_concepts(names: Iterable[str]) -> str:
    """The inverse of `split_concepts`."""
    # The space keeps a name's final backslash from escaping the separator.
    escaped = (name.replace(";", "\\;") + (" " if name.endswith("\\") else "") for name in names)
    cell = ";".join(escaped).rstrip()
    # A final separator keeps a name in square brackets from being read as a list.
    return f"{cell};" if cell.startswith("[") and cell.endswith("]") else cell


def escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE.fullmatch(text) else text


def unescape_formula(text: str) -> str:
    """The inverse of `escape_formula`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def natural_key(name: str) -> tuple[list[Any], str]:
    """A sort key that puts Q2 before Q10."""
    pieces: list[Any] = _DIGITS.split(name)
    pieces[1::2] = map(int, pieces[1::2])
    return pieces, name
