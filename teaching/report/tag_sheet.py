"""The tables beside a report: the exercises to tag, and the key to hidden names."""

from pathlib import Path

import pandas as pd

from ...records import Bank, InputError
from ...records.cell_text import join_concepts
from ...records.export import write_csv
from ...records.output import FileKind, free_name, names_like
from ...records.read import read_exercises, read_table
from ...records.readers.strays import NAME_KEY_HEADERS, TAG_SHEET_HEADERS, is_blank_tag_sheet

KEY_FILE = FileKind(
    "a key to hidden names", lambda path: read_table(path).headers[:2] == NAME_KEY_HEADERS[:2]
)


def key_path(report: Path) -> Path:
    return free_name(_beside(report, "key"), KEY_FILE)


def read_key(path: Path) -> pd.DataFrame:
    """The rows of an earlier key as text, with any column that the teacher has added."""
    columns = read_table(path).columns if path.exists() else []
    key = pd.DataFrame({column.header: column.texts() for column in columns})
    return key.reindex(
        columns=list(dict.fromkeys([*NAME_KEY_HEADERS, *key.columns])), fill_value=""
    )


def write_tag_sheet(bank: Bank, report: Path) -> Path | None:
    """Where the sheet of exercises to tag is, if any has no tag. One that is begun stays."""
    untagged = {each.id for each in bank if not each.concepts}
    if not untagged:
        return None
    for path in names_like(_beside(report, "questions")):
        listed, blank = _earlier_sheet(path)
        if blank and listed != set(bank.codes):
            rows = [(e.id, join_concepts(e.concepts), e.text, e.answer, e.quiz) for e in bank]
            write_for_excel(pd.DataFrame(rows, columns=TAG_SHEET_HEADERS), path)
        if blank or untagged <= listed:
            return path


def write_for_excel(frame: pd.DataFrame, path: Path) -> None:
    """As CSV. Excel garbles accented letters unless the file starts with a byte order mark."""
    plain = frame.to_csv().isascii()
    write_csv(frame, path, encoding="utf-8" if plain else "utf-8-sig")


def _earlier_sheet(path: Path) -> tuple[set[str], bool]:
    """The exercises that it lists, and whether writing there would lose nothing."""
    if not path.exists():
        return set(), True
    try:
        return {each.id for each in read_exercises(path)}, is_blank_tag_sheet(read_table(path))
    except InputError:
        return set(), False


def _beside(report: Path, what: str) -> Path:
    return report.parent / f"{report.stem}-{what}.csv"
