"""Recognising the students whom a model was fitted on, from hashes of their answers.

This lets a caller refuse to predict an answer that the model has already seen. No id is stored.
"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..records import Log
from ..utils.arrays import Ints, Mask, offsets

Hashes = NDArray[np.uint64]

_PREFIX_LENGTHS = 2 ** np.arange(2, 31)
_CONCLUSIVE = 32  # this many equal answers under one id are no coincidence
_WINDOW, _STRIDE = 8, 4  # in answers
_no_hashes = partial(np.zeros, 0, np.uint64)
_no_counts = partial(np.zeros, 0, np.int64)


@dataclass(frozen=True)
class TrainingFingerprint:
    """Hashes of each training student's id together with parts of their history.

    Prefixes recognise a student in a log that has grown, or that stops earlier than the training
    log did. Windows recognise them in one that starts later, or has been amended. The fields'
    names are keys of the model file.

    Attributes:
        hashes: Of each student's first 4, 8, 16, ... answers, and of all of them. Sorted.
        answers: For each of `hashes`, the length of that student's whole history.
        windows: Of the windows that end at every fourth answer, counted from the last.
        endings: Of each student's last window.
    """

    hashes: Hashes = field(default_factory=_no_hashes)
    answers: Ints = field(default_factory=_no_counts)
    windows: Hashes = field(default_factory=_no_hashes)
    endings: Hashes = field(default_factory=_no_hashes)

    @classmethod
    def of(cls, cohort: Log) -> "TrainingFingerprint":
        """The fingerprint of the students in `cohort`."""
        length, total = cohort.position + 1, cohort.lengths[cohort.student]
        rows = np.flatnonzero((length == total) | np.isin(length, _PREFIX_LENGTHS))
        prefixes = _prefix_hashes(cohort)[rows]
        order = np.argsort(prefixes)
        windows, complete = _window_hashes(cohort)
        remaining = total - length
        return cls(
            hashes=prefixes[order],
            answers=total[rows][order],
            windows=np.sort(windows[complete & (remaining % _STRIDE == 0)]),
            endings=np.sort(windows[complete & (remaining == 0)]),
        )

    def answers_of(self, log: Log) -> Ints:
        """For each student of `log`, how many of their first answers were in the cohort."""
        if not len(self.hashes):
            return np.zeros(len(log.students), np.int64)
        return np.maximum(self._matched_by_prefix(log), self._matched_by_window(log))

    def _matched_by_prefix(self, log: Log) -> Ints:
        prefixes = _prefix_hashes(log)
        nearest = np.searchsorted(self.hashes, prefixes) % len(self.hashes)
        rows = np.flatnonzero(self.hashes[nearest] == prefixes)
        student, matched = log.student[rows], log.position[rows] + 1
        in_cohort, in_log = self.answers[nearest[rows]], log.lengths[student]
        # A short match counts only if there is no longer prefix that could have matched too.
        longest = (matched == in_cohort) | (in_log < np.minimum(in_cohort, 2 * matched))
        certain = longest | (matched >= _CONCLUSIVE)
        counts = np.zeros(len(log.students), np.int64)
        np.maximum.at(counts, student[certain], np.minimum(in_cohort, in_log)[certain])
        return counts

    def _matched_by_window(self, log: Log) -> Ints:
        windows, complete = _window_hashes(log)
        rows = np.flatnonzero(complete & _is_among(windows, self.windows))
        student, is_ending = log.student[rows], _is_among(windows[rows], self.endings)
        # Unless a window was the student's last, the cohort went on at least to the next one.
        overlap, ended = np.zeros((2, len(log.students)), np.int64)
        np.maximum.at(overlap, student, log.position[rows] + np.where(is_ending, 1, _STRIDE))
        ended[student[is_ending]] = 1
        matches = np.bincount(student, minlength=len(overlap))
        # With no clock, an id and a few equal answers may be chance. Most windows must then match,
        # up to the end of one of the two histories.
        most_match = matches >= 0.75 * ((overlap - _WINDOW) // _STRIDE + 1)
        to_the_end = ended | (overlap >= log.lengths)
        certain = (most_match & to_the_end) | (matches * _STRIDE >= _CONCLUSIVE)
        return np.minimum(overlap, log.lengths) * np.logical_or(certain, log.clock != "order")


def _is_among(hashes: Hashes, ordered: Hashes) -> Mask:
    """By binary search, so that asking about one student costs little in a large cohort."""
    return np.searchsorted(ordered, hashes) < np.searchsorted(ordered, hashes, "right")


def answer_hashes(log: Log, *columns: NDArray[np.number]) -> Hashes:
    """For each row of `log`, a hash of its exercise's id and its values in `columns`."""
    codes, used = pd.factorize(log.exercise)
    hashes = pd.util.hash_array(np.array([log.bank[code].id for code in used], object))[codes]
    for column in columns:
        hashes = pd.util.hash_array(hashes + np.nan_to_num(column.astype(float)).view(np.uint64))
    return hashes


def _prefix_hashes(log: Log) -> Hashes:
    """For each row, a hash of the student's id and their answers up to and including it."""
    sums = offsets(answer_hashes(log, log.position, log.correct).view(np.int64))
    ids = pd.util.hash_array(log.students).view(np.int64)
    return pd.util.hash_array(sums[1:] + (ids - sums[log.starts[:-1]])[log.student])


def _window_hashes(log: Log) -> tuple[Hashes, Mask]:
    """For each row, a hash of the id and the window that ends there, and whether that is complete.

    With a clock, a window is one exercise and its time. Without, it is `_WINDOW` answers.
    """
    hashes = pd.util.hash_array(log.students)[log.student]
    if log.clock != "order":
        return pd.util.hash_array(hashes + answer_hashes(log, log.time)), np.ones(len(log), bool)
    answers = answer_hashes(log, log.correct)
    for lag in range(_WINDOW):
        hashes = pd.util.hash_array(hashes + np.roll(answers, lag))
    return hashes, log.position >= _WINDOW - 1
