"""Simulated learners, for the demo, tests and benchmarks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit

from ..utils.arrays import Floats, Ints, ranges
from ..utils.errors import InputError
from .cell_text import join_concepts
from .exercise import Bank, Exercise

GUESS, SLIP = 0.15, 0.05
_LEARNING = 0.5  # log-odds gained per unit of log(1 + earlier practice of the concept)
_RUN = 5  # answers in a row on neighbouring exercises


def simulate(
    students: int = 30,
    answers: int = 40,
    exercises: int | Sequence[Exercise] = 50,
    concepts: int = 8,
    seed: int = 0,
    skill_spread: float = 1.0,
) -> pd.DataFrame:
    """The answers of simulated students.

    Students differ in ability and in skill on each concept, improve with practice, guess and slip.

    Args:
        students: How many students there are. Their ids are s1, s2 and so on.
        answers: How many answers each gives.
        exercises: How many exercises to make up, or the exercises themselves.
        concepts: How many concepts the made-up exercises cover.
        seed: The same seed gives the same answers.
        skill_spread: The standard deviation of a skill, in log-odds. That of ability is 1.

    Returns:
        A table of `student`, `exercise`, `correct` and `concepts`, which `read_log` takes.

    Example:
        >>> simulate(students=3, answers=10).shape
        (30, 4)
    """
    count = exercises if isinstance(exercises, int) else len(exercises)
    if min(students, answers, count, concepts) < 1:
        raise InputError("a simulation needs at least one student, answer, exercise and concept.")
    random = np.random.default_rng(seed)
    bank = Bank(
        _random_exercises(count, concepts, random) if isinstance(exercises, int) else exercises
    )
    run_starts = random.integers(count, size=(students, -(-answers // _RUN), 1))
    exercise = ((run_starts + np.arange(_RUN)) % count).reshape(students, -1)[:, :answers].ravel()
    student = np.repeat(np.arange(students), answers)
    ability, ease = random.normal(size=students), random.normal(size=count)
    knows = expit(
        ability[student] + ease[exercise] + _skill(bank, student, exercise, skill_spread, random)
    )
    correct = random.random(len(student)) < GUESS + (1 - GUESS - SLIP) * knows
    tags = [join_concepts(each.concepts) for each in bank]
    return pd.DataFrame(
        {
            "student": pd.array([f"s{n + 1}" for n in range(students)], dtype="str").take(student),
            "exercise": pd.array(list(bank.codes), dtype="str").take(exercise),
            "correct": correct.astype(np.int8),
            "concepts": pd.array(tags, dtype="str").take(exercise),
        }
    )


def _random_exercises(count: int, concepts: int, random: np.random.Generator) -> list[Exercise]:
    """Neighbours share a concept, and about a third of the exercises have a second one."""
    first = np.arange(count) * concepts // count
    second = np.where(random.random(count) < 1 / 3, random.integers(concepts, size=count), first)
    return [
        Exercise(f"e{n + 1}", tuple(f"c{c + 1}" for c in sorted({*pair})))
        for n, pair in enumerate(zip(first, second, strict=True))
    ]


def _skill(
    bank: Bank, student: Ints, exercise: Ints, spread: float, random: np.random.Generator
) -> Floats:
    """For each answer, the mean over its concepts of the student's skill, with their practice."""
    starts, codes = bank.q_matrix
    counts = np.diff(starts)[exercise]
    row = np.repeat(np.arange(len(exercise)), counts)
    pair, met = pd.factorize(
        student[row] * len(bank.concepts) + codes[ranges(starts[exercise], counts)]
    )
    practice = pd.Series(pair).groupby(pair).cumcount().to_numpy()
    skill = spread * random.normal(size=len(met))[pair] + _LEARNING * (np.log1p(practice) - 1)
    return np.bincount(row, skill) / counts
