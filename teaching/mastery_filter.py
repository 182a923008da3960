"""The Kalman filter of mastery, adapted to a teacher's marks and quizzes."""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from ..models import KnowledgeFilter
from ..models.vocabulary import tags_of
from ..records import Log
from ..utils.arrays import Ints
from .classwork import credit, group_means, occasions, reordered

ESTIMATE_COLUMNS = ["mastery", "low", "high", "level"]


class ClassMasteryFilter(KnowledgeFilter):
    """The mastery filter, run on scores and not outcomes, with no learning within a sitting."""

    def fit(self, cohort: Log) -> Self:
        """Fit the difficulties, and centre each concept's on the exercises answered on it.

        Mastery is then the score to expect on the exercises that this class was set.
        """
        fitted, bank = super().fit(_by_score(cohort)).difficulty, cohort.bank
        codes = np.array([bank.codes[name] for name in fitted.vocabulary.exercises])
        ease, (owner, tags) = fitted.ease(bank, codes), tags_of(bank, codes)
        slots = fitted.vocabulary.lookup(bank).concept_slot[tags]
        concept = np.nan_to_num(group_means(slots, ease[owner] - fitted.base, len(fitted.concept)))
        centred = replace(fitted, concept=concept)
        own = np.append(ease - centred.concept_ease(bank, codes), 0)
        self.difficulty = replace(centred, exercise=own)
        return self

    def state(self, log: Log) -> pd.DataFrame:
        """A row for each student and concept. `score` is the mean of their answers on it."""
        table = super().state(
            _by_score(reordered(log, self._interleaved_order(log, occasions(log))))
        )
        row, concept = tags_of(log.bank, log.exercise)
        pair = log.student[row].astype(np.int64) * len(log.bank.concepts) + concept
        earned = np.bincount(np.unique(pair, return_inverse=True)[1], credit(log)[row])
        del table["right"]
        table["score"] = earned / table["answers"].to_numpy()
        return table

    def track(self, log: Log) -> pd.DataFrame:
        """A row for each answer and concept. Those of a sitting get the estimate at its end."""
        occasion = occasions(log)
        order = self._interleaved_order(log, occasion)
        table = super().track(_by_score(reordered(log, order)))
        table["row"] = row = order[table["row"].to_numpy()]
        table["occasion"] = occasion[row]
        together = np.bincount(occasion)[occasion[row]] > 1
        if not together.any():
            return table
        table[ESTIMATE_COLUMNS] = table.groupby(["occasion", "concept"])[
            ESTIMATE_COLUMNS
        ].transform("last")
        typical = pd.Series(logit(table["mastery"].to_numpy())).groupby(row).transform("mean")
        slots = self.difficulty.vocabulary.slots(log.bank, log.exercise[row])
        expected = expit(typical.to_numpy() + self.difficulty.exercise[slots])
        table["level_before"] = table["level_before"].mask(together, table["level"])
        table["expected"] = np.where(together, expected, table["expected"])
        return table.sort_values("row", kind="stable", ignore_index=True)

    def _interleaved_order(self, log: Log, occasion: Ints) -> Ints:
        """An order of rows that spreads each sitting's high and low scores evenly: no trend."""
        if not (np.diff(occasion) == 0).any():
            return np.arange(len(log))
        starts, codes = log.bank.q_matrix
        topic, score = codes[starts[log.exercise]], credit(log)
        ease = self.difficulty.ease(log.bank, log.exercise).round(6)
        ranked = np.lexsort((ease, score, topic, occasion))
        kinds = np.array([occasion, topic, score >= 0.5])[:, ranked]
        run = np.append(0, np.cumsum(np.diff(kinds).any(axis=0)))
        place = (np.arange(len(log)) - np.searchsorted(run, run) + 0.5) / np.bincount(run)[run]
        return ranked[np.lexsort((place, occasion[ranked]))]


def _by_score(log: Log) -> Log:
    return replace(log, correct=credit(log))


def occasion_estimates(log: Log, track: pd.DataFrame) -> pd.DataFrame:
    """The rows of `ClassMasteryFilter.track` that end each concept's work on each occasion.

    Each one's `row` becomes the last row of its occasion.
    """
    points = track.drop_duplicates(["occasion", "concept"], keep="last").reset_index(drop=True)
    return points.assign(row=np.searchsorted(occasions(log), points["occasion"], "right") - 1)
