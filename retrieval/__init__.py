"""Shot selectors, the Chroma index of exercises, and look-ups among other students."""

from .base import Selector, SelectorContext
from .cohort import Cohort, Peer
from .embedder import DEFAULT_EMBEDDER
from .index import ExerciseIndex
from .registry import SelectorSpec, selector

__all__ = [
    "DEFAULT_EMBEDDER",
    "Cohort",
    "ExerciseIndex",
    "Peer",
    "Selector",
    "SelectorContext",
    "SelectorSpec",
    "selector",
]
