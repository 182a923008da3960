"""The demo class: simulated students on twenty exercises of school mathematics."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from .exercise import Exercise
from .log import Log
from .readers.exercise_tables import read_exercise_table
from .readers.files import read_tables
from .readers.options import ReadOptions
from .readers.pipeline import read_sources
from .simulate import simulate

_EXERCISES = Path(__file__).with_name("demo_exercises.csv")
_HELD = "adds or subtracts where one should multiply or divide"


def demo_class() -> Log:
    """The log `demo`: thirty simulated students, s1 to s30, on twenty multiple-choice exercises.

    Every third student, from s1, holds a misconception, and when wrong takes its option if there is
    one. Any other wrong answer is a random option.

    Example:
        >>> len(demo_class().bank)
        20
    """
    exercises, _ = read_exercise_table(read_tables(_EXERCISES, ReadOptions())[0])
    answers = simulate(students=30, answers=20, exercises=exercises, skill_spread=2.5)
    answers = answers.drop_duplicates(["student", "exercise"])
    by_id, random = {each.id: each for each in exercises}, np.random.default_rng(0)
    rows = answers[["student", "exercise", "correct"]].itertuples(index=False)
    responses = [_response(by_id[name], right, student, random) for student, name, right in rows]
    answers = answers.assign(response=responses)
    log = read_sources([answers], ReadOptions(exercises=_EXERCISES))
    return replace(log, source="the simulated demo class")


def _response(exercise: Exercise, correct: int, student: str, random: np.random.Generator) -> str:
    if correct:
        return exercise.answer
    held = [option for option, error in exercise.misconceptions if error == _HELD]
    if held and int(student[1:]) % 3 == 1:
        return held[0]
    return str(random.choice([option for option in "ABCD" if option != exercise.answer]))
