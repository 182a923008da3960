"""BKT's probabilities by concept and context, and their estimation by EM."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from ...records.arrays import Floats, Ints
from .hmm import FORGET, GUESS, RATES, SLIP

START = np.array([0.5, 0.1, 0.05, 0.3, 0.15])  # by rate; also the model with no cohort
_GAP = 0.2  # in log-odds: the least that knowing adds to a right answer, so guess + slip < 1
_PRIOR_CHANCES = 5  # that each rate has had, at the rate of all concepts together
_ROUNDS, _TOLERANCE = 100, 1e-4


@dataclass(frozen=True, eq=False)
class Parameters:
    """A concept's log-odds, of which a context shifts those of prior, learn and forget.

    The last concept stands for those that the cohort never met.
    """

    concepts: Floats  # by concept slot and rate
    shifts: Floats  # by context and rate

    @classmethod
    def start(cls, concepts: int, forgets: bool) -> "Parameters":
        log_odds = np.tile(logit(START), (concepts + 1, 1))
        if not forgets:
            log_odds[:, FORGET] = -np.inf
        return cls(log_odds, np.zeros((1, len(RATES))))

    @property
    def rates(self) -> Floats:
        """By cell and rate."""
        return expit(self.shifts[:, None] + self.concepts).reshape(-1, len(RATES))

    def cell(self, concept: Ints, context: Ints | int = 0) -> Ints:
        return context * len(self.concepts) + concept

    def fitted(self, expected_counts: Callable[["Parameters"], Floats]) -> "Parameters":
        """EM from here, until the rates move by next to nothing on average."""
        current = self
        for _ in range(_ROUNDS):
            counts = expected_counts(current)
            if not counts.any():
                break
            earlier, current = current, current._improved(counts)
            moved = abs(current.rates - earlier.rates) * counts[1]
            if moved.sum() <= _TOLERANCE * counts[1].sum():
                break
        return current

    def _improved(self, counts: Floats) -> "Parameters":
        """The M step: exact with one context, and otherwise a round of iterative scaling."""
        events, chances = counts.reshape(2, len(self.shifts), -1, len(RATES))
        pooled = _shrunk(events.sum((0, 1)), chances.sum((0, 1)), START)
        concepts = _separated(_scaled(self.concepts, self.shifts, events, chances, pooled))
        shifts = self.shifts.copy()
        if len(shifts) > 1:
            by_concept = events.swapaxes(0, 1), chances.swapaxes(0, 1)
            shifts[:, :GUESS] = _scaled(shifts, concepts, *by_concept, 0.5)[:, :GUESS]
        return Parameters(concepts, shifts)


def _shrunk(events: Floats, chances: Floats, usual: Floats | float) -> Floats:
    return (events + _PRIOR_CHANCES * usual) / (chances + _PRIOR_CHANCES)


def _scaled(
    own: Floats, others: Floats, events: Floats, chances: Floats, usual: Floats | float
) -> Floats:
    """Log-odds `own`, moved so that they expect as many events as there were."""
    total, implied = chances.sum(0), (chances * expit(own + others[:, None])).sum(0)
    expected = _shrunk(implied, total, expit(own))
    possible = np.where(expected > 0, expected, 0.5)  # a rate that is fixed at 0 stays there
    return own + logit(_shrunk(events.sum(0), total, usual)) - logit(possible)


def _separated(log_odds: Floats) -> Floats:
    """Knowing must help. Where it doesn't, guess and slip give way equally in log-odds."""
    excess = np.maximum(log_odds[:, GUESS] + log_odds[:, SLIP] + _GAP, 0)
    log_odds[:, [GUESS, SLIP]] -= excess[:, None] / 2
    return log_odds
