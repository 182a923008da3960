"""Which students a model learnt from, remembered as hashes of their answers."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..records import Log
from ..records.arrays import Ints, offsets

Hashes = NDArray[np.uint64]

_CHECKPOINTS = 2 ** np.arange(2, 31)
_CONCLUSIVE = 32  # this many equal answers under one id are no coincidence
_WINDOW, _STRIDE = 8, 4
_no_hashes = partial(np.zeros, 0, np.uint64)
_no_counts = partial(np.zeros, 0, np.int64)


@dataclass(frozen=True)
class Roster:
    """Hashes of each student's id with their first 4, 8, 16, ... answers, and with all of them.

    The shorter ones recognise a student in a log that stops earlier than the training log did, and
    the windows recognise them in one that starts later, or has been amended.
    """

    hashes: Hashes = field(default_factory=_no_hashes)  # sorted
    answers: Ints = field(default_factory=_no_counts)  # of the student whom each hash belongs to
    windows: Hashes = field(default_factory=_no_hashes)  # ending at every fourth answer
    endings: Hashes = field(default_factory=_no_hashes)  # each student's last window

    @classmethod
    def of(cls, cohort: Log) -> "Roster":
        length, total = cohort.position + 1, cohort.lengths[cohort.student]
        rows = np.flatnonzero((length == total) | np.isin(length, _CHECKPOINTS))
        hashes = _named_prefixes(cohort)[rows]
        order = np.argsort(hashes)
        windows, whole = _named_windows(cohort)
        left = total - length
        spaced, last = windows[whole & (left % _STRIDE == 0)], windows[whole & (left == 0)]
        return cls(hashes[order], total[rows][order], np.sort(spaced), np.sort(last))

    def answers_of(self, log: Log) -> Ints:
        """How many answers of each student, from their first in `log`, are on the roster."""
        if not len(self.hashes):
            return np.zeros(len(log.students), np.int64)
        return np.maximum(self._by_prefix(log), self._by_window(log))

    def _by_window(self, log: Log) -> Ints:
        windows, whole = _named_windows(log)
        rows = np.flatnonzero(whole & pd.Index(windows).isin(self.windows))
        student, final = log.student[rows], pd.Index(windows[rows]).isin(self.endings)
        reach, ended = np.zeros((2, len(log.students)), np.int64)
        np.maximum.at(reach, student, log.position[rows] + np.where(final, 1, _STRIDE))
        ended[student[final]] = 1
        matches = np.bincount(student, minlength=len(reach))
        # With no clock, an id and a few equal answers may be chance: the overlap must be whole.
        steady = matches >= 0.75 * ((reach - _WINDOW) // _STRIDE + 1)
        sure = (steady & (ended | (reach >= log.lengths))) | (matches * _STRIDE >= _CONCLUSIVE)
        return np.minimum(reach, log.lengths) * np.logical_or(sure, log.clock != "order")

    def _by_prefix(self, log: Log) -> Ints:
        counts = np.zeros(len(log.students), np.int64)
        hashes = _named_prefixes(log)
        found = np.searchsorted(self.hashes, hashes) % len(self.hashes)
        rows = np.flatnonzero(self.hashes[found] == hashes)
        student, matched = log.student[rows], log.position[rows] + 1
        fitted, present = self.answers[found[rows]], log.lengths[student]
        # A short match counts only if no longer one could have been tried.
        longest = (matched == fitted) | (present < np.minimum(fitted, 2 * matched))
        sure = longest | (matched >= _CONCLUSIVE)
        np.maximum.at(counts, student[sure], np.minimum(fitted, present)[sure])
        return counts


def _named_prefixes(log: Log) -> Hashes:
    """For each row, a hash of the student's id and their answers up to and including it."""
    sums = offsets(answer_hashes(log, log.position, log.correct).view(np.int64))
    names = pd.util.hash_array(log.students).view(np.int64)
    return pd.util.hash_array(sums[1:] + (names - sums[log.starts[:-1]])[log.student])


def _named_windows(log: Log) -> tuple[Hashes, NDArray[np.bool_]]:
    """For each row, a hash of the id and the answers that end there, and whether there are enough.

    With a clock, one exercise and its time will do.
    """
    names = pd.util.hash_array(log.students)[log.student]
    if log.clock != "order":
        return pd.util.hash_array(names + answer_hashes(log, log.time)), np.ones(len(log), bool)
    answers = answer_hashes(log, log.correct)
    for back in range(_WINDOW):
        names = pd.util.hash_array(names + np.roll(answers, back))
    return names, log.position >= _WINDOW - 1


def answer_hashes(log: Log, *columns: NDArray[np.number]) -> Hashes:
    """For each row, a hash of its exercise's id and its values in these columns."""
    codes, used = pd.factorize(log.exercise)
    hashes = pd.util.hash_array(np.array([log.bank[code].id for code in used], object))[codes]
    for column in columns:
        hashes = pd.util.hash_array(hashes + np.nan_to_num(column.astype(float)).view(np.uint64))
    return hashes
