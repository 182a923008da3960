"""Which concepts a student has mastered, and whether it is time to move on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..records import Bank
from .curriculum import Curriculum
from .scope import PracticeScope

FEWEST_RIGHT = 5  # answers on a concept, for it to be mastered

_Estimate = Mapping[str, Any]  # a row of `KnowledgeFilter.rows`


@dataclass(frozen=True)
class Progress:
    """Where one student stands among the goals, and the concepts that those build on.

    An exercise with no concept is no evidence of mastering anything, so it is left out.

    Attributes:
        mastered: The concepts that they have mastered.
        ready: The others whose prerequisites are all mastered: what to work on, or move on to.
        move_on: Whether every goal is mastered. With no goals, every concept is one.
    """

    mastered: list[str]
    ready: list[str]
    move_on: bool

    @classmethod
    def of(
        cls,
        estimates: Iterable[_Estimate],
        bank: Bank,
        curriculum: Curriculum,
        scope: PracticeScope,
    ) -> "Progress":
        """From the student's rows of `KnowledgeFilter.rows`."""
        names = np.array([concept.name for concept in bank.concepts], object)
        tagged = np.array([concept.tagged for concept in bank.concepts], bool)
        codes = [bank.concept_codes[row["concept"]] for row in estimates if is_mastered(row)]
        mastered = np.isin(np.arange(len(names)), codes) & scope.wanted
        remaining = tagged & scope.wanted & ~mastered
        ready = remaining.copy()
        ready[curriculum.after[remaining[curriculum.before]]] = False
        remaining_goals = remaining[scope.goals] if len(scope.goals) else remaining
        move_on = bool(mastered.any() and not remaining_goals.any())
        return cls(names[mastered].tolist(), names[ready].tolist(), move_on)


def is_mastered(estimate: _Estimate) -> bool:
    """Whether a concept has the level `good`, after at least `FEWEST_RIGHT` right answers.

    Args:
        estimate: A row of `KnowledgeFilter.rows` or `KnowledgeFilter.state`.
    """
    return bool(estimate["level"] == "good" and estimate["right"] >= FEWEST_RIGHT)
