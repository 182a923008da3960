"""The function behind `whykt quiz`: the next questions for a class or a group."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from ..models.mastery.estimate import FAIL, GOOD
from ..records import Exercise, InputError, Log, LogSource, Source, read_log
from ..records.moments import Moment, epoch_seconds_of
from ..utils.arrays import Mask
from ..utils.errors import unknown
from ..utils.translation import listed
from .advice import student_id
from .class_analysis import suspect_keys
from .classwork import classwork
from .information import ExpectedInformation
from .ratings import Ratings, rated_skills, with_ratings
from .recommender import REPEAT_DISCOUNT, Recommender, checked_count
from .scope import Names

Goal = Literal["diagnose", "practise"]

MOST_QUESTIONS = 200
_SAMPLE = 200  # students; a larger group is represented by this many


@dataclass(frozen=True)
class QuizQuestion:
    """One question of a quiz.

    Attributes:
        exercise: The exercise.
        concept: The concept that it was mainly chosen for.
        students: How many of the group are uncertain on that, or for practice are not good at it.
        probability: The share of the group who are expected to get it right.
        answered: How many of the group have answered it before.
        reason: All that, in words.
    """

    exercise: Exercise
    concept: str
    students: int
    probability: float
    answered: int
    reason: str

    def to_dict(self) -> dict[str, Any]:
        exercise = self.exercise
        about = {"exercise": exercise.id, "concepts": [*exercise.concepts], "text": exercise.text}
        return vars(self) | about


@dataclass(frozen=True)
class Quiz:
    """The same questions for a whole group.

    Attributes:
        goal: `diagnose` or `practise`.
        students: How many it is for.
        questions: The most useful comes first.
        notes: What was left out or assumed.
    """

    goal: Goal
    students: int
    questions: list[QuizQuestion]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"questions": [each.to_dict() for each in self.questions]}


def quiz(
    log: LogSource,
    count: int = 5,
    *,
    goal: Goal = "diagnose",
    students: Sequence[str | int] | None = None,
    concepts: Names | None = None,
    candidates: Names | None = None,
    exclude: Names | None = None,
    now: Moment | None = None,
    exercises: Source | None = None,
    ratings: Ratings | None = None,
) -> Quiz:
    """Pick the next questions for a class or a group, and say why.

    Args:
        log: The class's answers: anything that `read_log` takes.
        count: How many questions.
        goal: `diagnose` picks those that will tell most about what is still uncertain, and
            `practise` those that practise the group's gaps.
        students: The group, by id or name. By default it is the whole class.
        concepts: As for `recommend`, and so are `candidates` and `exclude`.
        now: The date up to which mastery fades. By default that of each student's latest answer.
        exercises: A table of the exercises, which may list some that nobody has answered yet.
        ratings: The levels that a teacher has corrected, by student's id.

    Example:
        >>> len(quiz("demo", 3, students=["s1", "s2"]).questions)
        3
    """
    if goal not in get_args(Goal):
        raise unknown("goal", goal, get_args(Goal))
    if checked_count(count) > MOST_QUESTIONS:
        raise InputError(f"A quiz has at most {MOST_QUESTIONS} questions, not {count:,}.")
    log = classwork(read_log(log, exercises=exercises))
    group, suspect = _group(log, students), suspect_keys(log)
    recommender = Recommender(log, None, now, suspect, ratings=ratings)
    scope, filter = recommender.scopes.of(concepts, candidates, exclude), recommender.filter
    today = None if now is None else epoch_seconds_of(now, log)
    drawn = np.random.default_rng(0).permutation(len(group.students))[:_SAMPLE]
    histories = [group.of_students([code]) for code in sorted(drawn)]
    rated = {id: own for id, own in (ratings or {}).items() if id in group.students}
    skills = np.array(
        [rated_skills(filter, h, today, rated.get(h.students[0], ()))[0] for h in histories]
    )
    if goal == "diagnose":
        information = ExpectedInformation(filter.model, histories, skills)
        picks = _most_informative(information, scope.allowed)
    else:
        picks = _best_practice(recommender, histories, scope.wanted, scope.allowed)
    state = with_ratings(filter.state(group, today), group, rated)
    chances = np.mean([filter.model.chances(log.bank, each) for each in skills], axis=0)
    questions = [
        _question(group, state, goal, exercise, concept, float(chances[exercise]))
        for _, (exercise, concept) in zip(range(count), picks, strict=False)
    ]
    notes = [f"Left out, as the key may be wrong: {listed(suspect)}."] if suspect else []
    if len(questions) < count:
        notes.append(f"There is no other exercise on offer, so this stops at {len(questions)}.")
    if any(2 * each.answered > len(group.students) for each in questions):
        notes.append("A question that they have seen tells less. List new ones with the exercises.")
    return Quiz(goal, len(group.students), questions, notes)


def is_settled(state: pd.DataFrame) -> Mask:
    """For each row of a state: it has a level, and its interval doesn't span both fail and good."""
    spans_both = (state["low"] < FAIL) & (state["high"] >= GOOD)
    return ((state["level"] != "unknown") & ~spans_both).to_numpy()


def _group(log: Log, students: Sequence[str | int] | None) -> Log:
    if students is None:
        return log
    names = [students] if isinstance(students, str) else students
    codes = {log.student_code(student_id(log, str(each))) for each in names}
    if not codes:
        raise InputError("Choose at least one student.")
    return log.of_students(sorted(codes))


def _most_informative(information: ExpectedInformation, allowed: Mask) -> Iterator[tuple[int, int]]:
    """Each exercise in turn, with the concept that it is for."""
    remaining = allowed.copy()
    while remaining.any():
        exercise = int(np.where(remaining, information.by_exercise(), -1).argmax())
        yield exercise, information.main_concept(exercise)
        remaining[exercise] = False
        information.choose(exercise)


def _best_practice(
    recommender: Recommender, histories: Sequence[Log], wanted: Mask, allowed: Mask
) -> Iterator[tuple[int, int]]:
    """Likewise, by the sum of the gains that `recommend` finds for each student."""
    gains, remaining = recommender.gains, allowed.copy()
    terms = [gains.terms(recommender.state(each.students[0]), wanted) for each in histories]
    weight = np.ones(len(wanted))
    while remaining.any():
        weighted = [replace(each, value=each.value * weight) for each in terms]
        exercise = int(np.where(remaining, sum(map(gains.gain, weighted)), -1).argmax())
        concepts = gains.concepts_of(exercise)
        yield exercise, int(concepts[np.argmax(sum(each.value[concepts] for each in weighted))])
        remaining[exercise] = False
        weight[concepts] *= REPEAT_DISCOUNT


def _question(
    group: Log, state: pd.DataFrame, goal: Goal, exercise: int, concept: int, chance: float
) -> QuizQuestion:
    name, size = group.bank.concepts[concept].name, len(group.students)
    own = state.loc[state["concept"] == name]
    if goal == "diagnose":
        count = size - int(is_settled(own).sum())
        why = f'"{name}" is still uncertain for {count} of {size}.'
    else:
        count = size - int((own["level"] == "good").sum())
        why = f'"{name}" is not yet secure for {count} of {size}.'
    if not count:
        why = f'It checks that "{name}" stands as rated.'
    answered = len(np.unique(group.student[group.exercise == exercise]))
    seen = f"{answered} of them answered it before." if answered else "It is new to them."
    reason = f"{why} About {chance:.0%} should get it right. {seen}"
    return QuizQuestion(group.bank[exercise], name, count, chance, answered, reason)
