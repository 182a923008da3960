"""Performance factors analysis (Pavlik, Cen and Koedinger, 2009)."""

from .predictors import Regression
from .terms import BASE, CONCEPT_EASE, CONCEPT_RECORD


class PFA(Regression):
    """Each concept's ease, and the student's right and wrong answers on it."""

    name = "pfa"
    terms = (BASE, CONCEPT_EASE, *CONCEPT_RECORD)
