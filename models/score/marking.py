"""How a cohort was marked: what counts as right, and each exercise's usual score."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ...records import Log, Queries
from ...records.arrays import Floats
from .forecast import ScoreForecast, scores

_LEAST_CHANCE = 1e-4


@dataclass(frozen=True)
class Marking:
    pass_mark: float = 1.0
    usual: dict[str, float] = field(default_factory=dict)  # by exercise id

    @classmethod
    def of(cls, cohort: Log) -> "Marking":
        means = pd.Series(scores(cohort)).groupby(cohort.exercise).mean()
        names = (cohort.bank[code].id for code in means.index)
        usual = dict(zip(names, means.tolist(), strict=True))
        return cls(cohort.reading.pass_mark or _dividing_score(cohort), usual)

    def forecasts(self, queries: Queries, score: Floats, chance: Floats) -> list[ScoreForecast]:
        """Each chance is held within what its expected score allows."""
        mark, bank = self.pass_mark, queries.history.bank
        least = np.maximum(score - mark, 0) / (1 - mark) if mark < 1 else 0
        chance = np.clip(chance, least, score / mark).clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
        rows = zip(score.tolist(), chance.tolist(), queries.exercise.tolist(), strict=True)
        return [ScoreForecast(s, c, mark, self.usual.get(bank[e].id)) for s, c, e in rows]


def _dividing_score(cohort: Log) -> float:
    """The highest pass mark that agrees with most of the cohort's rights and wrongs."""
    marks, level = np.unique(np.append(scores(cohort), 1), return_inverse=True)
    lead = np.bincount(level, np.append(2.0 * cohort.correct - 1, 1))  # of right over wrong
    return float(marks[::-1][np.cumsum(lead[::-1]).argmax()]) or 1.0
