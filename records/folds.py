"""Splitting students into folds."""

import hashlib

import numpy as np

from ..utils.arrays import Ints
from .log import Log


def student_folds(log: Log, count: int, seed: int = 0) -> Ints:
    """Each student's fold, from a hash of their id, so the rows' order and answers play no part.

    Args:
        log: The log whose students are split.
        count: The number of folds. Their sizes differ by one at most.
        seed: Chooses the split.

    Example:
        >>> from whykt.records import read_log
        >>> np.bincount(student_folds(read_log("demo"), 3)).tolist()
        [10, 10, 10]
    """
    keys = [hashlib.sha256(f"{seed}|{student}".encode()).hexdigest() for student in log.students]
    return np.argsort(np.argsort(keys)) % count
