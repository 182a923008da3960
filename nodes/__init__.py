"""The graph's state and nodes, with the prompts and the checker that they use."""

from .context import Context
from .prompts import Prompts, export_prompts
from .rendering import Mode
from .state import State
from .types import Call, Claim, ConceptState, Factor, Observation, Prediction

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
    "State",
    "export_prompts",
]
