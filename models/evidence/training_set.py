"""Training examples that look like real use: students whom the norms have never met."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...records import Log, Queries
from ...records.arrays import Floats, Ints
from ..norms import Norms
from ..signals import surveyed
from ..timeline import Timeline, trimmed
from .feature_inputs import Columns
from .features import features

FOLDS = 5
HELD_ONE_IN = 7
MOST_EXAMPLES = 300_000
# Shares of extra examples, so that the model stays calibrated away from full, fresh histories.
STALE, FEW_SHOTS, NEW_EXERCISE = 0.1, 0.08, 0.02
_SHOTS = 16


class Examples(NamedTuple):
    terms: Columns
    cues: Columns
    base: Floats
    correct: Floats
    held: NDArray[np.bool_]  # whether the student is one of those who say when to stop


def examples(cohort: Log, seed: int) -> Examples:
    """Each fold of students, described by the norms of the others."""
    parts = list(_parts(cohort, np.random.default_rng(seed)))
    terms, cues, *arrays = zip(*parts, strict=True)
    return Examples(_joined(terms), _joined(cues), *map(np.concatenate, arrays))


def _parts(cohort: Log, random: np.random.Generator) -> Iterator[Examples]:
    fold, room = random.permutation(len(cohort.students)) % FOLDS, MOST_EXAMPLES
    for own in range(min(FOLDS, len(fold))):
        students = random.permutation(np.flatnonzero(fold == own))
        lengths = cohort.lengths[students]
        log = cohort.of_students(students[lengths.cumsum() - lengths < room])
        norms = Norms.of(cohort.of_students(fold != own))
        held = (log.student + own) % HELD_ONE_IN == 0
        for rows, queries, new in _views(log, random):
            trail = surveyed(Timeline(trimmed(queries)), norms)
            if new:
                trail.target[:] = norms.difficulty.vocabulary.size - 1
            base = np.full(len(rows), norms.difficulty.base)
            correct = log.correct[rows].astype(float)
            yield Examples(*features(trail, norms), base, correct, held[rows])
        room -= len(log)
        if room <= 0:
            return


def _views(log: Log, random: np.random.Generator) -> Iterator[tuple[Ints, Queries, bool]]:
    """Rows, queries for them, and whether to pass their exercises off as unseen."""

    def some(share: float) -> Ints:
        return np.flatnonzero(random.random(len(log)) < share)

    rows = np.arange(len(log))
    yield rows, Queries.at_rows(log, rows), False
    rows = some(NEW_EXERCISE)
    yield rows, Queries.at_rows(log, rows), True
    rows = some(STALE)
    position = log.position[rows]
    seen = position - np.ceil(random.random(len(rows)) * position / 4).astype(int)
    order = np.lexsort((seen, log.student[rows]))
    yield rows[order], Queries.at_rows(log, rows[order], seen[order]), False
    rows = some(FEW_SHOTS)
    queries = Queries.at_rows(log, rows)
    yield rows, queries.limited_to(_shots(queries.seen, random)), False


def _shots(seen: Ints, random: np.random.Generator) -> Ints:
    """For each query 4, 8 or 16 positions: the first, the latest, or scattered ones."""
    count = np.minimum(random.choice([4, 8, _SHOTS], len(seen)), seen)[:, None]
    step, spare = np.arange(_SHOTS), seen[:, None] - count
    skipped = (random.random((len(seen), _SHOTS)) * (spare + 1)).astype(int)
    skipped = np.sort(np.where(step < count, skipped, spare), axis=1)
    kind = random.integers(3, size=count.shape)
    return np.where(step < count, step + np.select([kind == 1, kind == 2], [spare, skipped]), -1)


def _joined(parts: tuple[Columns, ...]) -> Columns:
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
