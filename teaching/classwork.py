"""A log as a teacher reads it: by topic, by score, and with each quiz as one occasion."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..records import Bank, Log
from ..records.cell_text import natural_key
from ..utils.arrays import Floats, Ints

_LONGEST_TEST = 30  # exercises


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
    one_test = is_one_test(log)
    exercises = (
        replace(
            each,
            concepts=each.concepts or ((each.quiz,) if each.quiz else ()),
            sitting=each.sitting or one_test,
        )
        for each in log.bank
    )
    log = replace(log, bank=Bank(exercises, log.bank.links))
    ids = pd.Index(sorted(log.bank.codes, key=natural_key))
    rank = ids.get_indexer(pd.Index(list(log.bank.codes)))
    return reordered(log, np.lexsort((rank[log.exercise], occasions(log))))


def is_one_test(log: Log) -> bool:
    """Whether a class answered the same few exercises once each, with no quiz or time given."""
    count = len(np.unique(log.exercise))
    if len(log.students) < 2 or count > _LONGEST_TEST or (log.lengths != count).any():
        return False
    timeless = log.clock == "order" and np.isnan(log.time).all()
    alike = (log.exercise.reshape(-1, count) == log.exercise[:count]).all()
    return bool(timeless and alike) and not any(each.quiz for each in log.bank)


def occasions(log: Log) -> Ints:
    """Each row's occasion, counted from 0. An occasion is a sitting, or a single answer."""
    codes, used = pd.factorize(log.exercise)
    quizzes = [each.quiz if each.sitting else None for each in map(log.bank.__getitem__, used)]
    if all(quiz is None for quiz in quizzes):
        return np.arange(len(log))
    quiz, when = pd.factorize(np.array(quizzes, object))[0][codes], log.time
    undated = np.isnan(when) | (log.clock == "order")
    if undated.any():  # then only a second attempt shows that the quiz was taken again
        attempt = pd.Series(codes).groupby([log.student, codes]).cumcount().to_numpy()
        when = np.where(undated, attempt, when)
    same = (np.diff([quiz, when, log.student]) == 0).all(axis=0) & (quiz[1:] >= 0)
    return np.append(0, np.cumsum(~same))


def reordered(log: Log, rows: Ints) -> Log:
    """The log in the order `rows`, which may move answers only within each student's history."""
    return log.regroup(rows, log.lengths, log.students)


def credit(log: Log) -> Floats:
    """Each answer's score, or else its outcome."""
    return np.where(np.isnan(log.score), log.correct, log.score).astype(float)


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
