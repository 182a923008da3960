"""What a predictor of scores returns, and how a cohort's scores relate to right and wrong."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ...records import Answer, Log, Queries
from ...utils.arrays import Floats

_MIN_CHANCE = 1e-4


@dataclass(frozen=True, slots=True)
class ScoreForecast:
    """A predicted score.

    Attributes:
        score: The expected share of full marks.
        chance: The probability of a right answer.
        pass_mark: The lowest score that counts as right.
        usual: Other students' mean score on the exercise.
    """

    score: float
    chance: float | None = None
    pass_mark: float = 1.0
    usual: float | None = None


def scores(log: Log) -> Floats:
    """The score of each row of `log`. An answer that is only right or wrong scores 1 or 0."""
    return np.where(np.isnan(log.score), log.correct, log.score).astype(float)


def score_of(answer: Answer) -> float:
    """The score of one `answer`, likewise."""
    return float(answer.correct) if answer.score is None else answer.score


def as_outcomes(log: Log) -> Log:
    """`log` with scores in place of right and wrong, for models that take fractional outcomes."""
    return replace(log, correct=scores(log))


@dataclass(frozen=True)
class ScoreScale:
    """How a cohort was marked. The fields are keys of the model file.

    Attributes:
        pass_mark: The lowest score that counts as right.
        usual: Each exercise's mean score, by its id.
    """

    pass_mark: float = 1.0
    usual: dict[str, float] = field(default_factory=dict)

    @classmethod
    def fit(cls, cohort: Log) -> "ScoreScale":
        """From `cohort`, whose pass mark is inferred if it wasn't read with one."""
        means = pd.Series(scores(cohort)).groupby(cohort.exercise).mean()
        names = (cohort.bank[code].id for code in means.index)
        usual = dict(zip(names, means.tolist(), strict=True))
        return cls(cohort.reading.pass_mark or _inferred_pass_mark(cohort), usual)

    def forecasts(self, queries: Queries, score: Floats, chance: Floats) -> list[ScoreForecast]:
        """Pair each `score` with its `chance`, kept within what Markov's inequality allows."""
        mark, bank = self.pass_mark, queries.history.bank
        least = np.maximum(score - mark, 0) / (1 - mark) if mark < 1 else 0
        chance = np.clip(chance, least, score / mark).clip(_MIN_CHANCE, 1 - _MIN_CHANCE)
        rows = zip(score.tolist(), chance.tolist(), queries.exercise.tolist(), strict=True)
        return [ScoreForecast(s, c, mark, self.usual.get(bank[e].id)) for s, c, e in rows]


def _inferred_pass_mark(cohort: Log) -> float:
    """The highest pass mark that agrees with most of the cohort's rights and wrongs."""
    marks, level = np.unique(np.append(scores(cohort), 1), return_inverse=True)
    lead = np.bincount(level, np.append(2.0 * cohort.correct - 1, 1))  # of right over wrong
    return float(marks[::-1][np.cumsum(lead[::-1]).argmax()]) or 1.0
