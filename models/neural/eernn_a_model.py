"""EERNN with attention over past states."""

from .eernn import AttentiveEERNN
from .predictor import NeuralPredictor


class EERNNA(NeuralPredictor):
    name = "eernn-a"
    needs = ("text",)
    architecture = AttentiveEERNN
