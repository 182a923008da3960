"""A stable sort of millions of rows on several keys."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Ints


def sort_rows(student: Ints, keys: Sequence[Floats]) -> Ints | None:
    """The rows by student, then by each key in turn, then as they stand. None if they stand so."""
    if _is_sorted([student, *keys]):
        return None
    rows = _stable_order([student]) if not keys or _is_sorted([keys[0][:1000]]) else None
    if rows is not None and _is_sorted([student[rows], *(key[rows] for key in keys)]):
        return rows
    return _stable_order([student, *map(_ranks, keys)])


def _is_sorted(columns: Sequence[Ints | Floats]) -> bool:
    tied = np.True_
    for column in columns:
        if (tied & (column[1:] < column[:-1])).any():
            return False
        tied = tied & (column[1:] == column[:-1])
    return True


def _stable_order(columns: Sequence[Ints]) -> Ints:
    """`np.lexsort`, made many times quicker by sorting as many columns as fit as one number."""
    count, rows = len(columns[0]), None
    low, pending = count.bit_length(), list(columns)
    while pending:
        packed, used = np.arange(count, dtype=np.uint64), low
        while pending and used + (bits := int(pending[-1].max()).bit_length()) <= 64:
            column = pending.pop()
            column = (column if rows is None else column[rows]).astype(np.uint64)
            column <<= np.uint64(used)
            packed |= column
            used += bits
        packed.sort()
        packed &= np.uint64(2**low - 1)
        rows = packed.view(np.int64) if rows is None else rows[packed.view(np.int64)]
    assert rows is not None
    return rows


def _ranks(values: Floats) -> Ints:
    """Whole numbers below 2**31 that sort as the values do."""
    above = values - values.min()
    if above.max() < 2**31 and ((whole := above.astype(np.int32)) == above).all():
        return whole
    return np.unique(values, return_inverse=True)[1]
