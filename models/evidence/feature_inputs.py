"""The inputs of the features: the Kalman filter's state and statistics of each query's past.

In a batch these classes hold an array by answer or by query. Online they hold a single number in
its place, and the same formulas run on that.
"""

import numpy as np
from scipy.special import expit

from ...utils.arrays import Floats, Ints
from ..kalman import FilterPrior, kalman_filter
from ..rasch import RaschModel
from ..running_statistics import Columns, StatisticReader
from ..timeline import BatchStatistics, Timeline

ABILITY_DRIFT, SKILL_VARIANCE, SKILL_DRIFT = 0.0005, 0.3, 0.005
_MAX_DURATION = 1e8  # seconds; keeps an absurd duration from overflowing a sum


class AnswerSignals:
    """How each answer went against what was expected. Each attribute is a signal of that name.

    Args:
        slot: The exercise's slot.
        ease: The exercise's ease.
        correct: The outcome.
        duration: The seconds taken, or NaN.
        log_odds: The filter's prediction, just before the answer.
        ability: The filter's ability, just before the answer.

    Attributes:
        one: 1 for every answer, so that its total is a count.
        residual: The outcome less the filter's probability.
        information: The variance of the outcome under that probability.
        ability_residual: The outcome less the probability from ease and ability, without skills.
        item_residual: The outcome less the probability from the exercise's ease alone.
    """

    def __init__(
        self,
        slot: Ints,
        ease: Floats,
        correct: Floats,
        duration: Floats,
        log_odds: Floats,
        ability: Floats,
    ) -> None:
        self.slot, self.ease, self.correct = slot, ease, correct
        self.one = 0 * correct + 1
        self.duration = np.minimum(duration, _MAX_DURATION)
        p = expit(log_odds)
        self.residual = correct - p
        self.information = p * (1 - p)
        self.ability_residual = correct - expit(ease + ability)
        self.item_residual = correct - expit(ease)

    @property
    def window_columns(self) -> tuple[Ints, Floats, Floats]:
        """The signals that `related_items` reads answer by answer, and not as a statistic."""
        return self.slot, self.residual, self.item_residual


class FeatureInputs:
    """All that a feature may read of each query. Nothing in it depends on a later answer.

    Args:
        answers: Statistics of all the student's visible answers.
        concepts: Statistics of those on the target's concepts.
        attempts: Statistics of those on the target itself.
        window: `AnswerSignals.window_columns` of a run of answers.
        latest_row: The last of that run that the query may see.
        seen: How many answers the query may see.
        target: The slot of the exercise asked about.
        prior_ease: Its ease, going by its concepts and its facility alone.
        shown_at: When it was shown, in epoch seconds, or NaN.
        ability: The filter's ability.
        skill: The filter's mean skill on the target's concepts.

    Attributes:
        concept_count: The mean number of earlier answers on the target's concepts.
        attempt_count: The number of earlier attempts at the target.
    """

    def __init__(
        self,
        answers: StatisticReader,
        concepts: StatisticReader,
        attempts: StatisticReader,
        *,
        window: tuple[Ints, Floats, Floats],
        latest_row: Ints,
        seen: Ints,
        target: Ints,
        prior_ease: Floats,
        shown_at: Floats,
        ability: Floats,
        skill: Floats,
    ) -> None:
        self.answers, self.concepts, self.attempts = answers, concepts, attempts
        self.window, self.latest_row, self.seen = window, latest_row, seen
        self.target, self.prior_ease, self.shown_at = target, prior_ease, shown_at
        self.ability, self.skill = ability, skill
        self.concept_count = concepts.total("one")
        self.attempt_count = attempts.total("one")


class BatchInputs(FeatureInputs):
    """The inputs of all the queries of a timeline, from one run of the filter over its log.

    Args:
        timeline: The queries and their history.
        difficulty: The exercises' difficulties.

    Attributes:
        states: The filter's run.
        answer_signals: The basic signals of each answer of the log.
        signals: Those and `time` by name. The statistics read from it, so more can be added.
    """

    def __init__(self, timeline: Timeline, difficulty: RaschModel) -> None:
        log, queries, vocabulary = timeline.log, timeline.queries, difficulty.vocabulary
        self.timeline, self.log = timeline, log
        slot = vocabulary.slots(log.bank, log.exercise)
        ease = difficulty.ease(log.bank, log.exercise)
        self.states = states = kalman_filter(
            timeline, ease, difficulty.exercise_variance[slot], filter_prior(difficulty)
        )
        ability_before = states.ability[timeline.answers.previous]
        self.answer_signals = AnswerSignals(
            slot, ease, timeline.correct, log.duration, states.log_odds, ability_before
        )
        self.signals: Columns = vars(self.answer_signals) | {
            "time": epoch_time(log.clock, log.time)
        }
        super().__init__(
            BatchStatistics(timeline.answers, self.signals),
            BatchStatistics(timeline.concepts, self.signals),
            BatchStatistics(timeline.attempts, self.signals),
            window=self.answer_signals.window_columns,
            latest_row=timeline.answers.latest,
            seen=queries.seen.astype(np.int64),
            target=vocabulary.slots(log.bank, queries.exercise),
            prior_ease=difficulty.prior_ease(log.bank, queries.exercise),
            shown_at=epoch_time(log.clock, queries.shown_at),
            ability=timeline.answers.read(states.ability),
            skill=timeline.concepts.read(states.skill),
        )


def filter_prior(difficulty: RaschModel) -> FilterPrior:
    """The Kalman filter's prior for prediction, with the cohort's variance of ability."""
    return FilterPrior(difficulty.ability_variance, ABILITY_DRIFT, SKILL_VARIANCE, SKILL_DRIFT)


def epoch_time(clock: str, time: Floats) -> Floats:
    """`time` in epoch seconds, or NaN if the log's `clock` only gives an order."""
    return time * np.nan if clock == "order" else time


def fill_nan(values: Floats, default: Floats | float) -> Floats:
    """`values` with `default` in place of NaN. A single number stays a single number."""
    return np.where(np.isnan(values), default, values)[()]
