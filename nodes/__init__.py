"""The graph's state and nodes, with the prompts and the checker that they use."""

from .findings import Call, Claim, ConceptState, Factor, Observation, Prediction
from .prompts import Prompts, export_prompts
from .rendering import Mode
from .state import Context, Recipe, State

__all__ = [
    "Call",
    "Claim",
    "ConceptState",
    "Context",
    "Factor",
    "Mode",
    "Observation",
    "Prediction",
    "Prompts",
    "Recipe",
    "State",
    "export_prompts",
]
