"""EKT with the Markov property: the latest states are all that count."""

from .exercise_aware import MarkovEKT
from .predictor import NeuralPredictor
from .settings import Settings


class EKTM(NeuralPredictor):
    name = "ekt-m"
    needs = ("text",)
    architecture = MarkovEKT
    per_concept = True
    settings = Settings(width=32, slots=8, reach=1000, rate=1e-2)
