"""BKT's two-state hidden Markov model: the forward pass, and the estimation of its rates by EM.

It runs along a timeline's chain of concepts, so along each student's answers on each concept.
The functions share these arguments:

- `rates`: a table with a column for each of `RATES`, and a row for each concept in each context.
- `cell`: for each entry of the chain, its row of `rates`.
- `previous`: for each entry, the one before it, or -1.
- `correct`: each entry's outcome.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.special import expit, logit

from ...utils.arrays import Floats, Ints

RATES = ("prior", "learn", "forget", "guess", "slip")
PRIOR, LEARN, FORGET, GUESS, SLIP = range(len(RATES))
INITIAL_RATES = np.array([0.5, 0.1, 0.05, 0.3, 0.15])  # EM's start, and the model with no cohort

_MAX_KNOWN = 1 - 1e-12  # a probability that rounded to 1 could never fall again
_MIN_GAP = 0.2  # the least that knowing adds to the log-odds of a right answer, so guess + slip < 1
_PRIOR_TRIALS = 5  # imagined observations of each rate, at its value over all concepts
_MAX_ROUNDS, _TOLERANCE = 100, 1e-4


@njit(cache=True)
def forward(rates: Floats, cell: Ints, previous: Ints, correct: Floats) -> tuple[Floats, Floats]:
    """The probability that the concept is known at each entry: before its answer, and given it.

    The second array ends with an extra 0, which a link of -1 reads.
    """
    prior, posterior = np.empty(len(cell)), np.zeros(len(cell) + 1)
    for entry in range(len(cell)):
        row = cell[entry]
        known = _transition(rates, row, previous[entry], posterior)
        if correct[entry]:
            if_known, if_not = 1 - rates[row, SLIP], rates[row, GUESS]
        else:
            if_known, if_not = rates[row, SLIP], 1 - rates[row, GUESS]
        prior[entry] = known
        likelihood = known * if_known + (1 - known) * if_not
        posterior[entry] = min(known * if_known / likelihood, _MAX_KNOWN)
    return prior, posterior


@njit(cache=True)
def known_next(rates: Floats, cell: Ints, latest: Ints, posterior: Floats) -> Floats:
    """The probability that the concept is known at the opportunity after each `latest` entry."""
    known = np.empty(len(cell))
    for link in range(len(cell)):
        known[link] = _transition(rates, cell[link], latest[link], posterior)
    return known


def probability_right(rates: Floats, cell: Ints, known: Floats) -> Floats:
    """The probability of a right answer, given the probability that the concept is `known`."""
    return known * (1 - rates[cell, SLIP]) + (1 - known) * rates[cell, GUESS]


@njit(cache=True)
def expected_counts(
    rates: Floats, cell: Ints, previous: Ints, correct: Floats, weight: Floats
) -> Floats:
    """The E step, by forward-backward smoothing, with a `weight` for each entry.

    Returns:
        Two tables shaped like `rates`: the expected numbers of events, and of trials.
    """
    prior, posterior = forward(rates, cell, previous, correct)
    counts, smoothed = np.zeros((2, *rates.shape)), posterior.copy()
    for entry in range(len(cell) - 1, -1, -1):
        row, earlier, known, share = cell[entry], previous[entry], smoothed[entry], weight[entry]
        _count(counts, row, GUESS, share * (1 - known) * correct[entry], share * (1 - known))
        _count(counts, row, SLIP, share * known * (1 - correct[entry]), share * known)
        if earlier < 0:
            _count(counts, row, PRIOR, share * known, share)
            continue
        learnt = known * (1 - posterior[earlier]) * rates[row, LEARN] / prior[entry]
        forgot = (1 - known) * posterior[earlier] * rates[row, FORGET] / (1 - prior[entry])
        smoothed[earlier] = was_known = min(known - learnt + forgot, 1.0)
        _count(counts, row, LEARN, share * learnt, share * (1 - was_known))
        _count(counts, row, FORGET, share * forgot, share * was_known)
    return counts


@njit(cache=True, inline="always")
def _transition(rates: Floats, row: int, earlier: int, posterior: Floats) -> float:
    if earlier < 0:
        return rates[row, PRIOR]
    known = posterior[earlier]
    return known * (1 - rates[row, FORGET]) + (1 - known) * rates[row, LEARN]


@njit(cache=True, inline="always")
def _count(counts: Floats, row: int, rate: int, events: float, trials: float) -> None:
    counts[0, row, rate] += events
    counts[1, row, rate] += trials


@dataclass(frozen=True, eq=False)
class BKTParameters:
    """The log-odds of each rate, as a concept's own plus a shift for the context.

    A context is a class of students, or a state of the linked concepts. Plain BKT has only one.
    The fields' names are keys of the model file.

    Attributes:
        concepts: By concept slot and rate. The last row is for concepts that the cohort never met.
        shifts: By context and rate. Those of guess and slip stay 0.
    """

    concepts: Floats
    shifts: Floats

    @classmethod
    def initial(cls, concepts: int, forgets: bool) -> "BKTParameters":
        """`INITIAL_RATES` for this many `concepts`, with forget fixed at 0 unless `forgets`."""
        log_odds = np.tile(logit(INITIAL_RATES), (concepts + 1, 1))
        if not forgets:
            log_odds[:, FORGET] = -np.inf
        return cls(log_odds, np.zeros((1, len(RATES))))

    @property
    def rates(self) -> Floats:
        """The probabilities, by cell and rate."""
        return expit(self.shifts[:, None] + self.concepts).reshape(-1, len(RATES))

    def cell(self, concept: Ints, context: Ints | int = 0) -> Ints:
        """The row of `rates` for each `concept` slot in its `context`."""
        return context * len(self.concepts) + concept

    def fitted(self, e_step: Callable[["BKTParameters"], Floats]) -> "BKTParameters":
        """Run EM from these parameters. `e_step` gives the `expected_counts` under any others."""
        current = self
        for _ in range(_MAX_ROUNDS):
            counts = e_step(current)
            if not counts.any():
                break
            earlier, current = current, current._m_step(counts)
            trials = counts[1]
            if (abs(current.rates - earlier.rates) * trials).sum() <= _TOLERANCE * trials.sum():
                break
        return current

    def _m_step(self, counts: Floats) -> "BKTParameters":
        """Exact with one context, and otherwise one round of iterative scaling."""
        events, trials = counts.reshape(2, len(self.shifts), -1, len(RATES))
        pooled = _shrunk(events.sum((0, 1)), trials.sum((0, 1)), INITIAL_RATES)
        concepts = _constrained(_rescaled(self.concepts, self.shifts, events, trials, pooled))
        shifts = self.shifts.copy()
        if len(shifts) > 1:
            by_concept = events.swapaxes(0, 1), trials.swapaxes(0, 1)
            shifts[:, :GUESS] = _rescaled(shifts, concepts, *by_concept, 0.5)[:, :GUESS]
        return BKTParameters(concepts, shifts)


def _shrunk(events: Floats, trials: Floats, prior: Floats | float) -> Floats:
    return (events + _PRIOR_TRIALS * prior) / (trials + _PRIOR_TRIALS)


def _rescaled(
    log_odds: Floats, others: Floats, events: Floats, trials: Floats, prior: Floats | float
) -> Floats:
    """Move `log_odds` so that, with `others` added, they expect as many events as there were."""
    total, implied = trials.sum(0), (trials * expit(log_odds + others[:, None])).sum(0)
    expected = _shrunk(implied, total, expit(log_odds))
    expected = np.where(expected > 0, expected, 0.5)  # a rate that is fixed at 0 stays there
    return log_odds + logit(_shrunk(events.sum(0), total, prior)) - logit(expected)


def _constrained(log_odds: Floats) -> Floats:
    """Where knowing would not help by `_MIN_GAP`, lower guess and slip equally until it does."""
    excess = np.maximum(log_odds[:, GUESS] + log_odds[:, SLIP] + _MIN_GAP, 0)
    log_odds[:, [GUESS, SLIP]] -= excess[:, None] / 2
    return log_odds
