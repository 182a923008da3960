"""A file or a DataFrame as a table of text whose rows know where they came from."""

import csv
import io
import json
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd

from .errors import InputError
from .output import protect

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "gb18030"]


@dataclass(frozen=True)
class Table:
    """`frame` has lower-case headers, and its index is the line of each row in `source`."""

    frame: pd.DataFrame
    source: str

    def require(self, *columns: str) -> None:
        for column in columns:
            if column not in self.frame:
                found = ", ".join(map(str, self.frame.columns[:12]))
                raise InputError(f"{self.source}: no column {column!r}. Its columns: {found}.")

    def reject(self, bad: pd.Series, column: str, cause: str) -> None:
        """Fail at the first row where `bad` is true, if there is one."""
        if bad.any():
            row = int(np.argmax(bad.to_numpy()))
            place = f"{self.source}, line {self.frame.index[row]}"
            raise InputError(f"{place}: {column} {self.frame[column].iloc[row]!r} {cause}.")


def from_frame(frame: pd.DataFrame, source: str = "the DataFrame") -> Table:
    frame = frame.rename(columns=lambda name: str(name).strip().lower())
    return Table(frame.set_axis(np.arange(2, len(frame) + 2)), source)


def read_delimited(path: Path) -> Table:
    text = read_text(path)
    try:
        separator = csv.Sniffer().sniff(text.partition("\n")[0], ",\t;").delimiter
        frame = pd.read_csv(
            io.StringIO(text), sep=separator, dtype=str, na_filter=False, skip_blank_lines=False
        )
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(f"{path}: not a table with a header row ({error}).") from error
    table = from_frame(frame, str(path))
    return Table(table.frame[(table.frame != "").any(axis=1)], table.source)


def read_json_lines(path: Path) -> Table:
    rows = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            try:
                rows[number] = dict(json.loads(line))
            except (ValueError, TypeError) as error:
                raise InputError(f"{path}, line {number}: not a JSON object.") from error
    return Table(pd.DataFrame(list(rows.values()), index=list(rows), dtype=object), str(path))


def read_text(path: Path) -> str:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    protect(path)
    text = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS).best()
    if text is None:
        raise InputError(f"{path}: not a text file.")
    if not str(text).strip():
        raise InputError(f"{path}: the file is empty.")
    return str(text)
