"""Holding the marks that were read against each student's total in the same file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...utils.arrays import Floats, Mask
from .cells import number
from .table import InputColumn

_CELL = re.compile(r"(-?[\d.,]+)\s*(%)?(?:\s*/\s*([\d.,]+))?")
_ROUNDED_MARK = 0.005  # a system may show each mark to two places, and add up the exact ones
_PENALTIES = (1 / 4, 1 / 3, 1 / 2, 1, 1 / 5)  # the usual ones for a wrong choice
_FEWEST_FOR_A_SCALE = 3  # different totals


@dataclass(frozen=True)
class Agreement:
    """How a column of totals agrees with the marks, in the way that fits most students.

    Attributes:
        column: The totals.
        compared: The rows that have one.
        agrees: The rows where it is what the marks give.
        expected: What the marks give.
        how: Any weighting that was needed, in words.
        out_of_all: Whether each total is out of all the marks, blank questions included.
    """

    column: InputColumn
    compared: Mask
    agrees: Mask
    expected: Floats
    how: str = ""
    out_of_all: bool = False

    @property
    def share(self) -> float:
        return float(self.agrees.sum() / self.compared.sum())

    def __str__(self) -> str:
        counts = f"{int(self.agrees.sum()):,} of {int(self.compared.sum()):,} students"
        return f"marks add up to the file's totals{self.how} for {counts}"

    def first_difference(self) -> str:
        row = int((self.compared & ~self.agrees).argmax())
        return f"{self.column.cell(row)} is not what the marks give, {self.expected[row]:.4g}"


def agreement(
    column: InputColumn, possible: Floats, points: Floats, maxima: Floats, rows: Mask
) -> Agreement | None:
    """None if none of the `rows` has a number in the column.

    Args:
        column: Each student's total, percentage or count of right answers.
        possible: What each total is out of, or NaN.
        points: By student and question, with NaN for a blank; and so are the `maxima`.
        maxima: Each question's full marks.
        rows: Those that can be compared.
    """
    total, is_percent, out_of, half_unit = np.array(column.map(_parsed).tolist(), float).T
    compared = rows & ~np.isnan(total)
    if not compared.any():
        return None
    possible = np.where(is_percent == 1, 100, np.where(np.isnan(out_of), possible, out_of))
    half_unit = half_unit[compared].min()
    slack = _ROUNDED_MARK * (np.nan_to_num(points) % 0.25 != 0).sum(axis=1)
    found = []
    with np.errstate(divide="ignore", invalid="ignore"):
        for expected, scale, how, out_of_all in _ways(total, possible, points, maxima, compared):
            near = np.abs(expected - total) <= half_unit + slack * np.abs(scale) + 1e-6
            found.append(Agreement(column, compared, compared & near, expected, how, out_of_all))
            if found[-1].share == 1:
                break
    return max(found, key=lambda each: each.share)


def _parsed(text: str) -> tuple[float, float, float, float]:
    """The number, whether it is a percentage, what it is out of, and half its last digit's unit."""
    if not (match := _CELL.fullmatch(text)):
        return np.nan, 0, np.nan, np.nan
    digits = re.search(r"[.,](\d+)", match[1])
    half_unit = 0.5 * 10.0 ** -(len(digits[1]) if digits else 0)
    return number(match[1]), bool(match[2]), number(match[3] or ""), half_unit


def _ways(
    total: Floats, possible: Floats, points: Floats, maxima: Floats, compared: Mask
) -> Iterator[tuple[Floats, Floats | float, str, bool]]:
    """What the totals would be, the plainest way first; with its scale, words and `out_of_all`."""
    marks, whole = np.nan_to_num(points), np.nansum(maxima, axis=1)
    earned, answered = marks.sum(axis=1), np.nansum(maxima * ~np.isnan(points), axis=1)
    is_out_of_all = bool(np.isclose(possible, whole, atol=0.1)[compared].all())
    yield earned, 1, "", is_out_of_all
    yield earned.clip(min=0), 1, "", is_out_of_all
    yield marks.clip(0, np.nan_to_num(maxima)).sum(axis=1), 1, "", is_out_of_all
    has_fractions = (total[compared] % 1 != 0).any()
    for full in (possible, 100, *([1] if has_fractions else [])):
        yield earned * full / answered, full / answered, "", False
        yield earned * full / whole, full / whole, "", True
    yield (points >= maxima).sum(axis=1) * 1.0, 1, "", False
    if len(np.unique(total[compared & (earned > 0)])) >= _FEWEST_FOR_A_SCALE:
        wrong = (maxima * (points == 0)).sum(axis=1)
        for penalty in _PENALTIES if has_fractions else (1,):  # else rounding hides it
            yield earned - penalty * wrong, 1, f", less {penalty:.2g} for a wrong answer,", False
        scale = float(np.median((total / earned)[compared & (earned > 0)]))
        yield earned * scale, scale, f", times {scale:.3g},", False
    if len({row.tobytes() for row in marks[compared]}) >= 2 * marks.shape[1] + 2:
        weights = np.linalg.lstsq(marks[compared], total[compared])[0]
        if (weights[marks[compared].any(axis=0)] > 0.05 * weights.max()).all():
            yield marks @ weights, 1, ", with a weight for each question,", False
