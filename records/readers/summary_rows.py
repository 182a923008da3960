"""The rows of a gradebook that are not marks: averages, maxima, keys and topics."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ...utils.arrays import Mask
from .cells import number
from .headers import ASSESSMENTS, SUMMARY
from .layouts import GRADEBOOK, layout_of
from .marks import is_mark, plain_share
from .options import ReadOptions
from .plan import IDENTITY, Plan
from .table import InputColumn, InputTable

_MAXIMA = re.compile(
    r"(?i)((max(imum|\.)?|possible|available|total|full) (points|pts|marks?|score)|maximum|"
    r"(?-i:MAX)|out of|(max(imum)? |total )?possible|point values?|"
    r"(points|marks)( possible| available)?|满分)\W*"
)
_KEYS = re.compile(r"(?i)((answer )?key|(correct )?answers?|solutions?|答案)(\W+(version )?\w)?\W*")
_RATES = re.compile(r"(?i)%|p[ -]?values?|(success|pass) rate\W*|discrimination|weight(s|ing)?\W*")
_EXTREMES = re.compile(r"(?i)(max|min|sd)\W*")
_ROUNDED_MEAN = 0.051  # it may be shown to one place
_SURNAMES = re.compile("Key|Marks")
_CONCEPTS = re.compile(
    r"(?i)((concept|topic|skill|standard|strand|(learning )?objective)s?|知识点)\W*"
)


@dataclass(frozen=True)
class SummaryRows:
    """What a gradebook's summary rows give for each header."""

    maxima: dict[str, float] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)
    concepts: dict[str, str] = field(default_factory=dict)


def split_summary_rows(
    table: InputTable, plan: Plan, options: ReadOptions
) -> tuple[InputTable, SummaryRows]:
    """The table without its summary rows, and the maxima, keys and concepts that they give."""
    who = list(plan.columns(table, *IDENTITY).values())
    if not who or not len(table):
        return table, SummaryRows()
    columns = [c for use, c in zip(plan.uses, table.columns, strict=True) if use.question]
    # A student named Key or Mean has a first name or an id beside it.
    filled = np.sum([column.where(bool) for column in who], axis=0)

    def labelled(label: re.Pattern[str]) -> Mask:
        found = [column.where(label.fullmatch) for column in {*who, table.columns[0]}]
        own = np.sum([column.where(label.fullmatch) for column in who], axis=0)
        return np.any(found, axis=0) & (filled == own)

    maxima = labelled(_MAXIMA)
    if not (maxima.any() or options.max_score or any(use.maximum for use in plan.uses)):
        possible = labelled(re.compile("(?i)max"))
        if layout_of(table) is GRADEBOOK and filled[1:].any():  # else students may be anonymous
            possible[0] |= filled[0] == 0
        maxima = _row_of_maxima(columns, possible, labelled(SUMMARY))
    keys, concepts = labelled(_KEYS), labelled(_CONCEPTS)
    summary = labelled(SUMMARY) | table.columns[0].where(table.headers[0].__eq__) & (filled > 0)
    summary |= labelled(_RATES)
    extremes = labelled(_EXTREMES) & ~maxima
    last_rows = np.logical_and.accumulate((summary | extremes | maxima)[::-1])[::-1]
    summary |= extremes & (np.cumsum(summary & last_rows) > 0)  # Max and Min, under an average
    if layout_of(table) is GRADEBOOK or not table.columns[0].where(bool)[-1]:  # else anonymous
        summary[-1] |= filled[-1] == 0 and not (maxima | keys | concepts)[-1]
    # In a list of surnames, Key and Marks stand among the others.
    students = ~(summary | maxima | keys | concepts)
    among = labelled(_SURNAMES) & (students.cumsum() > 0) & (students[::-1].cumsum()[::-1] > 0)
    maxima, keys = maxima & ~among, keys & ~among
    summary |= _last_row_if_means(columns, students | among)
    table.note(summary, "set aside averages and totals")
    for rows, what in ((maxima, "full marks"), (keys, "answer keys"), (concepts, "concepts")):
        table.note(rows, f"took a row for the {what}, not a student")
    stated = {header: number(text) for header, text in _agreed_cells(columns, maxima).items()}
    summary_rows = SummaryRows(
        {header: points for header, points in stated.items() if points >= 0},
        _agreed_cells(columns, keys),
        _concept_cells(columns, concepts),
    )
    return table.without(summary | maxima | keys | concepts), summary_rows


def quiz_column(table: InputTable, plan: Plan) -> InputColumn | None:
    """The column that says which quiz a row is of. One called Test must have students recur."""
    quiz, test = plan.columns(table, "quiz").get("quiz"), table.find(ASSESSMENTS)
    if quiz or not test or any(map(is_mark, test.distinct[1])):
        return quiz
    who = plan.columns(table, *IDENTITY).values()
    rows = list(zip(*(column.texts() for column in who), strict=True))
    return test if rows and 3 * len(set(rows)) <= 2 * len(rows) else None


def _row_of_maxima(columns: list[InputColumn], rows: Mask, sums: Mask) -> Mask:
    """The row of full marks, among `rows` that are unnamed or named Max and could be students.

    It is the first or last row, only `sums` beat it, and some of its marks are above 1.
    """
    if not columns or not (rows[0] or rows[-1]):
        return np.zeros_like(rows)
    points = np.column_stack([column.map(number, float) for column in columns])
    row = 0 if rows[0] else len(rows) - 1
    is_top = (points[row] > 1).any() and not (points[~sums] > points[row]).any()
    return (np.arange(len(rows)) == row) & is_top


def _last_row_if_means(columns: list[InputColumn], students: Mask) -> Mask:
    """The last of the `students`, under any name, if it holds the means of the others.

    A student can be just average, so it must be the only row with a mark such as 0.67.
    """
    found, rows = np.zeros_like(students), np.flatnonzero(students)
    if len(rows) < 4 or len(columns) < 2:
        return found
    points = pd.DataFrame(np.column_stack([c.map(plain_share, float)[rows] for c in columns]))
    unusual = (points % 0.25 > 0).any(axis=1).to_numpy()
    distance = (points.iloc[-1] - points.iloc[:-1].mean()).abs().max()
    found[rows[-1]] = unusual[-1] and not unusual[:-1].any() and distance <= _ROUNDED_MEAN
    return found


def _agreed_cells(columns: list[InputColumn], rows: Mask) -> dict[str, str]:
    """These rows' cell under each header. Rows that disagree are an error."""
    said = {}
    for column in columns if rows.any() else ():
        if (filled := rows & column.where(bool)).any():
            first = said[column.header] = column.texts()[filled.argmax()]
            cause = f"differs from {column.table.place(filled.argmax())}"
            column.reject(filled & column.where(first.__ne__), f"{cause}. Give each quiz a sheet")
    return said


def _concept_cells(columns: list[InputColumn], rows: Mask) -> dict[str, str]:
    """A row of topics and a row of skills right under it both give concepts."""
    if not rows.any() or (np.diff(np.flatnonzero(rows)) > 1).any():
        return _agreed_cells(columns, rows)
    return {column.header: " ;".join(column.map(str)[rows]) for column in columns}
