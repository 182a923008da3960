"""EKT with attention over past states."""

from .exercise_aware import AttentiveEKT
from .predictor import NeuralPredictor
from .settings import Settings


class EKTA(NeuralPredictor):
    name = "ekt-a"
    needs = ("text",)
    architecture = AttentiveEKT
    per_concept = True
    settings = Settings(width=32, slots=8, rate=1e-2)
