"""Running the filter over a log, from the prior or from where one student's last run ended."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from ...records import Bank, Log
from ...utils.arrays import Floats, Ints, offsets
from ..sittings import occasions, sitting_order
from ..vocabulary import tags_of
from .inference import SNAPSHOT_SIZE, Beliefs, FilterOutput, Observations, filter_students
from .skill_model import ABILITY_PRIOR, SKILLS, SkillModel

SECONDS_A_DAY = 86_400


@dataclass
class StudentState:
    """All that the filter keeps of one student between runs.

    Attributes:
        ability: P(ability).
        concepts: By name, the concept's rows of `Beliefs.skill` and `Beliefs.record`.
        solved: For each exercise that they have tried, whether they have ever got it right.
    """

    ability: Floats = field(default_factory=ABILITY_PRIOR.copy)
    concepts: dict[str, tuple[Floats, Floats]] = field(default_factory=dict)
    solved: dict[str, bool] = field(default_factory=dict)

    def copy(self) -> "StudentState":
        """One that a run can change without changing this."""
        return StudentState(self.ability.copy(), dict(self.concepts), dict(self.solved))


class FilterRun:
    """A log, prepared for the filter. Any model with the same `test` and vocabulary can run on it.

    Args:
        model: Says which exercises are an unmarked test, and where each concept is in its tables.
        log: The answers.
        state: For a log of one student, where to start. Running updates it.
        links_from: The bank whose links count. By default that of `log`.

    Attributes:
        rows: The log's rows, in the order in which they are filtered.
        occasion: The occasion of each of those.
        entry_row: For each entry, its position in `rows`.
        names: The concepts of the log, followed by others that are linked to them.
        slots: The model's slot for each of those.
    """

    def __init__(
        self,
        model: SkillModel,
        log: Log,
        state: StudentState | None = None,
        links_from: Bank | None = None,
    ) -> None:
        self.log, self._state = log, state
        self.occasion = occasions(log, model.test)
        self.rows = rows = sitting_order(log, self.occasion)
        exercise, self._exercises = pd.factorize(log.exercise[rows])
        self.entry_row, codes = tags_of(log.bank, log.exercise[rows])
        concept, used = pd.factorize(codes)
        own_names = [log.bank.concepts[code].name for code in used.tolist()]
        self.names, links = _with_links(own_names, log.bank if links_from is None else links_from)
        self.slots = np.array([model.vocabulary.concept_slot(name) for name in self.names], int)

        correct, credit, repeat = log.correct[rows] > 0, log.credit[rows], log.again[rows]
        attempt = log.student.astype(np.int64) * len(self._exercises) + exercise
        solves = correct & ~pd.Index(2 * attempt + correct).duplicated()
        if state is not None:
            self._ids = [log.bank[code].id for code in self._exercises.tolist()]
            repeat |= np.array([name in state.solved for name in self._ids], bool)[exercise]
            solves &= ~np.array([state.solved.get(name) for name in self._ids], bool)[exercise]

        occasion_starts = offsets(np.bincount(self.occasion))
        self.observations = Observations(
            np.searchsorted(occasion_starts, log.starts),
            occasion_starts,
            offsets(np.bincount(self.entry_row)),
            concept,
            exercise,
            credit,
            repeat,
            np.column_stack([np.ones(len(log)), correct, credit, solves, repeat]).astype(float),
            log.time[rows] / SECONDS_A_DAY if log.clock != "order" else np.full(len(log), np.nan),
            *links,
        )

    @cached_property
    def pairs(self) -> tuple[Ints, Ints]:
        """The student and the concept of each of the `final` snapshots."""
        student = self.log.student[self.entry_row].astype(np.int64)
        keys = pd.unique(student * len(self.names) + self.observations.concept)
        return np.divmod(keys, max(len(self.names), 1))

    def curves(self, model: SkillModel) -> Floats:
        """The curve of each exercise, in the order of `observations.exercise`."""
        return model.exercise_curves(self.log.bank, self._exercises)

    def run(self, model: SkillModel, *wanted: str, statistic: Floats | None = None) -> FilterOutput:
        """Filter the log, and give those of `before`, `after` and `final` that are `wanted`."""
        concepts, entries = len(self.names), len(self.entry_row)
        final = len(self.pairs[0]) if "final" in wanted else 0
        prior = model.skill_priors[self.slots]
        output = FilterOutput(
            expected=np.empty(len(self.log)),
            before=np.empty((entries if "before" in wanted else 0, SNAPSHOT_SIZE)),
            after=np.empty((entries if "after" in wanted else 0, SNAPSHOT_SIZE)),
            final=np.empty((final, SNAPSHOT_SIZE)),
            first=np.zeros((0 if statistic is None else concepts, 2)),
            statistic=prior if statistic is None else statistic,
        )
        beliefs, curves = self._initial_beliefs(), self.curves(model)
        filter_students(self.observations, model.parameters, prior, curves, beliefs, output)
        if self._state is not None:
            self._keep(beliefs, self._state)
        return output

    def _initial_beliefs(self) -> Beliefs:
        state, size = self._state or StudentState(), len(self.names)
        beliefs = Beliefs(
            state.ability,
            np.empty((size, len(ABILITY_PRIOR), len(SKILLS))),
            np.zeros((size, SNAPSHOT_SIZE)),
            np.full(size, -1),
        )
        for concept, name in enumerate(self.names if state.concepts else ()):
            if name in state.concepts:
                beliefs.skill[concept], beliefs.record[concept] = state.concepts[name]
                beliefs.owner[concept] = 0
        return beliefs

    def _keep(self, beliefs: Beliefs, state: StudentState) -> None:
        for name, skill, record in zip(self.names, beliefs.skill, beliefs.record, strict=True):
            state.concepts[name] = skill.copy(), record.copy()
        rights = np.bincount(self.observations.exercise, self.log.correct[self.rows]).tolist()
        for name, right in zip(self._ids, rights, strict=True):
            state.solved[name] = right > 0 or state.solved.get(name, False)


def _with_links(names: list[str], bank: Bank) -> tuple[list[str], tuple[Ints, Ints, np.ndarray]]:
    """`names` followed by their other neighbours, and the three arrays of the links of `names`."""
    position = {name: place for place, name in enumerate(names)}
    neighbours = [bank.neighbours.get(name, ()) for name in names]
    links = [
        (position.setdefault(other, len(position)), is_prerequisite)
        for each in neighbours
        for other, is_prerequisite in each
    ]
    linked, to_prerequisite = np.array(links, np.int64).reshape(-1, 2).T
    starts = offsets([len(each) for each in neighbours])
    return list(position), (starts, linked.copy(), to_prerequisite > 0)
