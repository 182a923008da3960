"""The wrong options open to each of many queries, laid end to end."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from ...records import Exercise, Log
from ...records.arrays import Floats, Ints, offsets
from .options import PRIOR_CHOICES, Offer, Options, distinct_choices

_DENSE = 2**24  # the most cells of a sparse table to lay out in full


class Slots:
    """Numbers the exercises and options that a cohort chose. All others share the last of each."""

    def __init__(self, options: Options) -> None:
        self.exercises = {name: n for n, name in enumerate(options.counts)}
        self.choices = [(name, each) for name, counts in options.counts.items() for each in counts]
        self.size = len(self.choices) + 1
        self._slots: dict[tuple[str, str | None], int] = {c: n for n, c in enumerate(self.choices)}
        owners = [self.exercises[name] for name, _ in self.choices]
        self.owner = np.array([*owners, len(self.exercises)])  # each option's exercise
        self.members = one_hot(self.owner, len(self.exercises) + 1)

    def of(self, choices: Iterable[tuple[Exercise, str | None]]) -> Ints:
        found = [self._slots.get((each.id, option), self.size - 1) for each, option in choices]
        return np.array(found, int)

    def of_rows(self, log: Log) -> Ints:
        pairs, which = distinct_choices(log)
        return self.of(pairs)[which]


class Slate:
    """An entry for each option but the key. Query `q` owns `starts[q]:starts[q + 1]`."""

    def __init__(
        self, exercises: Sequence[Exercise], offers: Sequence[Offer], slots: Slots
    ) -> None:
        wrong = [[each for each in offer.options if each != offer.key] for offer in offers]
        sizes = np.array([len(each) for each in wrong], int)
        self.starts, self.query = offsets(sizes), np.repeat(np.arange(len(wrong)), sizes)
        self.options = [option for each in wrong for option in each]
        pairs = zip(exercises, wrong, strict=True)
        self.slot = slots.of((exercise, option) for exercise, each in pairs for option in each)
        owners = [slots.exercises.get(each.id, len(slots.exercises)) for each in exercises]
        self.owner = np.repeat(np.array(owners, int), sizes)

    def total(self, values: Floats) -> Floats:
        """For each entry, the sum over the entries of its query."""
        return np.bincount(self.query, values).astype(float)[self.query]

    def shares(self, counts: Floats) -> Floats:
        """Each entry's smoothed share of its query, from counts by slot."""
        smoothed = counts[self.slot] + PRIOR_CHOICES
        return smoothed / self.total(smoothed)

    def softmax(self, scores: Floats) -> Floats:
        weights = np.exp(scores.clip(-30, 30))
        return weights / self.total(weights)


def one_hot(columns: Ints, width: int, values: np.ndarray | None = None) -> sparse.csr_array:
    """A row for each of `columns`, with its value (by default 1) in that column."""
    values = np.ones(len(columns)) if values is None else values.astype(float)
    found = sparse.csr_array((values, (np.arange(len(columns)), columns)), (len(columns), width))
    found.eliminate_zeros()
    return found


def cells(matrix: sparse.csr_array, rows: Ints, columns: Ints) -> Floats:
    height, width = matrix.shape or (0, 0)
    if height * width <= min(_DENSE, 20 * len(rows)):  # quicker than so many searches
        return matrix.toarray()[rows, columns].astype(float)
    matrix.sum_duplicates()  # sorted rows are searched by bisection
    return np.asarray(matrix[rows, columns], float) if len(rows) else np.zeros(0)
