"""Blending an LLM's probability into a predictor's, in log-odds."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from ..records.arrays import Floats
from .base import Predictor

_WEIGHTS = "llm_weights"


def log_odds(probability: ArrayLike) -> Floats:
    return logit(np.clip(probability, 1e-9, 1 - 1e-9))


def blend(own: ArrayLike, llm: ArrayLike, weight: float) -> Floats:
    return expit((1 - weight) * log_odds(own) + weight * log_odds(llm))


def llm_weight(model: Predictor, llm: str) -> float | None:
    """The weight learnt for this very LLM, if one has been."""
    return model.meta.get(_WEIGHTS, {}).get(llm)


def set_llm_weight(model: Predictor, llm: str, weight: float) -> None:
    model.meta.setdefault(_WEIGHTS, {})[llm] = weight
