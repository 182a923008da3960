"""The sheet of questions for the teacher to tag."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import pandas as pd

from ...records import Bank, InputError
from ...records.export import write_csv
from ...records.read import read_exercises
from ...records.spelling import join_concepts


def names_like(path: Path) -> Iterator[Path]:
    """`path`, and then the same with -2, -3 and so on."""
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in count(2))


def write_sheet(bank: Bank, path: Path) -> Path | None:
    """Where the sheet is, if any question has no tag. No file that exists is ever written over."""
    untagged = {each.id for each in bank if not each.concepts}
    if not untagged:
        return None
    path = next(each for each in names_like(path) if not each.exists() or untagged <= _listed(each))
    if not path.exists():
        rows = [(each.id, join_concepts(each.concepts), each.text, each.answer) for each in bank]
        write_csv(pd.DataFrame(rows, columns=["exercise", "concepts", "text", "answer"]), path)
    return path


def _listed(path: Path) -> set[str]:
    try:
        return {each.id for each in read_exercises(path)}
    except InputError:
        return set()
