"""The training set, by cross-fitting: each fold's features use the item statistics of the others.

So the regression and the trees learn from students whom the statistics have never met, as every
student will be in use.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...records import Log, Queries
from ...utils.arrays import Floats, Ints, Mask
from ..rasch import credibility
from ..running_statistics import Columns
from ..timeline import Timeline, without_hidden_rows
from .features import batch_inputs, features
from .item_statistics import ItemStatistics

FOLDS, FOLDS_IF_LARGE, LARGE = 5, 3, 150_000  # answers
VALIDATION_ONE_IN = 7  # students
MAX_ANSWERS = 300_000  # no more students are added once this many answers are reached
UNSEEN_SHARE = 0.02  # of the answers, which are used again as if nobody had met their exercise
PARTIAL_SHARE, MAX_PARTIAL = 0.5, 24_000  # likewise with some of the student's past withheld
_SHOT_COUNTS = (0, 1, 2, 4, 4, 4, 8, 8, 8, 16, 16, 32)


class TrainingSet(NamedTuple):
    """A row for each example.

    Attributes:
        terms: The features of the logistic regression.
        tree_features: The further features of the trees.
        base: The log-odds of the base rate, which is the regression's offset.
        correct: The outcome.
        weight: How much the example counts, from 0 to 1.
        validation: Whether the example is held out from the trees, for early stopping.
        withheld: That of its query.
        ahead: Likewise.
    """

    terms: Columns
    tree_features: Columns
    base: Floats
    correct: Floats
    weight: Floats
    validation: Mask
    withheld: Ints
    ahead: Ints


def training_sets(cohort: Log, seed: int) -> tuple[TrainingSet, TrainingSet]:
    """Examples that see the student's whole past, and examples that see only a part of it.

    Args:
        cohort: At least one answer.
        seed: Draws the folds and the samples.
    """
    whole, partial = [], []
    for is_whole, part in _parts(cohort, np.random.default_rng(seed)):
        (whole if is_whole else partial).append(part)
    return _joined(whole), _joined(partial)


def _parts(cohort: Log, random: np.random.Generator) -> Iterator[tuple[bool, TrainingSet]]:
    folds = FOLDS_IF_LARGE if len(cohort) >= LARGE else FOLDS
    fold_of = random.permutation(len(cohort.students)) % folds
    room, partial_share = (
        MAX_ANSWERS,
        min(PARTIAL_SHARE, MAX_PARTIAL / min(len(cohort), MAX_ANSWERS)),
    )
    first_weight, repeat_weight = _weights(cohort)
    for fold in range(min(folds, len(fold_of))):
        students = random.permutation(np.flatnonzero(fold_of == fold))
        lengths = cohort.lengths[students]
        log = cohort.of_students(students[lengths.cumsum() - lengths < room])
        items = ItemStatistics.fit(cohort.of_students(fold_of != fold))
        validation = (log.student + fold) % VALIDATION_ONE_IN == 0
        weight = np.where(log.again, repeat_weight, first_weight) * ~_submitted_twice(log)
        for kind, rows, queries in _query_sets(log, partial_share, random):
            inputs = batch_inputs(Timeline(without_hidden_rows(queries)), items)
            if kind == "unseen":
                inputs.target[:] = items.difficulty.vocabulary.unseen_slot
            terms, tree_features = features(inputs, items)
            base, correct = (
                np.full(len(rows), items.difficulty.base),
                log.correct[rows].astype(float),
            )
            known = base, correct, weight[rows], validation[rows], queries.withheld, queries.ahead
            yield kind != "partial", TrainingSet(terms, tree_features, *known)
        room -= len(log)
        if room <= 0:
            return


def _weights(cohort: Log) -> tuple[float, float]:
    """Those of a first attempt and of a repeated one, by the effective number of their students."""
    again = cohort.again & ~_submitted_twice(cohort)
    counts = [np.bincount(cohort.student[rows]).astype(float) for rows in (~again, again)]
    first, repeat = (credibility(each.sum() ** 2 / max((each**2).sum(), 1)) for each in counts)
    return first, repeat


def _submitted_twice(log: Log) -> Mask:
    """Whether a row has the exercise and the very second of the one before it: no real attempt."""
    exact = (log.time % 900 != 0) & (log.clock != "order")  # a bare date is a time zone's midnight
    same = (np.diff(log.time, prepend=np.nan) == 0) & (np.diff(log.exercise, prepend=-1) == 0)
    return exact & same & (log.position > 0)


def _query_sets(
    log: Log, partial_share: float, random: np.random.Generator
) -> Iterator[tuple[str, Ints, Queries]]:
    """Kinds of example, with their rows and queries."""

    def sample(share: float) -> Ints:
        return np.flatnonzero((random.random(len(log)) < share) & (log.position > 0))

    def stale(rows: Ints) -> tuple[Ints, Queries]:
        """Up to the latest quarter of the history is hidden."""
        position = log.position[rows]
        seen = position - np.ceil(random.random(len(rows)) * position / 4).astype(int)
        order = np.lexsort((seen, log.student[rows]))
        return rows[order], Queries.at_rows(log, rows[order], seen[order])

    def few_shot(rows: Ints, queries: Queries) -> tuple[Ints, Queries]:
        queries = queries.limited_to(_random_shots(queries, random))
        partial = np.flatnonzero(queries.withheld)
        return rows[partial], queries.take(partial)

    rows = np.arange(len(log))
    yield "whole", rows, Queries.at_rows(log, rows)
    rows = sample(UNSEEN_SHARE)
    yield "unseen", rows, Queries.at_rows(log, rows)
    yield "partial", *stale(sample(0.25 * partial_share))
    yield "partial", *few_shot(*stale(sample(0.15 * partial_share)))
    rows = sample(0.6 * partial_share)
    yield "partial", *few_shot(rows, Queries.at_rows(log, rows))


def _random_shots(queries: Queries, random: np.random.Generator) -> Ints:
    """For each query a few positions, padded with -1, as one of the selectors might pick them."""
    shot, seen = np.arange(max(_SHOT_COUNTS)), queries.seen[:, None]
    count = np.minimum(random.choice(_SHOT_COUNTS, seen.shape), seen)
    left_out = seen - count
    # How many answers are skipped before each scattered shot.
    skipped = (random.random((len(seen), len(shot))) * (left_out + 1)).astype(int)
    skipped = np.sort(np.where(shot < count, skipped, left_out), axis=1)
    kind = random.integers(4, size=seen.shape)
    first_latest_or_scattered = shot + np.select([kind == 1, kind == 2], [left_out, skipped], 0)
    picks = np.where(kind == 3, _similar_shots(queries, count), first_latest_or_scattered)
    return np.where(shot < count, picks, -1)


def _similar_shots(queries: Queries, count: Ints) -> Ints:
    """The latest answers on the target's first concept, and then the latest of the others."""
    chain, width = Timeline(queries).concepts, max(_SHOT_COUNTS)
    entry = chain.latest[np.searchsorted(chain.query, np.arange(len(queries)))]
    position = np.append(queries.history.position[chain.row], -1)
    previous, on_concept = np.append(chain.previous, -1), np.empty((len(queries), width), int)
    for column in range(width):
        on_concept[:, column], entry = position[entry], previous[entry]
    latest = queries.seen[:, None] - 1 - np.arange(width)
    latest[(latest[:, :, None] == on_concept[:, None, :]).any(axis=2)] = -1
    ranked = np.hstack([on_concept, latest])
    kept = (ranked >= 0) & ((ranked >= 0).cumsum(axis=1) <= count)
    return np.sort(np.where(kept, ranked, np.iinfo(int).max), axis=1)[:, :width]


def _joined(parts: list[TrainingSet]) -> TrainingSet:
    terms, tree_features, *arrays = zip(*parts, strict=True)
    return TrainingSet(
        _concatenate(terms), _concatenate(tree_features), *map(np.concatenate, arrays)
    )


def _concatenate(parts: tuple[Columns, ...]) -> Columns:
    """Empties the `parts` as it goes, so that no column is in memory twice for long."""
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
