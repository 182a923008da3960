"""Outcomes and partial credit. Each cell is read by itself, never in the light of others."""

import math
import re
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from .cells import BLANKS, number, plain
from .table import Column, Mask

_RIGHT = "true yes y right correct pass passed ✓ ✔ √ 对 正确 是"
_WRONG = "false no n wrong incorrect fail failed hint ✗ ✘ × 错 错误 否"
_WORDS: dict[str, float] = dict.fromkeys(_RIGHT.split(), 1.0)
_WORDS |= dict.fromkeys(_WRONG.split(), 0.0)
_UNANSWERED = BLANKS | {"absent", "abs", "excused", "ex", "skipped", "unanswered", "not answered"}
_UNGRADED = {"requires grading", "not yet graded", "ungraded", "unknown", "study"}
_FRACTION = re.compile(r"(.+?)\s*/\s*(.+)")

UNANSWERED = "set aside unanswered questions, which do not count as wrong"
UNGRADED = "set aside answers that are not graded yet"


@dataclass(frozen=True)
class Marks:
    """`share` is of full marks, and NaN where there is no mark."""

    share: Floats
    ungraded: Mask


def _share(text: str) -> float:
    """What a word, a percentage or a fraction says without a maximum."""
    text = plain(text)
    if text.endswith("%"):
        return number(text[:-1].strip()) / 100
    if (fraction := _FRACTION.fullmatch(text)) and number(fraction[2]) > 0:
        return number(fraction[1]) / number(fraction[2])
    return _WORDS.get(text, math.nan)


def is_mark(text: str) -> bool:
    return not (math.isnan(_share(text)) and math.isnan(number(text)))


def is_unmarked(text: str) -> bool:
    return plain(text) in _UNANSWERED or plain(text) in _UNGRADED


def read_marks(column: Column, maximum: float | Floats | None, *, clip: bool = False) -> Marks:
    """`clip` is for systems in which penalties and bonus points go beyond 0 and the maximum."""
    ignore = f"or add --ignore {column.header!r}"
    unreadable = column.where(lambda text: not (is_mark(text) or is_unmarked(text)))
    column.reject(unreadable, f"is not a mark such as 1, 0, yes, no or 0.5. Correct it, {ignore}")
    share = column.map(number, float)
    if maximum is not None:
        with np.errstate(divide="ignore", invalid="ignore"):
            share = share / maximum
    if (worded := column.where(lambda text: not math.isnan(_share(text)))).any():
        share = np.where(worded, column.map(_share, float), share)
    if clip:
        column.table.note(
            (share < 0) | (share > 1), f"held {column.header!r} within 0 and full marks"
        )
        share = share.clip(0, 1)
    column.reject(share < 0, "is below 0. Leave the cell blank if there was no answer")
    if maximum is None:
        column.reject(share > 1, f"is above 1, with no known maximum. Give --max-score, {ignore}")
    column.reject(share > 1, "is above the maximum")
    # Rounded, so that the 16 digits of a workbook hold a score exactly.
    return Marks(share.round(12), column.where(lambda text: plain(text) in _UNGRADED))


def partial(share: Floats) -> Floats:
    """The score that an outcome column holds: a plain right or wrong has none."""
    return np.where((share > 0) & (share < 1), share, np.nan)


def passes(share: Floats, pass_mark: float) -> Mask:
    return share >= pass_mark - 1e-9


def matches(response: str, key: str) -> float:
    """The mark of a response, given the answer key."""
    if not response or not key or response == "-":
        return math.nan
    return float(plain(response) == plain(key) or number(response) == number(key))


def is_yes(text: str) -> bool:
    return _share(text) == 1 or number(text) == 1
