"""What the filter makes of each query's past: the raw material of every feature.

Wherever these classes hold an array by answer or by query, a follower holds a single number, and
the same formulas run on that.
"""

import numpy as np
from scipy.special import expit

from ...records.arrays import Floats, Ints
from ..mastery.kalman import Prior, follow
from ..mastery.rasch import Difficulty
from ..running_statistics import Tallies, Tally
from ..timeline import Chain, Timeline

Columns = dict[str, Floats]

ABILITY_DRIFT, SKILL_VARIANCE, SKILL_DRIFT = 0.0005, 0.3, 0.005
_LONGEST_SECONDS = 1e8  # keeps an absurd duration from overflowing a sum


class Steps:
    """By answer: how it went, against what was expected. Each attribute is a signal."""

    def __init__(
        self,
        slot: Ints,
        ease: Floats,
        correct: Floats,
        duration: Floats,
        log_odds: Floats,
        ability: Floats,
    ) -> None:
        """`log_odds` and `ability` are the filter's, just before the answer."""
        self.slot, self.ease, self.correct = slot, ease, correct
        self.one = 0 * correct + 1
        self.duration = np.minimum(duration, _LONGEST_SECONDS)
        expected = expit(log_odds)
        self.surprise = correct - expected
        self.information = expected * (1 - expected)  # the variance of the outcome
        # How far the outcome beat what overall ability promised, and what the exercise did.
        self.form = correct - expit(ease + ability)
        self.margin = correct - expit(ease)

    @property
    def heard(self) -> tuple[Ints, Floats, Floats]:
        """What is read of recent answers one by one, rather than through a tally."""
        return self.slot, self.surprise, self.margin


class Outlook:
    """By query: all that a feature may read. Nothing in it depends on a later answer."""

    answers: Tallies
    concepts: Tallies
    attempts: Tallies
    recent: tuple[Ints, Floats, Floats]  # `Steps.heard` of a run of answers
    latest: Ints  # the last of them that is visible
    seen: Ints
    target: Ints  # the exercise's slot
    typical: Floats  # its ease, going by its concepts
    shown_at: Floats  # NaN where that is unknown, or the clock only orders
    ability: Floats
    skill: Floats
    practised: Floats  # answers on the exercise's concepts
    tried: Floats  # attempts at it

    def link(self, answers: Tallies, concepts: Tallies, attempts: Tallies) -> None:
        self.answers, self.concepts, self.attempts = answers, concepts, attempts
        self.practised, self.tried = concepts.total("one"), attempts.total("one")


class Trail(Outlook):
    """A timeline, with the filter run over it."""

    def __init__(self, timeline: Timeline, difficulty: Difficulty) -> None:
        self.timeline, queries = timeline, timeline.queries
        self.log = log = timeline.log
        slot = difficulty.vocabulary.slots(log.bank, log.exercise)
        ease = difficulty.ease(log.bank, log.exercise)
        self.beliefs = beliefs = follow(timeline, ease, difficulty.doubt[slot], prior(difficulty))
        before = beliefs.expected, beliefs.ability[timeline.answers.previous]
        self.steps = steps = Steps(slot, ease, timeline.correct, log.duration, *before)
        self.signals: Columns = vars(steps) | {"time": dated(log.clock, log.time)}

        self.link(*(_Chained(chain, self.signals) for chain in timeline.chains))
        self.recent, self.latest = steps.heard, timeline.answers.latest
        self.seen = queries.seen.astype(np.int64)
        self.target = difficulty.vocabulary.slots(log.bank, queries.exercise)
        self.typical = difficulty.typical(log.bank, queries.exercise)
        self.shown_at = dated(log.clock, queries.shown_at)
        self.ability = timeline.answers.read(beliefs.ability)
        self.skill = timeline.concepts.read(beliefs.skill)


class _Chained(Tallies):
    def __init__(self, chain: Chain, signals: Columns) -> None:
        self._chain, self._signals = chain, signals

    def read(self, tally: Tally) -> Floats:
        rule, signal, constant = tally
        return self._chain.read(self._chain.running(rule, constant, self._signals[signal]))


def prior(difficulty: Difficulty) -> Prior:
    return Prior(difficulty.ability_variance, ABILITY_DRIFT, SKILL_VARIANCE, SKILL_DRIFT)


def dated(clock: str, time: Floats) -> Floats:
    """Times in epoch seconds: NaN on a clock that only orders."""
    return time * np.nan if clock == "order" else time


def filled(values: Floats, default: Floats | float) -> Floats:
    """With `default` in place of NaN."""
    return np.where(np.isnan(values), default, values)[()]
