"""The evidence model for one student, at a cost that doesn't grow with their history.

The formulas are the model's own, run on single numbers. Only the bookkeeping is here.
"""

from copy import copy
from typing import Any

import numpy as np

from ...records import Answer, Exercise, Log, Queries
from ..carried import Carried, Noted
from ..mastery.kalman import Believer
from ..running_statistics import Tallies
from ..signals import Setting, signals, surveyed
from ..timeline import Timeline
from .feature_inputs import Outlook, Steps, dated, prior
from .features import features
from .model import Evidence
from .related_items import WINDOW

_ALL = [""]  # the one kind of entry in the chain of all answers
_LATEST = np.array([WINDOW - 1])


class LiveEvidence:
    """Carries on from the model's run over the student's past."""

    def __init__(self, model: Evidence, past: Log) -> None:
        self._model = copy(model)  # a refit replaces the model's parts, and leaves these alone
        self._norms = norms = model.known_norms(past)
        self._clock, self._seen = past.clock, len(past)
        trail = surveyed(Timeline(Queries.at_rows(past, np.arange(0))), norms)
        timeline = trail.timeline
        by_concept, by_exercise = timeline.latest_by_concept(), timeline.latest_by_exercise()
        self._time: Any = trail.signals["time"][-1] if len(past) else np.nan
        self._beliefs = Believer(prior(norms.difficulty), trail.beliefs, by_concept)
        self._windows = [_window(values) for values in trail.steps.heard]

        # A trial run of the features shows which tallies they read.
        noted = Noted(), Noted(), Noted()
        features(self._outlook(Exercise(""), _ALL, np.nan, *noted), norms)
        latest = {_ALL[0]: len(past) - 1}, by_concept, by_exercise
        self._answers, self._concepts, self._attempts = (
            Carried(read.tallies, chain, trail.signals, ends)
            for read, chain, ends in zip(noted, timeline.chains, latest, strict=True)
        )

    def add(self, answer: Answer, concepts: list[str]) -> None:
        difficulty, exercise = self._norms.difficulty, answer.exercise.id
        slot: Any = difficulty.vocabulary.slot(exercise)
        ease: Any = difficulty.typical_of(concepts) + difficulty.exercise.item(slot)
        correct, score, duration, time = map(
            number, (answer.correct, answer.score, answer.duration, answer.time)
        )
        ability = self._beliefs.ability[0]
        expected = self._beliefs.add(concepts, correct, score, ease, difficulty.doubt.item(slot))
        steps = Steps(slot, ease, correct, duration, number(expected), number(ability))
        setting = self._setting(exercise, concepts, dated(self._clock, time))
        found: Any = vars(steps) | signals(steps, setting, self._norms)
        self._answers.add(_ALL, found)
        self._concepts.add(concepts, found)
        self._attempts.add([exercise], found)
        for window, value in zip(self._windows, steps.heard, strict=True):
            window[:-1], window[-1] = window[1:], value
        self._seen, self._time = self._seen + 1, setting.time

    def predict(self, exercise: Exercise, concepts: list[str], shown_at: float | None) -> float:
        read = self._answers.of(_ALL), self._concepts.of(concepts), self._attempts.of([exercise.id])
        view = self._outlook(exercise, concepts, number(shown_at), *read)
        return self._model.predict_one(view, exercise, self._norms)

    def _setting(self, exercise: str, concepts: list[str], time: Any) -> Setting:
        new_concept: Any = any(name not in self._concepts.rows for name in concepts)
        repeat: Any = exercise in self._attempts.rows
        return Setting(number(self._seen), time, time - self._time, new_concept, repeat)

    def _outlook(
        self, exercise: Exercise, concepts: list[str], shown_at: Any, *tallies: Tallies
    ) -> Outlook:
        difficulty, beliefs = self._norms.difficulty, self._beliefs
        view: Any = Outlook()
        view.link(*tallies)
        view.recent, view.latest, view.seen = self._windows, _LATEST, self._seen
        view.target = difficulty.vocabulary.slot(exercise.id)
        view.typical = difficulty.typical_of(concepts)
        view.shown_at = dated(self._clock, shown_at)
        view.ability = beliefs.ability[0]
        view.skill = sum(beliefs.skill(name)[0] for name in concepts) / len(concepts)
        return view


def number(value: float | None) -> Any:
    """A float to stand where the formulas name an array; NaN for none."""
    return np.nan if value is None else float(value)


def _window(values: Any) -> Any:
    """The latest values, padded at the front."""
    return np.concatenate([np.zeros(WINDOW, values.dtype), values[-WINDOW:]])[-WINDOW:].copy()
