"""The wrong options of many queries as flat arrays, and the sparse tables that index them."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from ...records import Exercise, Log
from ...utils.arrays import Floats, Ints
from .options import PRIOR_CHOICES, OptionCounts, OptionSet, distinct_choices

_MAX_DENSE_CELLS = 2**24  # of a sparse table that is made dense for a lookup


class OptionSlots:
    """Gives a slot to each option that a cohort chose. All other options share the last slot.

    Args:
        options: The cohort's choices.

    Attributes:
        exercises: The slot of each exercise, by its id.
        choices: The exercise's id and the option, by option slot.
        exercise: The exercise's slot, by option slot.
        by_exercise: The same as a one-hot matrix.
    """

    def __init__(self, options: OptionCounts) -> None:
        self.exercises = {name: n for n, name in enumerate(options.counts)}
        self.choices = [(name, each) for name, counts in options.counts.items() for each in counts]
        self.size = len(self.choices) + 1
        self._slots: dict[tuple[str, str | None], int] = {c: n for n, c in enumerate(self.choices)}
        exercise_slots = [self.exercises[name] for name, _ in self.choices]
        self.exercise = np.array([*exercise_slots, len(self.exercises)])
        self.by_exercise = one_hot(self.exercise, len(self.exercises) + 1)

    def of(self, choices: Iterable[tuple[Exercise, str | None]]) -> Ints:
        """The slot of each of `choices`, which are pairs of an exercise and an option."""
        slots = [self._slots.get((each.id, option), self.size - 1) for each, option in choices]
        return np.array(slots, int)

    def of_rows(self, log: Log) -> Ints:
        """The slot of the response in each row of `log`."""
        pairs, which = distinct_choices(log)
        return self.of(pairs)[which]


class CandidateOptions:
    """An *entry* for each wrong option of each query, in the order of the queries.

    Args:
        exercises: Each query's exercise.
        option_sets: Its options and key.
        slots: The model's slots.

    Attributes:
        query: Each entry's query.
        options: Each entry's option.
        slot: That option's slot.
        exercise: Its exercise's slot.
    """

    def __init__(
        self, exercises: Sequence[Exercise], option_sets: Sequence[OptionSet], slots: OptionSlots
    ) -> None:
        wrong = [
            [each for each in option_set.options if each != option_set.key]
            for option_set in option_sets
        ]
        sizes = np.array([len(each) for each in wrong], int)
        self.query = np.repeat(np.arange(len(wrong)), sizes)
        self.options = [option for each in wrong for option in each]
        pairs = zip(exercises, wrong, strict=True)
        self.slot = slots.of((exercise, option) for exercise, each in pairs for option in each)
        exercise_slots = [slots.exercises.get(each.id, len(slots.exercises)) for each in exercises]
        self.exercise = np.repeat(np.array(exercise_slots, int), sizes)

    def total(self, values: Floats) -> Floats:
        """For each entry, the sum over the entries of its query."""
        return np.bincount(self.query, values).astype(float)[self.query]

    def shares(self, counts: Floats) -> Floats:
        """Each entry's smoothed share of its query, from counts by slot."""
        smoothed = counts[self.slot] + PRIOR_CHOICES
        return smoothed / self.total(smoothed)

    def softmax(self, scores: Floats) -> Floats:
        """Probabilities that sum to 1 within each query, from a score for each entry."""
        weights = np.exp(scores.clip(-30, 30))
        return weights / self.total(weights)


def one_hot(columns: Ints, width: int, values: np.ndarray | None = None) -> sparse.csr_array:
    """A row for each of `columns`, with its value (by default 1) in that column."""
    values = np.ones(len(columns)) if values is None else values.astype(float)
    matrix = sparse.csr_array((values, (np.arange(len(columns)), columns)), (len(columns), width))
    matrix.eliminate_zeros()
    return matrix


def values_at(matrix: sparse.csr_array, rows: Ints, columns: Ints) -> Floats:
    """The value of `matrix` at each pair of `rows` and `columns`."""
    height, width = matrix.shape or (0, 0)
    if height * width <= min(_MAX_DENSE_CELLS, 20 * len(rows)):  # quicker than so many searches
        return matrix.toarray()[rows, columns].astype(float)
    matrix.sum_duplicates()  # sorted rows are searched by bisection
    return np.asarray(matrix[rows, columns], float) if len(rows) else np.zeros(0)
