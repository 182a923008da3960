"""Which earlier exercises say most about each exercise, found from the cohort's histories."""

from typing import NamedTuple

import numpy as np
from numba import njit

from ...records.arrays import Floats, Ints, offsets
from .feature_inputs import Outlook, Trail

WINDOW = 40  # how many answers back a partner may lie
PARTNERS = 48
_DECAY = 0.9
_CLOSENESS, _SLOPE, _FOLLOWS, _SHIFT, _NEXT_SLOPE = range(5)


class Partners(NamedTuple):
    """Exercise `e` has the entries `starts[e]:starts[e + 1]`."""

    starts: Ints
    slot: Ints
    # A row an entry: how closely the partner precedes the exercise; the slope of the exercise's
    # surprise on the partner's; and, for when it comes just before, how often that is, with the
    # mean surprise and the slope then.
    measures: Floats


class Echo(NamedTuple):
    """What the partners in each query's past say."""

    closeness: Floats
    margin: Floats  # the mean, by closeness
    lasting: Floats  # the surprise that theirs predict
    fading: Floats  # the same, favouring recent ones
    follows: Floats  # the last answer's measures
    shift: Floats
    sequel: Floats


def partners(trail: Trail, size: int) -> Partners:
    slot, surprise = trail.steps.slot, trail.steps.surprise
    order, edges = np.argsort(slot, kind="stable"), offsets(np.bincount(slot, None, size))
    return Partners(*_find(order, edges, slot, trail.log.position, surprise))


def echo(found: Partners, view: Outlook) -> Echo:
    target, seen = np.asarray(view.target), np.asarray(view.seen)
    heard = _listen(*found, *view.recent, view.latest, target.ravel(), seen.ravel())
    return Echo(*heard.T.reshape(len(Echo._fields), *target.shape))


@njit(cache=True, nogil=True)
def _find(
    order: Ints, edges: Ints, slot: Ints, position: Ints, surprise: Floats
) -> tuple[Ints, Ints, Floats]:
    """Exercise `e` was answered in the rows `order[edges[e]:edges[e + 1]]`."""
    size = len(edges) - 1
    starts, chosen = np.zeros(size + 1, np.int64), np.empty(size * PARTNERS, np.int32)
    measures = np.empty((size * PARTNERS, 5), np.float32)
    sums, met = np.zeros((size, 7)), np.empty(size, np.int64)
    for exercise in range(size):
        rows = order[edges[exercise] : edges[exercise + 1]]
        others = met[: _gather(rows, slot, position, surprise, sums, met)]
        strength = sums[others, 0] + 2 * np.abs(sums[others, 1])
        entry = starts[exercise]
        for other in others[np.argsort(-strength, kind="mergesort")[:PARTNERS]]:
            closeness, product, square, steps, shift, next_product, next_square = sums[other]
            significance = product**2 / (square + 1e-9)
            chosen[entry] = other
            measures[entry, _CLOSENESS] = closeness / (len(rows) + 2)
            measures[entry, _SLOPE] = product / (square + 8) * significance / (significance + 1)
            measures[entry, _FOLLOWS] = steps / (len(rows) + 1)
            measures[entry, _SHIFT] = shift / (steps + 10)
            measures[entry, _NEXT_SLOPE] = next_product / (next_square + 4)
            entry += 1
        starts[exercise + 1] = entry
        sums[others] = 0
    return starts, chosen[: starts[-1]], measures[: starts[-1]]


@njit(cache=True, nogil=True)
def _gather(
    rows: Ints, slot: Ints, position: Ints, surprise: Floats, sums: Floats, met: Ints
) -> int:
    """Add up the pairs that end in these rows; list the exercises in `met`, and count them."""
    count = 0
    for row in rows:
        for lag in range(1, min(WINDOW, position[row]) + 1):
            other, earlier = slot[row - lag], surprise[row - lag]
            if sums[other, 0] == 0:
                met[count] = other
                count += 1
            sums[other, 0] += 1 / lag
            sums[other, 1] += surprise[row] * earlier
            sums[other, 2] += earlier**2
            if lag == 1:
                sums[other, 3] += 1
                sums[other, 4] += surprise[row]
                sums[other, 5] += surprise[row] * earlier
                sums[other, 6] += earlier**2
    return count


@njit(cache=True, nogil=True)
def _listen(
    starts: Ints,
    partner: Ints,
    measures: Floats,
    slot: Ints,
    surprise: Floats,
    margin: Floats,
    latest: Ints,
    target: Ints,
    seen: Ints,
) -> Floats:
    # `entry_of` is a sparse set, checked on reading, so a large bank costs nothing to clear.
    heard, entry_of = np.zeros((len(target), 7)), np.empty(len(starts), np.int64)
    for query, exercise in enumerate(target):
        first, end = starts[exercise], starts[exercise + 1]
        for entry in range(first, end):
            entry_of[partner[entry]] = entry
        weight = 1.0
        for back in range(min(WINDOW, seen[query])):
            row = latest[query] - back
            entry = entry_of[slot[row]]
            found = first <= entry < end and partner[entry] == slot[row]
            if found:
                heard[query, 0] += measures[entry, _CLOSENESS]
                heard[query, 1] += measures[entry, _CLOSENESS] * margin[row]
                heard[query, 2] += measures[entry, _SLOPE] * surprise[row]
                heard[query, 3] += measures[entry, _SLOPE] * surprise[row] * weight
            if found and back == 0:
                heard[query, 4] = measures[entry, _FOLLOWS]
                heard[query, 5] = measures[entry, _SHIFT]
                heard[query, 6] = measures[entry, _NEXT_SLOPE] * surprise[row]
            weight *= _DECAY
        heard[query, 1] /= heard[query, 0] + 0.5
    return heard
