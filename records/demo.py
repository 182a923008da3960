"""The demo class: simulated students on twenty exercises of school mathematics."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from .log import Log
from .readers.exercise_tables import read_exercise_table
from .readers.files import read_tables
from .readers.options import ReadOptions
from .readers.pipeline import read_sources
from .simulate import simulate

_EXERCISES = Path(__file__).with_name("demo_exercises.csv")


def demo_class() -> Log:
    """The log `demo`: thirty simulated students, s1 to s30, on twenty multiple-choice exercises.

    A wrong answer picks a wrong option at random.

    Example:
        >>> len(demo_class().bank)
        20
    """
    exercises, _ = read_exercise_table(read_tables(_EXERCISES, ReadOptions())[0])
    answers = simulate(students=30, answers=20, exercises=exercises, skill_spread=2.5)
    answers = answers.drop_duplicates(["student", "exercise"])
    key = answers["exercise"].map({each.id: "ABC".index(each.answer) for each in exercises})
    miss = np.random.default_rng(0).integers(1, 3, len(answers)) * (1 - answers["correct"])
    answers = answers.assign(response=np.array(list("ABC"))[(key + miss) % 3])
    log = read_sources([answers], ReadOptions(exercises=_EXERCISES))
    return replace(log, source="the simulated demo class")
