"""Learning how much weight an LLM's probability deserves."""

import numpy as np

from ..models.blend import blend
from ..records.arrays import Floats, Ints
from .bootstrap import renumbered, resamples
from .metrics import log_losses

FEWEST_STUDENTS = 5
_WEIGHTS = np.arange(101) / 100
_DOUBT = 0.05


def learn_weight(correct: Ints, own: Floats, llm: Floats, student: Ints, seed: int = 0) -> float:
    """The weight that 95% of resamples of students call for at least, by log loss.

    The best weight on one sample would give noise some credit. `llm` is NaN where it failed.
    """
    usable = ~np.isnan(llm)
    correct, own, llm, student = correct[usable], own[usable], llm[usable], student[usable]
    student = renumbered(student)
    count = int(student.max(initial=-1)) + 1
    if count < FEWEST_STUDENTS:
        return 0.0
    losses = np.array(
        [np.bincount(student, log_losses(correct, blend(own, llm, each))) for each in _WEIGHTS]
    )
    # Rounded, so that an LLM that merely agrees with the model ties, and gets nothing.
    best = [(losses @ drawn).round(6).argmin(axis=0) for drawn in resamples(count, seed)]
    return float(np.quantile(_WEIGHTS[np.concatenate(best)], _DOUBT, method="lower"))
