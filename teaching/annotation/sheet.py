"""The annotated exercises file: who supplied each value, and what a later run must keep.

A row's checksum has a digest of each cell as it was written, so an edit shows without a mark.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ...records import Bank, Exercise
from ...records.annotations import PROVENANCE, digest, editable_cells, split_checksum
from ...records.export import check_destination, write_csv_for_excel, write_table
from ...records.frames import exercises_frame
from ...records.read import read_table
from ...records.readers import cells
from ...records.readers.exercise_tables import fill_in, read_exercise_table
from ...records.readers.files import read_tables
from ...records.readers.options import ReadOptions
from ...utils.output import FileKind

AUTHOR, TEACHER, NO_LLM = "author", "teacher", "whykt"  # who supplied a value, if no LLM did

_BLANK = Exercise("")
# For each column that may be filled in, the one that says by whom.
_SUPPLIER = {
    "concepts": "concepts_by",
    "facility": "facility_by",
    "likeliest_wrong": "misconceptions_by",
    "misconceptions": "misconceptions_by",
}
_LEADING = ["exercise", "concepts", "text", "answer", "facility", "likeliest_wrong"]
_LEADING += ["misconceptions"]


def _is_sheet(path: Path) -> bool:
    table, *others = read_tables(path, ReadOptions())
    return not others and {"exercise", "checksum"} <= set(table.headers)


SHEET = FileKind("an annotated table of exercises", _is_sheet)


@dataclass
class SheetRow:
    """One exercise.

    Attributes:
        notes: The cells of `PROVENANCE` but the checksum, and of the user's own columns.
        written: For each cell that a teacher has edited, the digest of what it replaced.
        question: The digest of the text and key that the suggestions are for.
        unmerged: Whether its errors have yet to be given the bank's names.
    """

    exercise: Exercise
    notes: dict[str, str] = field(default_factory=dict)
    written: dict[str, str] = field(default_factory=dict)
    question: str = ""
    unmerged: bool = False

    def is_open(self, column: str) -> bool:
        """Whether a cell is blank, and not because a teacher has cleared it."""
        return not (editable_cells(self.exercise)[column] or column in self.written)

    def fill(self, column: str, value: Any, supplier: str) -> None:
        """Give a cell this value if it is open."""
        if value != getattr(_BLANK, column) and self.is_open(column):
            self.exercise = replace(self.exercise, **{column: value})
            if column != "likeliest_wrong" or not self.exercise.misconceptions:
                self.notes[_SUPPLIER[column]] = supplier

    def clear(self, column: str) -> None:
        self.exercise = replace(self.exercise, **{column: getattr(_BLANK, column)})
        self.notes[_SUPPLIER[column]] = ""

    def supplier(self, column: str) -> str:
        return self.notes.get(_SUPPLIER[column], "") if column in _SUPPLIER else AUTHOR

    def checksum(self) -> str:
        digests = {name: digest(cell) for name, cell in editable_cells(self.exercise).items()}
        digests |= self.written | {"question": _question(self.exercise)}
        digests |= {"unmerged": "1"} if self.unmerged else {}
        return " ".join(f"{name}={value}" for name, value in digests.items())


def read_sheet(path: Path) -> dict[str, SheetRow]:
    """Its rows, by exercise id."""
    table = read_table(path)
    exercises, summary = read_exercise_table(table)
    others = [c for c in table.columns if c.header in (*summary.unused, *PROVENANCE)]
    ids = cells.ids(next(each for each in table.columns if each.header == "exercise"))
    texts = pd.DataFrame({each.header: each.texts() for each in others}, list(ids))
    by_id = texts[~texts.index.duplicated()].to_dict("index")
    rows = {}
    for exercise in exercises:
        notes = {str(name): cell for name, cell in by_id.get(exercise.id, {}).items()}
        written = split_checksum(notes.pop("checksum", ""))
        edited = {
            name: written[name]
            for name, cell in editable_cells(exercise).items()
            if name in summary.columns and written.get(name, digest(cell)) != digest(cell)
        }
        question, unmerged = written.get("question", ""), "unmerged" in written
        rows[exercise.id] = SheetRow(exercise, notes, edited, question, unmerged)
    return rows


def merged(bank: Bank, earlier: Mapping[str, SheetRow]) -> list[SheetRow]:
    """A row for each exercise of the bank, and then any others that the sheet has."""
    unlisted = {_question(each): each.id for each in bank if each.text and each.id not in earlier}
    earlier = dict(earlier)
    for name, row in list(earlier.items()):  # a spreadsheet may have turned the id 007 into 7
        if name not in bank.codes and row.question in unlisted:
            earlier[unlisted.pop(row.question)] = earlier.pop(name)
    gone = [row.exercise for name, row in earlier.items() if name not in bank.codes]
    return [
        _merged_row(each, earlier.get(each.id) or SheetRow(Exercise(each.id)))
        for each in (*bank, *gone)
    ]


def _merged_row(given: Exercise, old: SheetRow) -> SheetRow:
    """A teacher's edit outranks the input, and that an earlier run's suggestion."""
    row = SheetRow(
        fill_in(given, old.exercise), dict(old.notes), dict(old.written), "", old.unmerged
    )
    edits = {column: getattr(old.exercise, column) for column in old.written}
    row.exercise = replace(row.exercise, **edits)
    changed = _question(row.exercise) != old.question
    if changed:
        row.notes |= {"llm": "", "llm_answer": ""}
    for column, supplier_column in _SUPPLIER.items():
        value, suggested = (
            getattr(row.exercise, column),
            old.supplier(column) not in (AUTHOR, TEACHER),
        )
        if column in old.written:
            supplier = TEACHER
        elif value != getattr(old.exercise, column) or not old.supplier(column):
            supplier = AUTHOR
        elif changed and suggested and column != "concepts":
            row.exercise = replace(row.exercise, **{column: getattr(_BLANK, column)})
            supplier = ""
        else:
            supplier = old.supplier(column)
        if editable_cells(row.exercise)[column] or column in old.written:
            row.notes[supplier_column] = supplier
        elif column != "misconceptions" or not row.exercise.likeliest_wrong:
            row.notes[supplier_column] = ""
    if "likeliest_wrong" in old.written:
        row.notes["misconceptions_by"] = TEACHER
    if "facility" in old.written or row.exercise.facility is None:
        row.exercise = replace(row.exercise, facility_trust=1.0)
    return row


def sheet_frame(rows: Iterable[SheetRow]) -> pd.DataFrame:
    """The columns to read come first, then the user's own, and then who supplied what."""
    rows = list(rows)
    frame = exercises_frame(Bank(row.exercise for row in rows))
    notes = pd.DataFrame([row.notes | {"checksum": row.checksum()} for row in rows])
    frame = pd.concat([frame, notes], axis="columns")
    last = ["facility_trust", *PROVENANCE]
    own = [name for name in frame.columns if name not in (*_LEADING, *last)]
    return frame.fillna("").reindex(columns=[*_LEADING, *own, *last], fill_value="")


def write_sheet(frame: pd.DataFrame, path: Path) -> None:
    is_csv = check_destination(path) == path.suffix.lower() == ".csv"
    (write_csv_for_excel if is_csv else write_table)(frame, path)


def _question(exercise: Exercise) -> str:
    return digest(f"{exercise.text}={exercise.answer}")
