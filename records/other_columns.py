"""The columns of a log that whykt has no role for, kept so that a task can read them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ..utils.arrays import Ints, offsets
from .cell_text import normalise, to_text, unescape_formula

# `convert` writes this before each header, so that none is read back as one of whykt's columns.
HEADER_PREFIX = "columns."
SKIPPED = "skipped"  # the column that is 1 where a question was left blank, and so is wrong


@dataclass(frozen=True, eq=False)
class StoredColumn:
    """Cells as the parser left them. They become text only when they are asked for.

    Attributes:
        values: Every cell, or with `codes` only the distinct ones.
        codes: Each row's position in `values`.
        guarded: Whether an apostrophe may stand before text that looks like a formula.
    """

    values: pa.Array | pa.ChunkedArray
    codes: Ints | None = None
    escaped: bool = False

    def texts(self, rows: Ints) -> NDArray[np.object_]:
        """The text of these rows, which is empty for a blank cell."""
        codes, positions = self._distinct(rows)
        texts = [
            normalise(to_text(self.values[position].as_py())) for position in positions.tolist()
        ]
        return np.array(list(map(unescape_formula, texts)) if self.escaped else texts, object)[
            codes
        ]

    def copy_of(self, rows: Ints) -> "StoredColumn":
        """A column that holds these rows and no other cell."""
        if self.codes is None:
            return replace(self, values=self.values.take(rows))
        codes, positions = self._distinct(rows)
        return replace(
            self, values=self.values.take(positions), codes=codes.astype(positions.dtype)
        )

    def _distinct(self, rows: Ints) -> tuple[Ints, Ints]:
        return pd.factorize(rows if self.codes is None else self.codes[rows])


@dataclass(frozen=True, eq=False)
class OtherColumns:
    """The other cells of each row of a log.

    Selecting and reordering rows changes only `rows`, so the cells are never copied.

    Attributes:
        tables: The columns of each table that was read, by header.
        starts: Where each table starts when they are laid end to end, and then the total.
        rows: For each row of the log, its position in the tables laid end to end.
    """

    tables: tuple[Mapping[str, StoredColumn], ...]
    starts: Ints
    rows: Ints

    @classmethod
    def of_table(cls, columns: Mapping[str, StoredColumn], length: int) -> "OtherColumns":
        return cls((columns,), offsets([length]), np.arange(length, dtype=np.int32))

    @classmethod
    def of_cells(cls, cells: Sequence[Mapping[str, str]]) -> "OtherColumns | None":
        """The inverse of `cells`; None if there are none."""
        headers = dict.fromkeys(header for row in cells for header in row)
        columns = {h: StoredColumn(pa.array([row.get(h, "") for row in cells])) for h in headers}
        return cls.of_table(columns, len(cells)) if columns else None

    @classmethod
    def concatenate(cls, pieces: Sequence["OtherColumns"]) -> "OtherColumns":
        shifts = offsets([piece.starts[-1] for piece in pieces])[:-1].tolist()
        return cls(
            tuple(table for piece in pieces for table in piece.tables),
            offsets(np.concatenate([np.diff(piece.starts) for piece in pieces])),
            np.concatenate([p.rows + shift for p, shift in zip(pieces, shifts, strict=True)]),
        )

    @cached_property
    def headers(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(header for table in self.tables for header in table))

    def take(self, rows: Ints | NDArray[np.bool_]) -> "OtherColumns":
        """These rows, given by position or as a mask."""
        return replace(self, rows=self.rows[rows])

    def with_skipped(self, skipped: NDArray[np.bool_]) -> "OtherColumns":
        """With the column `SKIPPED`. These rows must all be of one table."""
        codes = np.zeros(self.starts[-1], np.int8)
        codes[self.rows] = skipped
        column = {SKIPPED: StoredColumn(pa.array(["", "1"]), codes)} if skipped.any() else {}
        return replace(self, tables=({**self.tables[0], **column},))

    def skipped(self) -> NDArray[np.bool_]:
        """The rows where the column `SKIPPED` is 1."""
        only = tuple({SKIPPED: t[SKIPPED]} if SKIPPED in t else {} for t in self.tables)
        texts = replace(self, tables=only).texts()
        return texts[SKIPPED] == "1" if texts else np.zeros(len(self.rows), bool)

    def extended(self, count: int) -> "OtherColumns":
        """With this many more rows, which are blank."""
        return self.concatenate([self, self.of_table({}, count)])

    def texts(self) -> dict[str, NDArray[np.object_]]:
        """By header, each row's text, which is empty for a blank cell."""
        texts = {header: np.full(len(self.rows), "", object) for header in self.headers}
        for table, positions, table_rows in self._by_table():
            for header, column in table.items():
                texts[header][positions] = column.texts(table_rows)
        return texts

    def cells(self) -> list[dict[str, str]]:
        """For each row, its cells by header, without the blank ones."""
        cells: list[dict[str, str]] = [{} for _ in self.rows]
        for header, texts in self.texts().items():
            for row_cells, text in zip(cells, texts, strict=True):
                if text:
                    row_cells[header] = text
        return cells

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds only the log's own rows: not other students', nor later answers'."""
        tables, lengths, rows = [], [], np.empty_like(self.rows)
        stored = 0
        for table, positions, table_rows in self._by_table():
            tables.append({header: column.copy_of(table_rows) for header, column in table.items()})
            lengths.append(len(positions))
            rows[positions] = np.arange(stored, stored + len(positions))
            stored += len(positions)
        return OtherColumns, (tuple(tables), offsets(lengths), rows)

    def _by_table(self) -> Iterator[tuple[Mapping[str, StoredColumn], Ints, Ints]]:
        """Each table in use, with the positions of its rows in the log and in the table."""
        table_of_row = np.searchsorted(self.starts, self.rows, side="right") - 1
        order = np.argsort(table_of_row, kind="stable")
        for positions in np.split(order, np.flatnonzero(np.diff(table_of_row[order])) + 1):
            if len(positions):
                table = table_of_row[positions[0]]
                yield self.tables[table], positions, self.rows[positions] - self.starts[table]
