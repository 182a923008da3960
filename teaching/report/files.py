"""The files beside a report. None replaces a file that whykt did not write."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import pandas as pd

from ...records import Bank, InputError
from ...records.export import write_csv
from ...records.output import release, replacing
from ...records.read import read_exercises, read_table
from ...records.readers.strays import KEY, SHEET, is_blank_sheet
from ...records.spelling import join_concepts


def names_like(path: Path) -> Iterator[Path]:
    """`path`, and then the same with -2, -3 and so on."""
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in count(2))


def free(path: Path, mark: str) -> Path:
    """The first name like `path` that is unused, or whose file has whykt's `mark` near its top."""

    def usable(each: Path) -> bool:
        if not each.is_file():
            return not each.exists()
        with each.open("rb") as file:
            return mark.encode() in file.read(1000)

    return next(filter(usable, names_like(path)))


def key_path(report: Path) -> Path:
    return free(_beside(report, "key"), ",".join(KEY))


def write_sheet(bank: Bank, report: Path) -> Path | None:
    """Where the sheet of exercises to tag is, if any has no tag. One that is begun stays."""
    untagged = {each.id for each in bank if not each.concepts}
    if not untagged:
        return None
    for path in names_like(_beside(report, "questions")):
        listed, blank = _earlier_sheet(path)
        if blank and listed != set(bank.codes):
            release(path)
            rows = [(e.id, join_concepts(e.concepts), e.text, e.answer, e.quiz) for e in bank]
            write_for_excel(pd.DataFrame(rows, columns=SHEET), path)
        if blank or untagged <= listed:
            return path


def write_for_excel(frame: pd.DataFrame, path: Path) -> None:
    """As CSV. Excel garbles accented letters unless the file starts with a byte order mark."""
    with replacing(path) as scratch:
        write_csv(frame, scratch)
        if not (content := scratch.read_bytes()).isascii():
            scratch.write_bytes(BOM_UTF8 + content)


def _earlier_sheet(path: Path) -> tuple[set[str], bool]:
    """The exercises that it lists, and whether writing there would lose nothing."""
    if not path.exists():
        return set(), True
    try:
        return {each.id for each in read_exercises(path)}, is_blank_sheet(read_table(path))
    except InputError:
        return set(), False


def _beside(report: Path, what: str) -> Path:
    return report.parent / f"{report.stem}-{what}.csv"
