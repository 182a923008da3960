"""The sheet beside a report in which the teacher tags the exercises with concepts."""

from pathlib import Path

import pandas as pd

from ...records import Bank, InputError
from ...records.cell_text import join_concepts
from ...records.export import write_csv_for_excel
from ...records.read import read_exercises, read_table
from ...records.readers.classify_tables import (
    TAG_SHEET_HEADERS,
    is_blank_tag_sheet,
)
from ...utils.output import names_like


def write_tag_sheet(bank: Bank, report: Path) -> Path | None:
    """Write the sheet if any exercise has no concept, and return its path.

    A sheet in which anything is filled in is never replaced. One that lacks exercises gets a
    successor.
    """
    untagged = {each.id for each in bank if not each.concepts}
    if not untagged:
        return None
    for path in names_like(report.with_name(f"{report.stem}-questions.csv")):
        listed, blank = _earlier_sheet(path)
        if blank and listed != set(bank.codes):
            rows = [(e.id, join_concepts(e.concepts), e.text, e.answer, e.quiz) for e in bank]
            write_csv_for_excel(pd.DataFrame(rows, columns=TAG_SHEET_HEADERS), path)
        if blank or untagged <= listed:
            return path


def _earlier_sheet(path: Path) -> tuple[set[str], bool]:
    """The exercises that it lists, and whether writing there would lose nothing."""
    if not path.exists():
        return set(), True
    try:
        return {each.id for each in read_exercises(path)}, is_blank_tag_sheet(read_table(path))
    except InputError:
        return set(), False
