"""Protocols, metrics and comparisons, and fitting a model with an LLM's blend weight."""

from .comparing import compare
from .comparison import Comparison
from .design import Design
from .evaluation import Evaluation, evaluate
from .fitting import Fit, fit
from .replaying import replay

__all__ = ["Comparison", "Design", "Evaluation", "Fit", "compare", "evaluate", "fit", "replay"]
