"""Everything that the scores of a class support saying about it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..records import Log
from .item_analysis import ExerciseResult, exercise_results
from .period_change import Change, change
from .significance import STRICT, Chance
from .student_flags import LOW, Shift, Stuck, shifts, stuck
from .topic_analysis import Group, TopicResult, Topics


@dataclass(frozen=True)
class Review:
    """Where `tells_apart` is false, there are no groups, and levels should not be shown."""

    tells_apart: bool
    topics: list[TopicResult]
    stuck: list[Stuck]
    slipping: list[Shift]
    improving: list[Shift]
    groups: list[Group]
    exercises: list[ExerciseResult]
    change: Change | None

    @property
    def doubted(self) -> list[str]:
        """The exercises whose key may be wrong."""
        return _doubted(self.exercises)


def review(log: Log, state: pd.DataFrame) -> Review:
    """Of a log from `classwork`, and its `ClassFilter.state`."""
    chance = Chance(log)
    topics = Topics(chance, state)
    differ = _differ(chance)
    dividing = topics.dividing()
    exercises = exercise_results(chance, differ)
    doubted = np.zeros(len(log.bank), bool)
    doubted[[log.bank.codes[name] for name in _doubted(exercises)]] = True
    results = topics.results(doubted)
    slipping, improving = shifts(chance, differ)
    recovered = {each.student for each in improving if each.score >= LOW}
    return Review(
        tells_apart=differ or bool(dividing),
        topics=results,
        stuck=[s for s in stuck(chance, topics, differ) if s.topic or s.student not in recovered],
        slipping=slipping,
        improving=improving,
        groups=topics.groups({each.topic for each in results} if differ else set(dividing)),
        exercises=exercises,
        change=change(chance),
    )


def doubted_keys(log: Log) -> list[str]:
    """The exercises whose key a review of this log doubts, without the rest of the review."""
    chance = Chance(log)
    return _doubted(exercise_results(chance, _differ(chance)))


def _doubted(exercises: list[ExerciseResult]) -> list[str]:
    return [each.exercise for each in exercises if each.wrong_key]


def _differ(chance: Chance) -> bool:
    return chance.students_differ(np.arange(len(chance.log)), 2 * STRICT)
