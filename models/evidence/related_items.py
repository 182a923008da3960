"""Item-to-item effects: which earlier exercises predict each exercise, and what they predict."""

from typing import NamedTuple

import numpy as np
from numba import njit

from ...utils.arrays import Floats, Ints, offsets
from .feature_inputs import BatchInputs, FeatureInputs

WINDOW = 40  # how many answers back a related exercise may lie
MAX_RELATED = 48  # for each exercise
_DECAY = 0.9  # for each answer since, in `RelatedItems.decayed_effect`

# The columns of `RelatedItemTable.measures`.
_PROXIMITY = 0  # the mean of 1 / lag, from the related exercise to this one
_SLOPE = 1  # of this exercise's residual on the related one's
_TRANSITION_RATE = 2  # how often the related exercise comes directly before this one
_TRANSITION_RESIDUAL = 3  # this exercise's mean residual when it does
_TRANSITION_SLOPE = 4  # and the slope when it does


class RelatedItems(NamedTuple):
    """For each query, what the related exercises in its latest `WINDOW` answers predict.

    Attributes:
        proximity: The sum of their proximities to the target.
        mean_residual: The mean of their item residuals, weighted by proximity.
        effect: The residual on the target that their residuals predict.
        decayed_effect: The same, with less weight on older answers.
        transition_rate: How often the target directly follows the last exercise answered.
        transition_residual: The cohort's mean residual on the target when it does.
        transition_effect: The residual on the target that the last answer's residual predicts.
    """

    proximity: Floats
    mean_residual: Floats
    effect: Floats
    decayed_effect: Floats
    transition_rate: Floats
    transition_residual: Floats
    transition_effect: Floats


class RelatedItemTable(NamedTuple):
    """The related exercises of each exercise, as a sparse matrix by rows.

    Attributes:
        starts: The exercise in slot `e` has the entries `starts[e]:starts[e + 1]`.
        slot: Each entry's related exercise.
        measures: A row for each entry, with the columns listed at the top of this module.
    """

    starts: Ints
    slot: Ints
    measures: Floats

    @classmethod
    def fit(cls, inputs: BatchInputs, size: int) -> "RelatedItemTable":
        """From the `inputs` of a cohort whose tables have `size` exercise slots."""
        slot, residual = inputs.answer_signals.slot, inputs.answer_signals.residual
        order, row_starts = np.argsort(slot, kind="stable"), offsets(np.bincount(slot, None, size))
        return cls(*_find_related(order, row_starts, slot, inputs.log.position, residual))

    def effects(self, inputs: FeatureInputs) -> RelatedItems:
        """What the related exercises say for each query of `inputs`."""
        target, seen = np.asarray(inputs.target), np.asarray(inputs.seen)
        sums = _sum_effects(*self, *inputs.window, inputs.latest_row, target.ravel(), seen.ravel())
        return RelatedItems(*sums.T.reshape(sums.shape[1], *target.shape))


@njit(cache=True, nogil=True)
def _find_related(
    order: Ints, row_starts: Ints, slot: Ints, position: Ints, residual: Floats
) -> tuple[Ints, Ints, Floats]:
    """The table. Exercise `e` was answered in the rows `order[row_starts[e]:row_starts[e + 1]]`."""
    size = len(row_starts) - 1
    starts, related = np.zeros(size + 1, np.int64), np.empty(size * MAX_RELATED, np.int32)
    measures = np.empty((size * MAX_RELATED, 5), np.float32)
    sums, met = np.zeros((size, 7)), np.empty(size, np.int64)
    for exercise in range(size):
        rows = order[row_starts[exercise] : row_starts[exercise + 1]]
        count = _sum_pairs(rows, slot, position, residual, sums, met)
        others = met[:count]
        strength = sums[others, 0] + 2 * np.abs(sums[others, 1])
        if len(others) > MAX_RELATED:  # a full sort would take most of the time
            strong = strength >= np.partition(strength, -MAX_RELATED)[-MAX_RELATED]
            others, strength = others[strong], strength[strong]
        entry = starts[exercise]
        for other in others[np.argsort(-strength, kind="mergesort")[:MAX_RELATED]]:
            proximity, product, square = sums[other, 0], sums[other, 1], sums[other, 2]
            transitions, direct_residual = sums[other, 3], sums[other, 4]
            direct_product, direct_square = sums[other, 5], sums[other, 6]
            significance = product**2 / (square + 1e-9)
            related[entry] = other
            measures[entry, _PROXIMITY] = proximity / (len(rows) + 2)
            measures[entry, _SLOPE] = product / (square + 8) * significance / (significance + 1)
            measures[entry, _TRANSITION_RATE] = transitions / (len(rows) + 1)
            measures[entry, _TRANSITION_RESIDUAL] = direct_residual / (transitions + 10)
            measures[entry, _TRANSITION_SLOPE] = direct_product / (direct_square + 4)
            entry += 1
        starts[exercise + 1] = entry
        for other in met[:count]:
            sums[other] = 0
    return starts, related[: starts[-1]], measures[: starts[-1]]


@njit(cache=True, nogil=True)
def _sum_pairs(
    rows: Ints, slot: Ints, position: Ints, residual: Floats, sums: Floats, met: Ints
) -> int:
    """Add each pair of one of `rows` and an earlier answer to `sums`, by the earlier exercise.

    Lists those exercises at the start of `met`, and returns how many there are.
    """
    count = 0
    for row in rows:
        for lag in range(1, min(WINDOW, position[row]) + 1):
            other, earlier = slot[row - lag], residual[row - lag]
            if sums[other, 0] == 0:
                met[count] = other
                count += 1
            sums[other, 0] += 1 / lag
            sums[other, 1] += residual[row] * earlier
            sums[other, 2] += earlier**2
            if lag == 1:
                sums[other, 3] += 1
                sums[other, 4] += residual[row]
                sums[other, 5] += residual[row] * earlier
                sums[other, 6] += earlier**2
    return count


@njit(cache=True, nogil=True)
def _sum_effects(
    starts: Ints,
    related: Ints,
    measures: Floats,
    slot: Ints,
    residual: Floats,
    item_residual: Floats,
    latest_row: Ints,
    target: Ints,
    seen: Ints,
) -> Floats:
    """A row for each query, with the fields of `RelatedItems` as its columns."""
    sums = np.zeros((len(target), 7))
    # A sparse set: each value is checked when it is read, so a large bank costs nothing to clear.
    entry_of = np.empty(len(starts), np.int64)
    for query, exercise in enumerate(target):
        first, end = starts[exercise], starts[exercise + 1]
        for entry in range(first, end):
            entry_of[related[entry]] = entry
        weight = 1.0
        for age in range(min(WINDOW, seen[query])):
            row = latest_row[query] - age
            entry = entry_of[slot[row]]
            is_related = first <= entry < end and related[entry] == slot[row]
            if is_related:
                sums[query, 0] += measures[entry, _PROXIMITY]
                sums[query, 1] += measures[entry, _PROXIMITY] * item_residual[row]
                sums[query, 2] += measures[entry, _SLOPE] * residual[row]
                sums[query, 3] += measures[entry, _SLOPE] * residual[row] * weight
            if is_related and age == 0:
                sums[query, 4] = measures[entry, _TRANSITION_RATE]
                sums[query, 5] = measures[entry, _TRANSITION_RESIDUAL]
                sums[query, 6] = measures[entry, _TRANSITION_SLOPE] * residual[row]
            weight *= _DECAY
        sums[query, 1] /= sums[query, 0] + 0.5
    return sums
