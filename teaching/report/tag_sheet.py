"""The one sheet in which the teacher tags a course's exercises with concepts."""

from pathlib import Path

import pandas as pd

from ...records import InputError, Log
from ...records.cell_text import join_concepts
from ...records.export import write_csv_for_excel
from ...records.read import read_exercises, read_table
from ...records.read_summary import file_of
from ...records.readers.exercise_tables import lasting_id
from ...records.readers.tag_sheets import TAG_SHEET_HEADERS, is_blank_tag_sheet, is_tag_sheet
from ...utils.output import FileKind, free_name

_TAG_SHEET = FileKind("a sheet of tags", lambda path: is_tag_sheet(read_table(path)))
_ANNOTATED = FileKind("an annotated sheet", lambda path: read_table(path).has("checksum"))


def write_tag_sheet(log: Log, report: Path) -> Path | None:
    """If any exercise has no concept, see that the course's sheet lists it, and return the path.

    That is the sheet that came with the log, or else one beside the report. Rows are only added to
    it, unless nothing is filled in.
    """
    if all(each.concepts for each in log.bank):
        return None
    beside = report.with_name(f"{report.stem}-questions.csv")
    path = _sheet_of(log) or free_name(beside, _TAG_SHEET)
    kept, listed = pd.DataFrame(columns=TAG_SHEET_HEADERS), set[str]()
    if path.exists() and not is_blank_tag_sheet(table := read_table(path)):
        kept = pd.DataFrame({column.header: column.texts() for column in table.columns})
        try:
            listed = set(map(lasting_id, read_exercises(path)))
        except InputError:  # the run that reads it will say what is wrong
            return path
    rows = [
        (each.id, join_concepts(each.concepts), each.text, each.answer, each.quiz)
        for each in log.bank
        if lasting_id(each) not in listed and each.id not in listed
    ]
    if rows:
        added = pd.DataFrame(rows, columns=TAG_SHEET_HEADERS)
        write_csv_for_excel(pd.concat([kept, added]).fillna(""), path)
    return path


def _sheet_of(log: Log) -> Path | None:
    """The first in rank of those that were read, or else a blank one that was set aside."""
    tables = [file_of(each.source) for each in log.reading.files if not each.answers]
    set_aside = [Path(note.source) for note in log.reading.notes if "own output" in note.what]
    files = (path for path in (*tables, *set_aside) if path.suffix.lower() == ".csv")
    return next((f for f in files if _TAG_SHEET.recognises(f) or _ANNOTATED.recognises(f)), None)
