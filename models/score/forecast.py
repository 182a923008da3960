"""What a predictor of scores gives, and what it takes an answer's score to be."""

from dataclasses import dataclass, replace

import numpy as np

from ...records import Answer, Log
from ...records.arrays import Floats


@dataclass(frozen=True, slots=True)
class ScoreForecast:
    """The expected `score`, as a share of full marks, and the `chance` of a right answer.

    `pass_mark` is the lowest score that counts as right, and `usual` is other students' mean.
    """

    score: float
    chance: float | None = None
    pass_mark: float = 1.0
    usual: float | None = None


def scores(log: Log) -> Floats:
    """By row. An answer that is only right or wrong scores 1 or 0."""
    return np.where(np.isnan(log.score), log.correct, log.score).astype(float)


def score_of(answer: Answer) -> float:
    return float(answer.correct) if answer.score is None else answer.score


def as_outcomes(log: Log) -> Log:
    """With scores in place of right and wrong, for models that take a share as an outcome."""
    return replace(log, correct=scores(log))
