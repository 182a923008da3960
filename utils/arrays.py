"""Array types, and ragged rows stored as one flat array with offsets."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.integer]
Floats = NDArray[np.floating]
Mask = NDArray[np.bool_]


def offsets(lengths: ArrayLike) -> Ints:
    """Where each run starts, followed by the total."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """`arange(start, start + length)` for each pair, end to end."""
    edges = offsets(lengths)
    return np.arange(edges[-1]) + np.repeat(starts - edges[:-1], lengths)
