"""The two-state hidden Markov model, run along each student's answers on each concept.

`rates[cell[entry]]` holds an entry's five probabilities. An entry follows `previous[entry]`, or
-1 if it is the first. State by entry ends with a default, which that -1 reads.
"""

import numpy as np
from numba import njit

from ...records.arrays import Floats, Ints

RATES = ("prior", "learn", "forget", "guess", "slip")
PRIOR, LEARN, FORGET, GUESS, SLIP = range(len(RATES))
_SUREST = 1 - 1e-12  # a chance that rounded to 1 could never fall again


@njit(cache=True)
def forward(rates: Floats, cell: Ints, previous: Ints, correct: Floats) -> tuple[Floats, Floats]:
    """The chance that the concept is known at each entry: before its answer, and given it."""
    before, after = np.empty(len(cell)), np.zeros(len(cell) + 1)
    for entry in range(len(cell)):
        here = cell[entry]
        known = _step(rates, here, previous[entry], after)
        if correct[entry]:
            if_known, if_not = 1 - rates[here, SLIP], rates[here, GUESS]
        else:
            if_known, if_not = rates[here, SLIP], 1 - rates[here, GUESS]
        before[entry] = known
        after[entry] = min(known * if_known / (known * if_known + (1 - known) * if_not), _SUREST)
    return before, after


@njit(cache=True)
def ahead(rates: Floats, cell: Ints, latest: Ints, after: Floats) -> Floats:
    """The chance that the concept is known at the opportunity that follows each `latest`."""
    known = np.empty(len(cell))
    for link in range(len(cell)):
        known[link] = _step(rates, cell[link], latest[link], after)
    return known


@njit(cache=True)
def expected_counts(
    rates: Floats, cell: Ints, previous: Ints, correct: Floats, weight: Floats
) -> Floats:
    """The E step. By cell and rate: how often the event happened, and how often it could have."""
    before, after = forward(rates, cell, previous, correct)
    counts, smoothed = np.zeros((2, *rates.shape)), after.copy()
    for entry in range(len(cell) - 1, -1, -1):
        here, earlier, known, share = cell[entry], previous[entry], smoothed[entry], weight[entry]
        _tally(counts, here, GUESS, share * (1 - known) * correct[entry], share * (1 - known))
        _tally(counts, here, SLIP, share * known * (1 - correct[entry]), share * known)
        if earlier < 0:
            _tally(counts, here, PRIOR, share * known, share)
            continue
        learnt = known * (1 - after[earlier]) * rates[here, LEARN] / before[entry]
        forgot = (1 - known) * after[earlier] * rates[here, FORGET] / (1 - before[entry])
        smoothed[earlier] = was_known = min(known - learnt + forgot, 1.0)
        _tally(counts, here, LEARN, share * learnt, share * (1 - was_known))
        _tally(counts, here, FORGET, share * forgot, share * was_known)
    return counts


def chance_right(rates: Floats, cell: Ints, known: Floats) -> Floats:
    return known * (1 - rates[cell, SLIP]) + (1 - known) * rates[cell, GUESS]


@njit(cache=True, inline="always")
def _step(rates: Floats, cell: int, earlier: int, after: Floats) -> float:
    if earlier < 0:
        return rates[cell, PRIOR]
    return after[earlier] * (1 - rates[cell, FORGET]) + (1 - after[earlier]) * rates[cell, LEARN]


@njit(cache=True, inline="always")
def _tally(counts: Floats, cell: int, rate: int, events: float, chances: float) -> None:
    counts[0, cell, rate] += events
    counts[1, cell, rate] += chances
