"""Splitting students into folds."""

import hashlib

import numpy as np

from .arrays import Ints
from .log import Log


def student_folds(log: Log, count: int, seed: int = 0) -> Ints:
    """Each student's fold. Sizes are even, and neither answers nor the rows' order play a part."""
    keys = [hashlib.sha256(f"{seed}|{student}".encode()).hexdigest() for student in log.students]
    return np.argsort(np.argsort(keys)) % count
