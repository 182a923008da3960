"""Preparing a cohort for training: each student once, in an order that ignores their ids."""

import numpy as np
import pandas as pd
from scipy import sparse

from ..records import Log
from ..utils.arrays import Ints, offsets
from .training_fingerprint import answer_hashes

# Two students are duplicates if they have enough exercises in common, enough of those are right
# for both and enough wrong for both, and their outcomes agree on nearly all of them.
_MIN_SHARED_EXERCISES = 40
_MIN_OF_EACH_OUTCOME = 10
_MIN_AGREEMENT = 0.98
# An exact copy needs less: but on a short exam, many students have the same answers by chance.
_MIN_COPIED_ANSWERS, _MIN_OF_EACH_IN_A_COPY, _MOST_COPIES = 25, 5, 100
# MinHash proposes the pairs to compare, so that the search takes linear time.
_BANDS, _HASHES_PER_BAND = 10, 3


def deduplicated(cohort: Log) -> Log:
    """The cohort without empty histories or duplicate students, sorted by a hash of their answers.

    The sorting makes a fit independent of the students' ids and of their order in the file.

    An export can hold one student under two ids. A held-out student's answers would then also be
    in the training folds, and a model would learn to look them up. The longer history is kept.
    """
    columns = (cohort.position, cohort.correct, cohort.time, cohort.score, cohort.duration)
    hash_sums = offsets(answer_hashes(cohort, *columns).view(np.int64))
    student_hashes = np.diff(hash_sums[cohort.starts])
    cohort = cohort.of_students(np.argsort(student_hashes, kind="stable"))
    kept = cohort.lengths > 0
    shorter, _ = duplicate_students(cohort)
    kept[shorter] = False
    return cohort.of_students(kept)


def duplicate_students(log: Log) -> tuple[Ints, Ints]:
    """Find the pairs of students in `log` who gave the same answers, in any order.

    Returns:
        For each pair the student with the shorter history, and the one with the longer.
    """
    shorter, longer = _candidate_pairs(log)
    if not len(shorter):
        return shorter, longer
    shape = len(log.students), len(log.bank)
    outcomes = sparse.csr_array((2.0 * log.correct - 1, (log.student, log.exercise)), shape)
    outcomes.data = np.sign(outcomes.data)  # of repeated attempts, the commoner outcome
    first, second = outcomes[shorter], outcomes[longer]
    shared = abs(first * second).sum(axis=1)
    both_right = ((first > 0) * (second > 0)).sum(axis=1)
    both_wrong = ((first < 0) * (second < 0)).sum(axis=1)
    same = (
        (shared >= _MIN_SHARED_EXERCISES)
        & (np.minimum(both_right, both_wrong) >= _MIN_OF_EACH_OUTCOME)
        & (both_right + both_wrong >= _MIN_AGREEMENT * shared)
    )
    return shorter[same], longer[same]


def _candidate_pairs(log: Log) -> tuple[Ints, Ints]:
    """Pairs who got much the same exercises wrong, each with the shorter history first."""
    long_enough = (log.lengths >= _MIN_SHARED_EXERCISES)[log.student]
    wrong = np.flatnonzero((log.correct == 0) & long_enough)
    students, starts = np.unique(log.student[wrong], return_index=True)
    hashes = answer_hashes(log)[wrong]
    pairs = []
    for _ in range(_BANDS):
        band = np.zeros(len(students), np.uint64)
        for _ in range(_HASHES_PER_BAND):
            hashes = pd.util.hash_array(hashes + np.uint64(1))
            band += np.minimum.reduceat(hashes, starts)
        order = np.lexsort((log.lengths[students], band))
        neighbours = np.column_stack([order[:-1], order[1:]])
        pairs.append(neighbours[band[order[:-1]] == band[order[1:]]])
    shorter, longer = students[np.unique(np.concatenate(pairs), axis=0)].T
    return shorter, longer


def copies_among(log: Log) -> tuple[Ints, Ints]:
    """Pairs of students who are one person's records under two ids, in both orders.

    Besides `duplicate_students`, these are the very same histories, if too varied to be chance.
    """
    hashes = offsets(answer_hashes(log, log.position, log.correct).view(np.int64))
    right = np.diff(offsets(log.correct)[log.starts])
    varied = np.minimum(right, log.lengths - right) >= _MIN_OF_EACH_IN_A_COPY
    students = pd.DataFrame({"student": np.arange(len(right)), "hash": np.diff(hashes[log.starts])})
    students = students[varied & (log.lengths >= _MIN_COPIED_ANSWERS)]
    same = students.merge(students.groupby("hash").head(_MOST_COPIES), on="hash")
    pairs = np.c_[same[["student_x", "student_y"]].to_numpy().T, duplicate_students(log)]
    pairs = np.unique(np.c_[pairs, pairs[::-1]], axis=1).astype(np.int64)
    one, other = pairs[:, pairs[0] != pairs[1]]
    return one, other
