"""The additive factors model of learning factor analysis (Cen, Koedinger and Junker, 2006)."""

from .ability import AbilityRegression
from .terms import BASE, CONCEPT_EASE, by_concept


class AFM(AbilityRegression):
    """The student's ability, plus each concept's ease and its gain from practice."""

    name = "afm"
    terms = (BASE, CONCEPT_EASE, *by_concept("practice", "all", 0.1))
