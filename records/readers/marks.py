"""Outcomes and partial credit. Each cell is read by itself, never in the light of others."""

import math
import re
from dataclasses import dataclass, replace
from types import EllipsisType

import numpy as np

from ...utils.arrays import Floats, Ints, Mask
from .cells import BLANKS, casefolded, number
from .table import InputColumn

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
class MarkColumn:
    """A column of marks. Row `r` has `shares[codes][r]` of full marks, or NaN for no mark."""

    shares: Floats
    ungraded: Mask
    codes: Ints | EllipsisType = ...

    @property
    def share(self) -> Floats:
        return self.shares[self.codes]

    def where(self, chosen: Mask) -> Mask:
        """The rows of the `chosen` shares."""
        return chosen[self.codes] if chosen.any() else np.zeros(len(self.ungraded), dtype=bool)


def _share(text: str) -> float:
    """What a word, a percentage or a fraction says without a maximum."""
    text = casefolded(text)
    if text.endswith("%"):
        return number(text[:-1].strip()) / 100
    if (fraction := _FRACTION.fullmatch(text)) and number(fraction[2]) > 0:
        return number(fraction[1]) / number(fraction[2])
    return _WORDS.get(text, math.nan)


def is_mark(text: str) -> bool:
    return not (math.isnan(_share(text)) and math.isnan(number(text)))


def is_verdict(text: str) -> bool:
    """Whether a cell is a plain right or wrong."""
    return casefolded(text) in _WORDS or number(text) in (0, 1)


def is_unmarked(text: str) -> bool:
    return casefolded(text) in _UNANSWERED or casefolded(text) in _UNGRADED


def read_marks(
    column: InputColumn, maximum: float | Floats | None, *, clip: bool = False
) -> MarkColumn:
    """Read a column of marks. `clip` is for systems whose penalties and bonuses pass the limits."""
    ignore = f"or add --ignore {column.header!r}"
    unreadable = column.where(lambda text: not (is_mark(text) or is_unmarked(text)))
    column.reject(unreadable, f"is not a mark such as 1, 0, yes, no or 0.5. Correct it, {ignore}")
    codes, values = column.distinct
    points, worded = (np.array(list(map(read, values)), float) for read in (number, _share))
    if isinstance(maximum, np.ndarray):
        points, worded, codes = points[codes], worded[codes], ...
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = np.where(np.isnan(worded), points / (1 if maximum is None else maximum), worded)
    # Rounded, so that the 16 digits of a workbook hold a score exactly.
    marks = MarkColumn(
        shares.round(12), column.where(lambda text: casefolded(text) in _UNGRADED), codes
    )
    below, above = marks.where(shares < 0), marks.where(shares > 1)
    if clip:
        column.table.note(below | above, f"held {column.header!r} within 0 and full marks")
        return replace(marks, shares=marks.shares.clip(0, 1))
    column.reject(below, "is below 0. Leave the cell blank if there was no answer")
    unknown = f"1, with no known maximum. Give --max-score, {ignore}"
    column.reject(above, f"is above {unknown if maximum is None else 'the maximum'}")
    return marks


def partial_credit(share: Floats) -> Floats:
    """The shares that lie strictly between 0 and 1, and NaN for a plain right or wrong."""
    return np.where((share > 0) & (share < 1), share, np.nan)


def passes(share: Floats, pass_mark: float) -> Mask:
    return share >= pass_mark - 1e-9


def matches(response: str, key: str) -> float:
    """The mark of a response, given the answer key."""
    if not response or not key or response == "-":
        return math.nan
    return float(casefolded(response) == casefolded(key) or number(response) == number(key))


def is_yes(text: str) -> bool:
    return _share(text) == 1 or number(text) == 1
