"""Item response theory: the Rasch model."""

from .ability import AbilityRegression
from .terms import BASE, EXERCISE_EASE


class IRT(AbilityRegression):
    """The student's ability plus the exercise's ease."""

    name = "irt"
    terms = (BASE, EXERCISE_EASE)
