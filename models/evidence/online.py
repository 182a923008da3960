"""The evidence model for one student, at a cost that doesn't grow with their history.

The formulas are those of the batch model, run on single numbers in place of arrays. That is why
many values here are typed `Any`. This module only keeps the state that the formulas read.
"""

from copy import copy, deepcopy
from typing import Any

import numpy as np

from ...records import Answer, Exercise, Log, Queries
from ..kalman import OnlineFilter
from ..running_statistics import StatisticReader, StatisticRecorder
from ..sittings import OpenSitting, in_sitting_order, quiz_of
from ..timeline import BatchStatistics, Timeline
from .feature_inputs import AnswerSignals, FeatureInputs, epoch_time, filter_prior
from .features import AnswerContext, batch_inputs, derived_signals, features
from .model import EvidenceModel
from .related_items import WINDOW

_ALL = ""  # the one key of the statistics over all answers
_LAST_OF_WINDOW = np.array([WINDOW - 1])


class OnlineEvidence:
    """Runs the batch model once over a student's past, and carries on from its final state.

    Args:
        model: The model. Refitting it later doesn't change this object's predictions.
        past: A log of the one student.
    """

    def __init__(self, model: EvidenceModel, past: Log) -> None:
        test = model.item_statistics(past).test
        settled, self._sitting = OpenSitting.at_end_of(past, test)
        self._state = _RunningState(model, in_sitting_order(settled, test))
        self._with_sitting: _RunningState | None = None

    def add(self, answer: Answer) -> None:
        """Update with the student's next `answer`."""
        for each in self._sitting.add(answer):
            self._state.add(each)
        self._with_sitting = None

    def predict(self, exercise: Exercise, shown_at: float | None) -> float:
        """The probability that the next answer is right, if it is to `exercise`."""
        if self._sitting.answers and self._with_sitting is None:
            self._with_sitting = self._state.copy()
            for each in self._sitting.in_order():
                self._with_sitting.add(each)
        return (self._with_sitting or self._state).predict(exercise, shown_at)


class _RunningState:
    """What the features read, after some answers in `sitting_order`."""

    def __init__(self, model: EvidenceModel, past: Log) -> None:
        self._bank = past.bank
        self._model = copy(model)  # a refit replaces the model's parts, and leaves the copy's
        self._items = items = model.item_statistics(past)
        self._clock, self._seen = past.clock, len(past)

        timeline = Timeline(Queries.at_rows(past, np.arange(0)))
        batch = batch_inputs(timeline, items)
        by_concept, by_exercise = timeline.latest_by_concept(), timeline.latest_by_exercise()
        self._last_time: Any = batch.signals["time"][-1] if len(past) else np.nan
        self._filter = OnlineFilter(filter_prior(items.difficulty), batch.states, by_concept)
        self._window = tuple(_last_window(column) for column in batch.window)

        # A trial run of the features shows which statistics they read from each chain.
        recorders = StatisticRecorder(), StatisticRecorder(), StatisticRecorder()
        features(self._inputs(Exercise(""), [""], np.nan, *recorders), items)
        last_entries = {_ALL: len(past) - 1}, by_concept, by_exercise
        self._answers, self._concepts, self._attempts = (
            BatchStatistics(chain, batch.signals).to_online(recorder.statistics, latest)
            for chain, recorder, latest in zip(
                timeline.chains, recorders, last_entries, strict=True
            )
        )

    def copy(self) -> "_RunningState":
        other = copy(self)
        for name in ("_filter", "_window", "_answers", "_concepts", "_attempts"):
            setattr(other, name, deepcopy(getattr(self, name)))
        return other

    def add(self, answer: Answer) -> None:
        concepts = self._concept_names(answer.exercise)
        difficulty, exercise = self._items.difficulty, answer.exercise.id
        slot: Any = difficulty.vocabulary.slot(exercise)
        ease: Any = difficulty.ease_of(answer.exercise, concepts)
        correct, duration = _scalar(answer.correct), _scalar(answer.duration)

        ability_before = _scalar(self._filter.ability[0])
        log_odds = self._filter.add(
            concepts, correct, _scalar(answer.score), ease, difficulty.exercise_variance.item(slot)
        )
        basic = AnswerSignals(slot, ease, correct, duration, _scalar(log_odds), ability_before)
        context = self._context(
            answer.exercise, concepts, epoch_time(self._clock, _scalar(answer.time))
        )
        signals: Any = vars(basic) | derived_signals(basic, context, self._items)

        self._answers.add([_ALL], signals)
        self._concepts.add(concepts, signals)
        self._attempts.add([exercise], signals)
        for column, value in zip(self._window, basic.window_columns, strict=True):
            column[:-1], column[-1] = column[1:], value
        self._seen += 1
        self._last_time = context.time

    def predict(self, exercise: Exercise, shown_at: float | None) -> float:
        concepts = self._concept_names(exercise)
        inputs = self._inputs(
            exercise,
            concepts,
            _scalar(shown_at),
            self._answers.reader([_ALL]),
            self._concepts.reader(concepts),
            self._attempts.reader([exercise.id]),
        )
        return self._model.predict_one(inputs, exercise, self._items)

    def _concept_names(self, exercise: Exercise) -> list[str]:
        return [concept.name for concept in self._bank.concepts_of(exercise)]

    def _context(self, exercise: Exercise, concepts: list[str], time: Any) -> AnswerContext:
        new_concept: Any = any(name not in self._concepts.rows for name in concepts)
        repeat: Any = exercise.id in self._attempts.rows
        in_sitting: Any = quiz_of(exercise, self._items.test) is not None
        gap = time - self._last_time
        return AnswerContext(_scalar(self._seen), time, gap, new_concept, repeat, in_sitting)

    def _inputs(
        self, exercise: Exercise, concepts: list[str], shown_at: Any, *readers: StatisticReader
    ) -> FeatureInputs:
        difficulty = self._items.difficulty
        values: dict[str, Any] = {
            "window": self._window,
            "latest_row": _LAST_OF_WINDOW,
            "seen": self._seen,
            "target": difficulty.vocabulary.slot(exercise.id),
            "prior_ease": difficulty.prior_ease_of(exercise, concepts),
            "shown_at": epoch_time(self._clock, shown_at),
            "ability": self._filter.ability[0],
            "skill": sum(self._filter.skill(name)[0] for name in concepts) / len(concepts),
        }
        return FeatureInputs(*readers, **values)


def _scalar(value: float | None) -> Any:
    """A float to pass where the formulas are typed for an array. None becomes NaN."""
    return np.nan if value is None else float(value)


def _last_window(column: Any) -> Any:
    """The last `WINDOW` values of `column`, padded with zeros at the front."""
    return np.concatenate([np.zeros(WINDOW, column.dtype), column[-WINDOW:]])[-WINDOW:].copy()
