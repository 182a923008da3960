"""A sheet of pairs, as a rater saved it."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ..records import InputError
from ..records.readers.files import read_tables
from ..records.readers.options import ReadOptions
from .study import ANSWERS, QUESTIONS

_SHOWN = ("pair", "records", "next", "a", "b")


@dataclass(frozen=True)
class RaterSheet:
    """`frame` holds text, with a column for each question, and is indexed by place in the file."""

    frame: pd.DataFrame
    source: str

    def answers(self, question: str, pairs: Collection[str]) -> dict[str, str]:
        """The rater's answer for each pair that they didn't leave blank."""
        spelt, found = {answer.casefold(): answer for answer in ANSWERS}, {}
        for place, pair, cell in self.frame[["pair", question]].itertuples():
            where = f"{self.source}, {place}"
            if pair not in pairs:
                raise InputError(f"{where}: the pair {pair!r} is not in this study's key.")
            if pair in found:
                raise InputError(f"{where}: the pair {pair!r} is rated twice.")
            if cell and cell.casefold() not in spelt:
                raise InputError(f"{where}: {question} {cell!r} is none of {', '.join(ANSWERS)}.")
            if cell:
                found[pair] = spelt[cell.casefold()]
        return found


def read_sheet(path: str | os.PathLike[str]) -> RaterSheet:
    table = read_tables(Path(path), ReadOptions())[0]
    columns = {c.header.partition(":")[0].casefold(): c.texts() for c in table.columns}
    for name in (*_SHOWN, *QUESTIONS):
        if name not in columns:
            raise table.missing(name)
    places = [table.place(row) for row in range(len(table))]
    return RaterSheet(pd.DataFrame(columns, index=places), table.source)
