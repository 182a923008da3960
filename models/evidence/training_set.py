"""The training set, by cross-fitting: each fold's features use the item statistics of the others.

So the regression and the trees learn from students whom the statistics have never met, as every
student will be in use.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...records import Log, Queries
from ...utils.arrays import Floats, Ints, Mask
from ..running_statistics import Columns
from ..timeline import Timeline, without_hidden_rows
from .features import batch_inputs, features
from .item_statistics import ItemStatistics

FOLDS = 5
VALIDATION_ONE_IN = 7  # students
MAX_ANSWERS = 300_000  # no more students are added once this many answers are reached
# Shares of the answers that are used again with less to go on, so that the model stays calibrated
# when it lacks the latest answers, has only a few shots, or meets an unseen exercise.
STALE_SHARE, FEW_SHOT_SHARE, UNSEEN_SHARE = 0.1, 0.08, 0.02
_SHOT_COUNTS = (4, 8, 16)


class TrainingSet(NamedTuple):
    """A row for each example.

    Attributes:
        terms: The features of the logistic regression.
        tree_features: The further features of the trees.
        base: The log-odds of the base rate, which is the regression's offset.
        correct: The outcome.
        validation: Whether the example is held out from the trees, for early stopping.
    """

    terms: Columns
    tree_features: Columns
    base: Floats
    correct: Floats
    validation: Mask


def training_set(cohort: Log, seed: int) -> TrainingSet:
    """The examples of a `cohort` with at least one answer. `seed` draws the folds and samples."""
    parts = list(_parts(cohort, np.random.default_rng(seed)))
    terms, tree_features, *arrays = zip(*parts, strict=True)
    return TrainingSet(
        _concatenate(terms), _concatenate(tree_features), *map(np.concatenate, arrays)
    )


def _parts(cohort: Log, random: np.random.Generator) -> Iterator[TrainingSet]:
    fold_of = random.permutation(len(cohort.students)) % FOLDS
    room = MAX_ANSWERS
    for fold in range(min(FOLDS, len(fold_of))):
        students = random.permutation(np.flatnonzero(fold_of == fold))
        lengths = cohort.lengths[students]
        log = cohort.of_students(students[lengths.cumsum() - lengths < room])
        items = ItemStatistics.fit(cohort.of_students(fold_of != fold))
        validation = (log.student + fold) % VALIDATION_ONE_IN == 0
        for rows, queries, as_unseen in _query_sets(log, random):
            inputs = batch_inputs(Timeline(without_hidden_rows(queries)), items)
            if as_unseen:
                inputs.target[:] = items.difficulty.vocabulary.unseen_slot
            base = np.full(len(rows), items.difficulty.base)
            correct = log.correct[rows].astype(float)
            yield TrainingSet(*features(inputs, items), base, correct, validation[rows])
        room -= len(log)
        if room <= 0:
            return


def _query_sets(log: Log, random: np.random.Generator) -> Iterator[tuple[Ints, Queries, bool]]:
    """Rows, the queries for them, and whether to treat their exercises as unseen."""

    def sample(share: float) -> Ints:
        return np.flatnonzero(random.random(len(log)) < share)

    rows = np.arange(len(log))
    yield rows, Queries.at_rows(log, rows), False

    rows = sample(UNSEEN_SHARE)
    yield rows, Queries.at_rows(log, rows), True

    rows = sample(STALE_SHARE)  # up to the latest quarter of the history is hidden
    position = log.position[rows]
    seen = position - np.ceil(random.random(len(rows)) * position / 4).astype(int)
    order = np.lexsort((seen, log.student[rows]))
    yield rows[order], Queries.at_rows(log, rows[order], seen[order]), False

    rows = sample(FEW_SHOT_SHARE)
    queries = Queries.at_rows(log, rows)
    yield rows, queries.limited_to(_random_shots(queries.seen, random)), False


def _random_shots(seen: Ints, random: np.random.Generator) -> Ints:
    """For each query a few positions, padded with -1: the first, the latest, or scattered ones."""
    shot = np.arange(max(_SHOT_COUNTS))
    count = np.minimum(random.choice(_SHOT_COUNTS, len(seen)), seen)[:, None]
    left_out = seen[:, None] - count
    # How many answers are skipped before each scattered shot.
    skipped = (random.random((len(seen), len(shot))) * (left_out + 1)).astype(int)
    skipped = np.sort(np.where(shot < count, skipped, left_out), axis=1)
    kind = random.integers(3, size=count.shape)
    offset = np.select([kind == 1, kind == 2], [left_out, skipped], default=0)
    return np.where(shot < count, shot + offset, -1)


def _concatenate(parts: tuple[Columns, ...]) -> Columns:
    """Empties the `parts` as it goes, so that no column is in memory twice for long."""
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
