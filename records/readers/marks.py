"""Outcomes and partial credit. Each cell is read by itself, never in the light of others."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import EllipsisType
from typing import Any

import numpy as np

from ...utils.arrays import Floats, Ints, Mask
from .arrow import to_arrow
from .cells import BLANKS, casefolded, number
from .table import InputColumn, InputTable

_RIGHT = "true yes y right correct pass passed ✓ ✔ √ 对 正确 是"
_WRONG = "false no n wrong incorrect fail failed hint ✗ ✘ × 错 错误 否"
_WORDS: dict[str, float] = dict.fromkeys(_RIGHT.split(), 1.0)
_WORDS |= dict.fromkeys(_WRONG.split(), 0.0)
_LEFT_BLANK = {"", "-", "--", "–", "—", "skipped", "unanswered", "<unanswered>", "not answered"}
_UNANSWERED = BLANKS | _LEFT_BLANK | {"absent", "abs", "excused", "ex", "missing"}
_UNGRADED = {"requires grading", "not yet graded", "needs grading", "ungraded", "unknown", "study"}
_MOST_CREDIT = 1.5  # times full marks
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


def worded_share(text: str) -> float:
    """What a word, a percentage or a fraction says without a maximum."""
    text = casefolded(text)
    if text.endswith("%"):
        return number(text[:-1].strip()) / 100
    if (fraction := _FRACTION.fullmatch(text)) and number(fraction[2]) > 0:
        return number(fraction[1]) / number(fraction[2])
    return _WORDS.get(text, math.nan)


def is_mark(text: str) -> bool:
    return not (math.isnan(worded_share(text)) and math.isnan(number(text)))


def is_verdict(text: str) -> bool:
    """Whether a cell is a plain right or wrong."""
    return casefolded(text) in _WORDS or number(text) in (0, 1)


def is_unmarked(text: str) -> bool:
    return casefolded(text) in _UNANSWERED or is_ungraded(text) or is_left_blank(text)


def is_left_blank(text: str) -> bool:
    return casefolded(text) in _LEFT_BLANK or text.startswith("-- /")  # Google Forms' "-- / 1"


def is_ungraded(text: str) -> bool:
    return casefolded(text) in _UNGRADED


def plain_share(text: str) -> float:
    """What a cell says if full marks are 1."""
    return number(text) if math.isnan(share := worded_share(text)) else share


def without_codes(table: InputTable, codes: Sequence[str], among: Sequence[bool]) -> InputTable:
    """The table with "NA" for each of the user's codes for no answer, in the columns `among`."""

    def replaced(column: InputColumn) -> Any:
        coded = column.where(lambda text: text in codes or number(text) in numbers)
        return (
            to_arrow(np.where(coded, "NA", column.map(str)).tolist())
            if coded.any()
            else column.data
        )

    numbers = {number(code) for code in codes} - {math.nan}
    pairs = zip(table.columns, among, strict=True)
    return (
        replace(table, data=[replaced(c) if use else c.data for c, use in pairs])
        if codes
        else table
    )


def with_crosses(table: InputTable, among: Sequence[bool]) -> InputTable:
    """Where the columns `among` hold ticks, the letter x in them is a cross."""
    columns = [column for column, use in zip(table.columns, among, strict=True) if use]
    if not any(text in ("✓", "✔", "√") for column in columns for text in column.distinct[1]):
        return table
    data = [
        to_arrow(["✗" if text in ("x", "X") else text for text in c.texts()]) if use else c.data
        for c, use in zip(table.columns, among, strict=True)
    ]
    return replace(table, data=data)


def read_marks(
    column: InputColumn, maximum: float | Floats | None, *, clip: bool = False, advise: bool = True
) -> MarkColumn:
    """Read a column of marks. A penalty is a wrong answer, and extra credit is full marks.

    Args:
        column: The marks.
        maximum: Full marks, for all rows or for each.
        clip: Take any number for a mark. Otherwise one far out of range may be a code.
        advise: End a refusal with the options that may help.
    """

    def reject(bad: Mask, cause: str, fix: str) -> None:
        column.reject(bad, f"{cause}. {fix}" if advise else cause)

    code = "If it stands for no answer, name it with --missing"
    unreadable = column.where(lambda text: not (is_mark(text) or is_unmarked(text)))
    reject(unreadable, "is not a mark such as 1, 0, yes, no or 0.5", code)
    codes, values = column.distinct
    points, worded = (np.array(list(map(read, values)), float) for read in (number, worded_share))
    if isinstance(maximum, np.ndarray):
        points, worded, codes = points[codes], worded[codes], ...
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = np.where(np.isnan(worded), points / (1 if maximum is None else maximum), worded)
    shares = shares.round(12)  # so that the 16 digits of a workbook hold a score exactly
    marks = MarkColumn(shares.clip(0, 1), column.where(is_ungraded), codes)
    if maximum is None:
        reject(
            marks.where((points > 1) & (shares > 1)),
            "is above 1, with no known maximum",
            "Give --max-score",
        )
    if not clip:
        reject(marks.where(shares > _MOST_CREDIT), "is far above the maximum", code)
        lowest = shares <= -1 if maximum is None else shares < -1
        reject(marks.where(lowest), "is below 0, too far for a penalty", code)
    column.table.note(marks.where(shares < 0), f"took penalties in {column.header!r} for 0")
    column.table.note(
        marks.where(shares > 1), f"took extra credit in {column.header!r} for full marks"
    )
    return marks


def partial_credit(share: Floats) -> Floats:
    """The shares that lie strictly between 0 and 1, and NaN for a plain right or wrong."""
    return np.where((share > 0) & (share < 1), share, np.nan)


def passes(share: Floats, pass_mark: float) -> Mask:
    return share >= pass_mark - 1e-9


def is_yes(text: str) -> bool:
    return worded_share(text) == 1 or number(text) == 1
