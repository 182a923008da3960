"""Predictors behind one contract, and the filter that tracks mastery."""

from .base import FACTORS, Predictor
from .mastery.estimate import KnowledgeFilter
from .online import Follower, follow
from .registry import BASELINES, create, names
from .stepwise import Stepwise
from .storage import load, save

__all__ = [
    "BASELINES",
    "FACTORS",
    "Follower",
    "KnowledgeFilter",
    "Predictor",
    "Stepwise",
    "create",
    "follow",
    "load",
    "names",
    "save",
]
