"""Logs and queries for the tests of predictors."""

import numpy as np
import pandas as pd

from whykt.records import Queries, read_log


def log_of(*rows):
    """Each row is (student, exercise, correct, concepts), and optionally a score."""
    columns = ["student", "exercise", "correct", "concepts", "score"]
    return read_log(pd.DataFrame(rows, columns=columns[: len(rows[0])]))


def every_answer(log):
    return Queries.at_rows(log, np.arange(len(log)))


def last_fifth(log):
    """The paper's protocol: queries, and their outcomes."""
    cut = (log.lengths * 4 // 5)[log.student]
    rows = np.flatnonzero(log.position >= cut)
    return Queries.at_rows(log, rows, cut[rows]), log.correct[rows]


def latest_shots(queries, count):
    shots = np.maximum(queries.seen - count, 0)[:, None] + np.arange(count)
    return queries.limited_to(np.where(shots < queries.seen[:, None], shots, -1))


def nobody(log):
    return log.of_students(np.arange(0))
