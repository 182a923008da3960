"""EERNN with the Markov property: the latest state is all that counts."""

from .eernn import MarkovEERNN
from .predictor import NeuralPredictor
from .settings import Settings


class EERNNM(NeuralPredictor):
    name = "eernn-m"
    needs = ("text",)
    architecture = MarkovEERNN
    settings = Settings(reach=1000)
