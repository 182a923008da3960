"""Mastery per student, concept and time."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from ..graph.settings import ModelSpec, fitted_model
from ..models import KnowledgeFilter, create
from ..models.vocabulary import tags_of
from ..records import InputError, Log, LogSource, Source, read_log
from ..records.arrays import Ints
from ..records.export import Destination, check_destination, write_table
from ..records.output import check_writable
from .classwork import classwork, credit, means, occasions, reordered

_ESTIMATE = ["mastery", "low", "high", "level"]


class ClassFilter(KnowledgeFilter):
    """The mastery filter, going by score, and seeing no learning within a sitting."""

    def fit(self, cohort: Log) -> Self:
        """A concept's typical exercise is the mean of those that the class answered on it."""
        fitted, bank = super().fit(_by_score(cohort)).difficulty, cohort.bank
        codes = np.array([bank.codes[name] for name in fitted.vocabulary.exercises])
        ease, (owner, tags) = fitted.ease(bank, codes), tags_of(bank, codes)
        slots = fitted.vocabulary.lookup(bank).concept_slot[tags]
        concept = np.nan_to_num(means(slots, ease[owner] - fitted.base, len(fitted.concept)))
        centred = replace(fitted, concept=concept)
        own = np.append(ease - centred.typical(bank, codes), 0)
        self.difficulty = replace(centred, exercise=own)
        return self

    def state(self, log: Log) -> pd.DataFrame:
        """`score` is the mean over the student's answers on the concept."""
        table = super().state(_by_score(reordered(log, self._trendless(log, occasions(log)))))
        row, concept = tags_of(log.bank, log.exercise)
        pair = log.student[row].astype(np.int64) * len(log.bank.concepts) + concept
        earned = np.bincount(np.unique(pair, return_inverse=True)[1], credit(log)[row])
        del table["right"]
        table["score"] = earned / table["answers"].to_numpy()
        return table

    def track(self, log: Log) -> pd.DataFrame:
        """Every answer of a sitting is read against where the whole sitting left the student."""
        occasion = occasions(log)
        order = self._trendless(log, occasion)
        table = super().track(_by_score(reordered(log, order)))
        table["row"] = row = order[table["row"].to_numpy()]
        table["occasion"] = occasion[row]
        together = np.bincount(occasion)[occasion[row]] > 1
        if not together.any():
            return table
        table[_ESTIMATE] = table.groupby(["occasion", "concept"])[_ESTIMATE].transform("last")
        typical = pd.Series(logit(table["mastery"].to_numpy())).groupby(row).transform("mean")
        slots = self.difficulty.vocabulary.slots(log.bank, log.exercise[row])
        expected = expit(typical.to_numpy() + self.difficulty.exercise[slots])
        table["level_before"] = table["level_before"].mask(together, table["level"])
        table["expected"] = np.where(together, expected, table["expected"])
        return table.sort_values("row", kind="stable", ignore_index=True)

    def _trendless(self, log: Log, occasion: Ints) -> Ints:
        """An order of rows that spreads each sitting's high and low scores evenly over it."""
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


def mastery_table(
    log: LogSource,
    out: Destination | None = None,
    exercises: Source | None = None,
    *,
    latest: bool = False,
    model: ModelSpec = "evidence",
    **options: Any,
) -> pd.DataFrame:
    """A row for each student and concept after each answer on it, or after each sitting.

    With `latest`, a row for each student and concept as it stands now. Another `model`, a name
    or a fit, always gives that, with its own mastery alone. `out` is a file to write the table to,
    and the options are `read_log`'s.
    """
    work = classwork(read_log(log, exercises, **options))
    if out is not None:
        check_destination(out)
        check_writable(out)
    if model == "evidence":
        tracker = ClassFilter().fit(work)
        table = tracker.state(work) if latest else _over_time(work, tracker.track(work))
    else:
        table = _by_model(work, model)
    if work.names:
        table.insert(1, "name", table["student"].map(dict(work.names)))
    if out is not None:
        write_table(table, out)
    return table


def milestones(track: pd.DataFrame) -> pd.DataFrame:
    """Of `ClassFilter.track`, the last row of each concept on each occasion."""
    return track.drop_duplicates(["occasion", "concept"], keep="last").reset_index(drop=True)


def _by_model(log: Log, spec: ModelSpec) -> pd.DataFrame:
    ready = fitted_model(spec)
    model = ready or create(str(spec))
    if ready is None and model.mastery(log.of_students([0])) is not None:  # else spare the fit
        model.fit(log)
    if (table := model.mastery(log)) is None:
        raise InputError(f"The model {model.name} has no mastery per concept. Try evidence or bkt.")
    return table


def _over_time(log: Log, track: pd.DataFrame) -> pd.DataFrame:
    points, occasion = milestones(track), occasions(log)
    row = np.searchsorted(occasion, points["occasion"].to_numpy(), side="right") - 1
    student, dated = log.student[row], log.clock != "order"
    table = pd.DataFrame(
        {
            "student": pd.array(log.students[student], dtype="str"),
            "concept": points["concept"],
            "step": log.position[row] + 1,
            "time": pd.to_datetime(log.time[row], unit="s", utc=True) if dated else log.time[row],
        }
    ).join(points[_ESTIMATE].astype({"level": "str"}))
    concept = points["concept"].map(log.bank.concept_codes)
    return table.iloc[np.lexsort((concept, row))].reset_index(drop=True)
