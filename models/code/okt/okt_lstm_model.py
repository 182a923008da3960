"""The earlier design of open-ended knowledge tracing (Liu et al., 2022)."""

from .networks import LSTMNetwork
from .predictor import OpenEnded


class LSTMOKT(OpenEnded):
    name = "okt-lstm"
    architecture = LSTMNetwork
