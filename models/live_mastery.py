"""One student's mastery, kept up answer by answer."""

from typing import Any

import numpy as np

from ..records import Log
from .carried import Carried
from .mastery.estimate import PRIOR, RECORD_DECAY, Course, reading
from .mastery.kalman import Believer
from .mastery.rasch import Difficulty
from .running_statistics import TOTAL

_COUNTS = [(TOTAL, name, decay) for decay in (1.0, RECORD_DECAY) for name in ("one", "correct")]


class LiveMastery:
    """Carries on from `KnowledgeFilter`'s run over the student's past."""

    def __init__(self, past: Log, difficulty: Difficulty) -> None:
        course = Course(past, difficulty)
        timeline, latest = course.timeline, course.timeline.latest_by_concept()
        signals = {"one": np.ones(len(past)), "correct": timeline.correct}
        self._difficulty, self._beliefs = difficulty, Believer(PRIOR, course.beliefs, latest)
        self._counts = Carried(_COUNTS, timeline.concepts, signals, latest)

    def add(self, exercise: str, concepts: list[str], correct: float, score: float) -> None:
        own = self._difficulty.exercise.item(self._difficulty.vocabulary.slot(exercise))
        self._beliefs.add(concepts, correct, score, self._difficulty.typical_of(concepts) + own, 0)
        self._counts.add(concepts, {"one": 1.0, "correct": correct})

    def state(self) -> list[dict[str, Any]]:
        names = sorted(self._counts.rows)
        if not names:
            return []
        answers, right, given, earned = np.array([self._counts.rows[name] for name in names]).T
        skill, variance = np.array([self._beliefs.skill(name) for name in names]).T
        typical = np.array([self._difficulty.typical_of([name]) for name in names])
        found = reading(typical, self._beliefs.ability, (skill, variance), earned / given)
        found |= {"answers": answers.astype(int), "right": right.astype(int)}
        columns = {"concept": names} | {key: column.tolist() for key, column in found.items()}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
