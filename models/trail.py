"""What the filter makes of each query's past: the raw material of every feature."""

import numpy as np
from scipy.special import expit

from ..records.arrays import Floats
from .beliefs import Prior, follow
from .difficulty import Difficulty
from .timeline import Timeline

ABILITY_DRIFT, SKILL_VARIANCE, SKILL_DRIFT = 0.0005, 0.3, 0.005
_LONGEST_SECONDS = 1e8  # keeps an absurd duration from overflowing a sum


class Trail:
    """A timeline, with the filter run over it."""

    def __init__(self, timeline: Timeline, difficulty: Difficulty) -> None:
        log, queries = timeline.log, timeline.queries
        self.log, self.queries, self.correct = log, queries, timeline.correct
        self.answers, self.concepts = timeline.answers, timeline.concepts
        self.attempts = timeline.attempts

        # By row of the history.
        self.ones = np.ones(len(log))
        self.duration = np.minimum(log.duration, _LONGEST_SECONDS)
        self.slot = difficulty.vocabulary.slots(log.bank, log.exercise)
        self.ease = difficulty.ease(log.bank, log.exercise)
        prior = Prior(difficulty.ability_variance, ABILITY_DRIFT, SKILL_VARIANCE, SKILL_DRIFT)
        beliefs = follow(timeline, self.ease, difficulty.doubt[self.slot], prior)
        self.expected = expit(beliefs.expected)
        self.surprise = self.correct - self.expected
        # How far the outcome beat what overall ability promised, and what the exercise did.
        self.form = self.correct - expit(self.ease + beliefs.ability[self.answers.previous])
        self.margin = self.correct - expit(self.ease)

        # By query.
        self.target = difficulty.vocabulary.slots(log.bank, queries.exercise)
        self.typical = difficulty.typical(log.bank, queries.exercise)
        self.ability = self.answers.read(beliefs.ability)
        self.skill = self.concepts.read(beliefs.skill)
        self.practised = self.concepts.total(self.ones)
        self.tried = self.attempts.total(self.ones)

    @property
    def information(self) -> Floats:
        """By row: the variance of the outcome, which weighs its surprise."""
        return self.expected * (1 - self.expected)

    @property
    def now(self) -> Floats:
        """By query: when it was shown if that is known, else the last answer's time, else NaN."""
        if self.log.clock == "order":
            return np.full(len(self.queries), np.nan)
        shown_at = self.queries.shown_at
        return np.where(np.isnan(shown_at), self.answers.last(self.log.time, np.nan), shown_at)
