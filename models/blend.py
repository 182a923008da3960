"""Blending an LLM's probability into a predictor's, in log-odds."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from ..utils.arrays import Floats
from .base import Predictor

_META_KEY = "llm_weights"  # in a model's `meta`: the blend weight of each LLM, by its name


def log_odds(probability: ArrayLike) -> Floats:
    """The logit of each `probability`, kept finite at 0 and 1."""
    return logit(np.clip(probability, 1e-9, 1 - 1e-9))


def blend(own: ArrayLike, llm: ArrayLike, weight: float) -> Floats:
    """Take the weighted mean of two probabilities in log-odds.

    Args:
        own: The predictor's probabilities.
        llm: The LLM's probabilities.
        weight: The LLM's share, from 0 to 1.

    Example:
        >>> round(float(blend(0.5, 0.9, weight=0.5)), 3)  # odds of 1 and 9 give odds of 3
        0.75
    """
    return expit((1 - weight) * log_odds(own) + weight * log_odds(llm))


def llm_weight(model: Predictor, llm: str) -> float | None:
    """The blend weight that `model` holds for the LLM named `llm`, or None if none was fitted."""
    return model.meta.get(_META_KEY, {}).get(llm)


def set_llm_weight(model: Predictor, llm: str, weight: float) -> None:
    """Keep the blend `weight` of the LLM named `llm` in `model`, to be saved with it."""
    model.meta.setdefault(_META_KEY, {})[llm] = weight


def shifted(probability: float, by: float) -> float:
    """The probability with `by` added to its log-odds."""
    return float(expit(log_odds(probability) + by))
