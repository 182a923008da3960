"""Taking one student back out of the difficulties, for a model that was fitted on them too.

Otherwise their own answers to an exercise would count twice: as their attempts, and again as "how
other students did".
"""

from typing import Any, NamedTuple

import numpy as np

from ...records import Log
from ..rasch import CONCEPT_VARIANCE, EXERCISE_VARIANCE, HALF_TRUSTED, credibility
from ..timeline import Timeline
from .feature_inputs import BatchInputs
from .item_statistics import ItemStatistics


class OwnShare(NamedTuple):
    """What a student's own answers added to an exercise's statistics. Each may be an array."""

    answers: Any = 0.0
    rate: Any = 0.0
    correction: Any = 0.0
    exercise_ease: Any = 0.0
    prior_ease: Any = 0.0


def own_shares(items: ItemStatistics, own: Log) -> dict[str, OwnShare]:
    """By exercise id, for the answers in `own`. An ease is taken back by one Newton step."""
    rasch, inputs = items.difficulty, BatchInputs(Timeline.of(own), items.difficulty)
    signals, (codes, index) = inputs.answer_signals, np.unique(own.exercise, return_inverse=True)
    count, right, residual, information = (
        np.bincount(index, each)
        for each in (signals.one, signals.correct, signals.residual, signals.information)
    )
    slots = rasch.vocabulary.slots(own.bank, codes)
    answers, rate, correction = (items.summaries[key][slots] for key in OwnShare._fields[:3])
    count = np.minimum(count, answers)
    others = answers - count
    # An untagged exercise is its own concept, so that concept's effect is the exercise's too.
    untagged = np.array([not own.bank[code].concepts for code in codes.tolist()])
    effects = rasch.exercise[slots], untagged * (rasch.concept_ease(own.bank, codes) - rasch.base)
    variances = EXERCISE_VARIANCE, untagged * CONCEPT_VARIANCE
    precision = others * information / np.maximum(count, 1) + 1 / sum(variances)
    step = credibility(answers.max(), HALF_TRUSTED["exercise"]) * residual / precision
    eases = (
        np.where(others > 0, step * variance / sum(variances), effect)
        for effect, variance in zip(effects, variances, strict=True)
    )
    others_rate = (rate * (answers + 2) - right * (count > 0)) / (others + 2)
    shares = zip(count, rate - others_rate, correction * (others == 0), *eases, strict=True)
    return {own.bank[code].id: OwnShare(*each) for code, each in zip(codes, shares, strict=True)}
