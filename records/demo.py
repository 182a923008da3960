"""The demo class: simulated students on twenty exercises of school mathematics."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from .log import Log
from .read import read_exercises, read_log
from .simulate import simulate

_EXERCISES = Path(__file__).with_name("demo_exercises.csv")


def demo_class() -> Log:
    """Thirty simulated students, s1 to s30. A wrong answer picks a wrong option at random."""
    exercises = read_exercises(_EXERCISES)
    answers = simulate(students=30, answers=20, exercises=exercises)
    answers = answers.drop_duplicates(["student", "exercise"])
    key = answers["exercise"].map({each.id: "ABC".index(each.answer) for each in exercises})
    miss = np.random.default_rng(0).integers(1, 3, len(answers)) * (1 - answers["correct"])
    answers = answers.assign(response=np.array(list("ABC"))[(key + miss) % 3])
    return replace(read_log(answers, _EXERCISES), source="the simulated demo class")
