"""A log as a teacher reads it: by topic, by score, and with each quiz as one occasion."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..models.sittings import in_sitting_order, with_test_marked
from ..records import Log
from ..utils.arrays import Floats, Ints


def classwork(log: Log) -> Log:
    """The log as the class report and `recommend` read it.

    An exercise with no concept takes its quiz's name as one. A short test with no times becomes
    one sitting. The answers of a sitting are sorted by exercise id, so that the order of a
    gradebook's columns changes nothing.

    Args:
        log: A log from `read_log`.

    Example:
        >>> import pandas as pd
        >>> from whykt.records import read_log
        >>> marks = pd.DataFrame({"Name": ["Ann", "Bo"], "Q2": [1, 0], "Q1": [0, 0]})
        >>> [answer.exercise.id for answer in classwork(read_log(marks)).answers(0)]
        ['Q1', 'Q2']
    """
    return in_sitting_order(with_test_marked(replace(log, bank=log.bank.with_quiz_topics())))


def attempts(log: Log) -> tuple[Ints, Ints]:
    """For each answer, how many attempts at its exercise the student made before it, and after."""
    pairs = pd.Series(log.exercise).groupby([log.student, log.exercise])
    return pairs.cumcount().to_numpy(), pairs.cumcount(ascending=False).to_numpy()


def last_positions(codes: Ints, size: int) -> Ints:
    """Each code's last position, or -1."""
    last = np.full(size, -1)
    np.maximum.at(last, codes, np.arange(len(codes)))
    return last


def group_means(group: Ints, values: Floats, size: int) -> Floats:
    """The mean of the values in each group; NaN for an empty one."""
    with np.errstate(invalid="ignore"):
        return np.bincount(group, values, size) / np.bincount(group, minlength=size)
