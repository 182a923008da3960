"""A file, sheet or DataFrame as a table whose rows know their place, and the answers it gives."""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ...utils.arrays import Ints, Mask
from ...utils.errors import InputError
from ..cell_text import normalise, to_text, unescape_formula
from ..exercise import Exercise
from ..other_columns import OtherColumns
from ..read_summary import ColumnUse, FileSummary, ReadNote
from .arrow import blank_cells, compute, dictionary_encode, is_text
from .headers import Roles, header_key

RoleColumns = dict[str, "InputColumn"]  # by role


@dataclass(frozen=True)
class InputTable:
    """A table as it was read, in Arrow columns.

    Attributes:
        source: What messages call it: the file, with the sheet if there are several.
        name: The name of the file or the sheet.
        headers: The columns' headers.
        data: The columns' cells.
        lines: Each row's line or row number in the file.
        unit: What those numbers count: "line", "row" or "item".
        escaped: Whether an apostrophe may stand before text that looks like a formula.
        decimal_commas: Whether the file writes 0,5 for 0.5.
        left_out: The columns that `--ignore` took out, if any, with all of their rows.
        notes: What was set aside or assumed. Tables cut from this one share the list.
    """

    source: str
    name: str
    headers: Sequence[str]
    data: Sequence[pa.ChunkedArray]
    lines: Ints | range
    unit: str = "line"
    escaped: bool = False
    decimal_commas: bool = False
    left_out: "InputTable | None" = None
    notes: list[ReadNote] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def columns(self) -> list["InputColumn"]:
        origin = replace(self, data=())  # no cycle, so that a large file's memory is freed at once
        return [InputColumn(origin, *pair) for pair in zip(self.headers, self.data, strict=True)]

    @cached_property
    def ignored(self) -> list["InputColumn"]:
        """The columns that `--ignore` took out, for the rows that this table has."""
        if self.left_out is None:
            return []
        return self.left_out.reordered(np.searchsorted(self.left_out.lines, self.lines)).columns

    @cached_property
    def keys(self) -> list[str]:
        return [header_key(header) for header in self.headers]

    def has(self, names: str) -> bool:
        """Whether a column has any of these header keys, which are separated by spaces."""
        return any(name in self.keys for name in names.split())

    def find(
        self, names: str, taken: Collection["InputColumn | None"] = ()
    ) -> "InputColumn | None":
        """The column with the first of these header keys that is not already `taken`."""
        for name in filter(self.keys.__contains__, names.split()):
            first, *same_header = (column for column in self.columns if column.key == name)
            if first in taken:
                continue
            if any(not twin.data.equals(first.data) for twin in same_header):
                raise InputError(f"{self.source}: two columns are named {first.header!r}.")
            return first
        return None

    def find_columns(self, roles: Roles, named: Roles | None = None) -> RoleColumns:
        """The column for each role that has one. Headers in `named` outrank the usual ones."""
        found = {role: self.find(header_key(header)) for role, header in (named or {}).items()}
        for role, names in roles.items():
            found[role] = found.get(role) or self.find(names, found.values())
        return {role: column for role, column in found.items() if column}

    def missing(self, column: str, fix: str = "") -> InputError:
        """The error for a column that the table lacks."""
        found = ", ".join(header[:40] for header in self.headers[:12])
        return InputError(f"{self.source}: no column {column!r}. Its columns: {found}.{fix}")

    def place(self, row: int | np.integer) -> str:
        return f"{self.unit} {self.lines[row]}"

    def note(self, rows: Mask, what: str) -> None:
        if rows.any():
            self.notes.append(
                ReadNote(self.source, what, int(rows.sum()), self.place(rows.argmax()))
            )

    def without(self, rows: Mask, why: str = "") -> "InputTable":
        """The table without these rows. With `why`, a note says that they were set aside."""
        if not rows.any():
            return self
        if why:
            self.note(rows, f"set aside {why}")
        kept = pa.array(~rows)
        lines = self.lines_of(np.flatnonzero(~rows))
        return replace(self, data=[column.filter(kept) for column in self.data], lines=lines)

    def lines_of(self, rows: Ints) -> Ints:
        return rows + self.lines.start if isinstance(self.lines, range) else self.lines[rows]

    def select(self, columns: Sequence["InputColumn"]) -> "InputTable":
        return replace(self, headers=[c.header for c in columns], data=[c.data for c in columns])

    def added(self, header: str, data: pa.ChunkedArray) -> "InputTable":
        return replace(self, headers=[*self.headers, header], data=[*self.data, data])

    def reordered(self, rows: Sequence[int] | Ints) -> "InputTable":
        """These rows, in this order."""
        chosen = np.asarray(rows, dtype=np.int64)
        data = [column.take(chosen) for column in self.data]
        return replace(self, data=data, lines=self.lines_of(chosen))

    def without_empty_rows(self) -> "InputTable":
        empty = np.ones(len(self), dtype=bool)
        for column in self.data:
            if empty.any():
                empty &= blank_cells(column)
        return self.without(empty)

    def summary(self, form: str, used: RoleColumns) -> FileSummary:
        headers = {role: column.header for role, column in used.items()}
        unused = tuple(name for name in self.headers if name and name not in headers.values())
        roles = {header: role for role, header in reversed(headers.items())}
        plan = tuple(ColumnUse(name, roles.get(name, "unused")) for name in self.headers)
        return FileSummary(self.source, form, headers, unused, plan=plan)


@dataclass(frozen=True, eq=False)
class InputColumn:
    """One column. Its methods work once on each distinct value, and spread the result over rows."""

    table: InputTable
    header: str
    data: pa.ChunkedArray
    pending_encoding: list[Future] = field(default_factory=list, repr=False)

    @property
    def key(self) -> str:
        return header_key(self.header)

    @cached_property
    def distinct(self) -> tuple[Ints, list[str]]:
        """Each row's code, and the tidy text that each code stands for."""
        codes, dictionary = (
            self.pending_encoding.pop().result() if self.pending_encoding else self._encode()
        )
        values = dictionary.to_pylist()
        for code in _needing_normalisation(dictionary):
            text = normalise(to_text(values[code]))
            values[code] = unescape_formula(text) if self.table.escaped else text
        return codes, values

    def verbatim(self) -> list[str]:
        """The texts that the codes of `distinct` stand for, exactly as they were written."""
        texts = map(to_text, self._encode()[1].to_pylist())
        return list(map(unescape_formula, texts) if self.table.escaped else texts)

    def start_encoding(self, pool: Executor) -> None:
        """Start computing `distinct` in another thread. Arrow releases Python's lock."""
        self.pending_encoding.append(pool.submit(self._encode))

    def _encode(self) -> tuple[Ints, pa.Array]:
        if pa.types.is_nested(self.data.type):
            return dictionary_encode(
                pa.chunked_array([map(to_text, self.data.to_pylist())], pa.string())
            )
        return dictionary_encode(self.data)

    def map(self, read: Callable[[str], Any], dtype: type = object) -> NDArray[Any]:
        codes, values = self.distinct
        return np.fromiter(map(read, values), dtype, len(values))[codes]

    def where(self, test: Callable[[str], Any]) -> Mask:
        codes, values = self.distinct
        passed = np.fromiter(map(bool, map(test, values)), bool, len(values))
        return passed[codes] if passed.any() else np.zeros(len(codes), dtype=bool)

    def texts(self) -> list[str]:
        return self.map(str).tolist()

    def labels(self, read: Callable[[str], str] = str) -> pd.Categorical:
        codes, values = self.distinct
        return categorical(codes, list(map(read, values)))

    def cell(self, row: int | np.integer) -> str:
        """Where a cell is and what it holds, to begin a message with."""
        value = to_text(self.data[int(row)].as_py()).strip()[:60]
        return (
            f"{self.table.source}, {self.table.place(row)}: {self.header or 'the cell'} {value!r}"
        )

    def reject(self, bad: Mask, cause: str) -> None:
        """Fail at the first bad row, if there is one."""
        if bad.any():
            raise InputError(f"{self.cell(bad.argmax())} {cause}.")


def _needing_normalisation(values: pa.Array) -> Sequence[int]:
    """The positions of the values that are anything but plain ASCII text."""
    if not is_text(values):
        return range(len(values))
    neat = compute.match_substring_regex(values, r"^[!-&(-~]([ -~]*[!-~])?$").fill_null(False)
    return compute.indices_nonzero(compute.invert(neat)).to_pylist()


def categorical(codes: Ints, values: Sequence[str] | NDArray[Any]) -> pd.Categorical:
    """`values[codes]`, where equal values become one category."""
    merged, names = pd.factorize(np.array(values, dtype=object))
    codes = codes if len(names) == len(values) else merged[codes]
    return pd.Categorical.from_codes(codes, pd.Index(names, dtype="object"), validate=False)  # pyright: ignore


def distinct_pairs(left: pd.Categorical, right: pd.Categorical) -> list[tuple[str, str]]:
    """The pairs of values that share a row, in order of first appearance."""
    width = len(right.categories)
    kind = np.int32 if len(left.categories) * width < 2**31 else np.int64
    pairs = pd.unique(left.codes.astype(kind) * width + right.codes)
    firsts, seconds = left.categories[pairs // width], right.categories[pairs % width]
    return list(zip(firsts.tolist(), seconds.tolist(), strict=True))


@dataclass(frozen=True)
class TableAnswers:
    """What one table adds to a log.

    `answers` has a row an answer, in the file's order. It has `student`, `exercise` and `correct`,
    and whichever of `score`, `time`, `order`, `attempt`, `duration`, `response`, `tests` and
    `concepts` the table gave. If day and month could change places, `swapped` is the other reading
    of `time`. Text is categorical, and the categories of `student` are those who answered, in order
    of appearance.
    """

    source: str
    answers: pd.DataFrame
    dated: bool = False
    ambiguous_date: str = ""  # a date whose day and month could change places
    names: dict[str, str] = field(default_factory=dict)
    exercises: list[Exercise] = field(default_factory=list)
    pass_mark: float | None = None
    other_columns: OtherColumns | None = None  # a row for each of `answers`
    blanks: dict[str, int] = field(default_factory=dict)  # as in `ReadSummary`
