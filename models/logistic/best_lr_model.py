"""Best-LR (Gervet, Koedinger, Schneider and Mitchell, 2020)."""

from .pfa_model import PFA
from .predictors import Regression
from .terms import EXERCISE_EASE, wins_and_fails


class BestLR(Regression):
    """PFA, the exercise's ease, and the student's record overall and on this exercise."""

    name = "best-lr"
    terms = (
        *PFA.terms,
        EXERCISE_EASE,
        *wins_and_fails("ability", "answers", 0.3),
        *wins_and_fails("attempts", "attempts", 0.3),
    )
