"""A cohort made ready to learn from: each student once, in an order of their answers' making."""

import numpy as np
import pandas as pd
from scipy import sparse

from ..records import Log
from ..records.arrays import Ints, offsets
from .training_fingerprint import answer_hashes

# Two students are one if they share this many exercises, with this many right and this many
# wrong in common, and agree on this share of them.
_SHARED, _OF_EACH, _AGREEMENT = 40, 10, 0.98
_BANDS, _MINIMA = 10, 3  # min-hashing proposes the pairs, so the search is linear


def prepared(cohort: Log) -> Log:
    """The same log whatever the students' ids and order, less those who repeat another.

    Exports can hold a student under two ids. Held-out rows would then have their own answers
    in the training folds, and the model would learn to trust coincidences.
    """
    columns = (cohort.position, cohort.correct, cohort.time, cohort.score, cohort.duration)
    sums = offsets(answer_hashes(cohort, *columns).view(np.int64))
    cohort = cohort.of_students(np.argsort(np.diff(sums[cohort.starts]), kind="stable"))
    kept = cohort.lengths > 0
    kept[copies(cohort)[0]] = False
    return cohort.of_students(kept)


def copies(log: Log) -> tuple[Ints, Ints]:
    """Pairs of students whose answers are the same, in any order: the shorter, and the longer."""
    one, other = _candidates(log)
    if not len(one):
        return one, other
    shape = len(log.students), len(log.bank)
    outcomes = sparse.csr_array((2.0 * log.correct - 1, (log.student, log.exercise)), shape)
    outcomes.data = np.sign(outcomes.data)  # of repeated attempts, the commoner outcome
    first, second = outcomes[one], outcomes[other]
    shared = abs(first * second).sum(axis=1)
    right = ((first > 0) * (second > 0)).sum(axis=1)
    wrong = ((first < 0) * (second < 0)).sum(axis=1)
    enough = (shared >= _SHARED) & (np.minimum(right, wrong) >= _OF_EACH)
    same = enough & (right + wrong >= _AGREEMENT * shared)
    return one[same], other[same]


def _candidates(log: Log) -> tuple[Ints, Ints]:
    """Pairs who got much the same exercises wrong, each with the shorter history first."""
    wrong = np.flatnonzero((log.correct == 0) & (log.lengths >= _SHARED)[log.student])
    students, starts = np.unique(log.student[wrong], return_index=True)
    hashes, pairs = answer_hashes(log)[wrong], []
    for _ in range(_BANDS):
        band = np.zeros(len(students), np.uint64)
        for _ in range(_MINIMA):
            hashes = pd.util.hash_array(hashes + np.uint64(1))
            band += np.minimum.reduceat(hashes, starts)
        order = np.lexsort((log.lengths[students], band))
        neighbours = np.column_stack([order[:-1], order[1:]])
        pairs.append(neighbours[band[order[:-1]] == band[order[1:]]])
    one, other = students[np.unique(np.concatenate(pairs), axis=0)].T
    return one, other
