"""Prefix-tuned open-ended knowledge tracing (Son, Kang and Jo)."""

from .networks import PrefixNetwork
from .predictor import OpenEnded


class OKT(OpenEnded):
    name = "okt"
    architecture = PrefixNetwork
