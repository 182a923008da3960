"""Mastery of each concept, with its interval and its level. All that shows them asks here."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...records import Bank, Log
from ...utils.arrays import Floats, Ints
from .filtering import SECONDS_A_DAY, FilterRun, StudentState
from .fitting import fit_skill_model, sample_of
from .inference import ANSWERS, CREDIT, DAY, REPEATS, RIGHT, SNAPSHOT_SIZE, SOLVED
from .skill_model import SKILLS, SkillModel, faded_share
from .tag_test import tags_help

GOOD, FAIL = 2 / 3, 0.4  # the mastery from which a concept is good, and below which it fails
FEWEST_ANSWERS = 2  # on a concept, for it to have a level
ESTIMATE_COLUMNS = ["mastery", "low", "high", "level"]

_LEVELS = np.array(["unknown", "good", "fail", "fair"], object)
_Z_90 = 1.645  # half the width of a 90% interval, in standard deviations


class KnowledgeFilter:
    """Estimates each student's mastery of each concept.

    Mastery is the chance of a right answer to a typical exercise that needs this concept alone.

    Args:
        model: How answers follow from skills. By default it is the prior, until `fit` is called.
        tags_help: Whether the cohort's tags tell more than the overall score; None if untested.

    Example:
        >>> from whykt.records.demo import demo_class
        >>> log = demo_class()
        >>> state = KnowledgeFilter().fit(log).state(log.of_students([0]))
        >>> list(state.columns)
        ['student', 'concept', 'mastery', 'low', 'high', 'level', 'answers', 'right', 'score']
    """

    def __init__(self, model: SkillModel | None = None, tags_help: bool | None = None) -> None:
        self.model, self.tags_help = model or SkillModel(), tags_help

    def fit(self, cohort: Log) -> Self:
        """Learn from the students in `cohort`, test its tags, and return self."""
        self.model, self.tags_help = fit_skill_model(cohort), tags_help(sample_of(cohort))
        return self

    def state(self, log: Log, now: float | None = None) -> pd.DataFrame:
        """Estimate mastery after all the answers in `log`.

        Args:
            log: The students' answers.
            now: Mastery fades up to this time, in epoch seconds. By default, and at the least, it
                fades up to each student's latest answer.

        Returns:
            A row for each `student` and each `concept` that they have met: `mastery`, its 90%
            interval from `low` to `high`, the `level`, the counts of `answers` and of `right`
            ones, and their mean `score`.
        """
        run = FilterRun(self.model, log)
        snapshots, (student, concept) = run.run(self.model, "final").final, run.pairs
        latest = np.full(len(log.students), np.nan)
        np.fmax.at(latest, student, snapshots[:, DAY])
        faded = self._faded(snapshots, latest[student], now)
        by_name = np.argsort(np.argsort(np.array(run.names, object)))
        order = np.lexsort((by_name[concept], student))
        return pd.DataFrame(
            {
                "student": pd.array(log.students[student[order]], dtype="str"),
                "concept": pd.array(run.names, dtype="str").take(concept[order]),
                **self._estimates(faded[order], run.slots, concept[order]),
                **_totals(faded[order]),
            }
        )

    def track(self, log: Log) -> pd.DataFrame:
        """Estimate mastery around every answer in `log`.

        Returns:
            A row for each answer's `row` in the log and each `concept` of it, with the number of
            its `occasion`. `before`, `level_before` and the `expected` chance of a right answer go
            by the earlier answers, and in a sitting by all its others too. `mastery`, `low`, `high`
            and `level` are from just after the answer, or its sitting.
        """
        run = FilterRun(self.model, log)
        output, concept = run.run(self.model, "before", "after"), run.observations.concept
        before = self._estimates(output.before, run.slots, concept)
        table = pd.DataFrame(
            {
                "row": run.rows[run.entry_row],
                "concept": pd.array(run.names, dtype="str").take(concept),
                "before": before["mastery"],
                "level_before": before["level"],
                **self._estimates(output.after, run.slots, concept),
                "expected": output.expected[run.entry_row],
                "occasion": run.occasion[run.entry_row],
            }
        )
        return table.sort_values("row", kind="stable", ignore_index=True)

    def update(self, state: StudentState, log: Log, links_from: Bank | None = None) -> None:
        """Bring one student's `state` up to date with their next answers, which end an occasion."""
        if len(log):
            FilterRun(self.model, log, state, links_from).run(self.model)

    def rows(self, state: StudentState, now: float | None = None) -> list[dict[str, Any]]:
        """The rows of `state()` for the student with this running state, without their id."""
        names = sorted(name for name, (_, record) in state.concepts.items() if record[ANSWERS])
        snapshots = self._snapshots(state, names, now)
        table = self._estimates(snapshots, self._slots(names), np.arange(len(names)))
        table |= _totals(snapshots)
        columns = {"concept": names} | {key: column.tolist() for key, column in table.items()}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def skills(self, history: Log, now: float | None = None) -> Floats:
        """For one student: P(skill) on every concept of the bank."""
        state, bank = StudentState(), history.bank
        self.update(state, history)
        slots = self.model.vocabulary.lookup(bank).concept_slot
        skills = state.ability @ self.model.skill_priors[slots]
        known = [name for name in state.concepts if name in bank.concept_codes]
        codes = [bank.concept_codes[name] for name in known]
        skills[codes] = self._snapshots(state, known, now)[:, : len(SKILLS)]
        return skills

    def whole_bank(self, history: Log, now: float | None = None) -> tuple[Floats, Floats]:
        """For one student: the mastery of every concept of the bank, and each exercise's chance."""
        skills, bank = self.skills(history, now), history.bank
        return self.model.masteries(bank, skills), self.model.chances(bank, skills)

    def weights(self) -> dict[str, Any]:
        """What was learnt, under the keys of the model file."""
        return {"model": self.model.weights(), "tags_help": self.tags_help}

    @classmethod
    def from_weights(cls, weights: dict[str, Any]) -> Self:
        """The inverse of `weights()`."""
        return cls(SkillModel.from_weights(weights["model"]), weights["tags_help"])

    def _slots(self, names: list[str]) -> Ints:
        return np.array([self.model.vocabulary.concept_slot(name) for name in names], int)

    def _snapshots(self, state: StudentState, names: list[str], now: float | None) -> Floats:
        if not names:
            return np.zeros((0, SNAPSHOT_SIZE))
        skill, snapshots = map(np.array, zip(*map(state.concepts.__getitem__, names), strict=True))
        snapshots[:, : len(SKILLS)] = state.ability @ skill
        return self._faded(snapshots, np.fmax.reduce(snapshots[:, DAY]), now)

    def _faded(self, snapshots: Floats, latest_day: Any, now: float | None) -> Floats:
        today = latest_day if now is None else np.fmax(latest_day, now / SECONDS_A_DAY)
        days = np.nan_to_num(today - snapshots[:, DAY])
        lost = faded_share(self.model.parameters.fading, days)
        snapshots[:, : len(SKILLS)] *= 1 - lost[:, None]
        snapshots[:, 0] += lost
        return snapshots

    def _estimates(self, snapshots: Floats, slots: Ints, concept: Ints) -> dict[str, NDArray]:
        """The `ESTIMATE_COLUMNS` of each snapshot, whose concept has the slot `slots[concept]`."""
        skills, curves = snapshots[:, : len(SKILLS)], self.model.concept_curves(slots)[concept]
        mastery = np.einsum("ij,ij->i", skills, curves)
        variance = np.einsum("ij,ij->i", skills, (curves - mastery[:, None]) ** 2)
        margin = _Z_90 * np.sqrt(variance)
        return {
            "mastery": mastery,
            "low": np.clip(mastery - margin, curves[:, 0], mastery),
            "high": np.clip(mastery + margin, mastery, curves[:, -1]),
            "level": _levels(mastery, snapshots),
        }


def level_of(mastery: float) -> str:
    """The level that a mastery stands for, if the record bears it out."""
    return "good" if mastery >= GOOD else "fail" if mastery < FAIL else "fair"


def _levels(mastery: Floats, snapshots: Floats) -> NDArray[np.object_]:
    """Each level needs its mastery, and some support in the student's answers on the concept."""
    answers, solved = snapshots[:, ANSWERS], snapshots[:, SOLVED]
    credit = snapshots[:, CREDIT].round(9)
    good = (mastery >= GOOD) & (solved >= np.where(snapshots[:, REPEATS] > 0, 2, 1))
    fail = (mastery < FAIL) & (credit < answers)
    too_early = (answers < FEWEST_ANSWERS) | ((credit == 0) & ~fail)
    return _LEVELS[np.select([too_early, good, fail], [0, 1, 2], 3)]


def _totals(snapshots: Floats) -> dict[str, NDArray]:
    return {
        "answers": snapshots[:, ANSWERS].astype(int),
        "right": snapshots[:, RIGHT].astype(int),
        "score": snapshots[:, CREDIT] / snapshots[:, ANSWERS],
    }
