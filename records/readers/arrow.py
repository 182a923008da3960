"""Python's and pandas' values as Arrow columns."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
from numpy.typing import NDArray

from ...utils.arrays import Ints
from ..cell_text import holds_objects, to_text

compute: Any = pyarrow.compute  # a type checker can't see its functions, made at import


def to_arrow(values: Sequence[Any] | pd.Series | pa.ChunkedArray) -> pa.ChunkedArray:
    """A column of one plain type. Values of mixed types become text, or lists of text."""
    if not isinstance(values, pa.ChunkedArray) and any(map(holds_objects, islice(values, 100))):
        values = list(map(to_text, values))  # as a struct, each row would have every row's keys
    try:
        array: Any = (
            values if isinstance(values, pa.ChunkedArray) else pa.array(values, from_pandas=True)
        )
    except (pa.ArrowException, OverflowError, UnicodeError):
        array = _as_text_array(list(values))
    if pa.types.is_dictionary(array.type):
        array = array.cast(array.type.value_type)
    if pa.types.is_null(array.type):
        array = array.cast(pa.string())
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def _as_text_array(values: list[Any]) -> pa.Array:
    """Values of mixed types as text, or as lists of text if they are all lists."""

    def text(value: Any) -> bytes:
        return to_text(value).encode(errors="replace")

    if all(isinstance(value, list) for value in values):
        return pa.array([list(map(text, value)) for value in values], pa.list_(pa.string()))
    return pa.array(map(text, values), pa.string())


def dictionary_encode(column: pa.ChunkedArray) -> tuple[Ints, pa.Array]:
    """Each row's code, and the distinct values in order of first appearance."""
    chunks = compute.dictionary_encode(column, null_encoding="encode").chunks
    if not chunks:
        return np.empty(0, np.int32), pa.array([], column.type)
    values = chunks[-1].dictionary  # the chunks share it
    kind = np.min_scalar_type(-len(values) - 2)  # the narrowest, as pandas would choose
    return np.concatenate([chunk.indices.to_numpy() for chunk in chunks], dtype=kind), values


def is_text(column: pa.ChunkedArray) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def blank_cells(column: pa.ChunkedArray) -> NDArray[np.bool_]:
    """Which cells are null, NaN, empty or only spaces."""
    if not is_text(column):
        return column.is_null(nan_is_null=True).to_numpy()
    empty = compute.or_(
        compute.equal(compute.binary_length(column), 0), compute.utf8_is_space(column)
    )
    return empty.fill_null(True).to_numpy()


def try_cast(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | None:
    """The column in another type, with blanks as nulls, if every value allows it."""
    try:
        # A failing cast is slow, so a few rows go first.
        for rows in (column[:50], column):
            if is_text(rows) and compute.min(compute.binary_length(rows)).as_py() == 0:
                rows = compute.if_else(compute.equal(rows, ""), None, rows)
            cast = rows.cast(kind, safe=False)
    except pa.ArrowException:
        return None
    return cast
