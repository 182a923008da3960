"""Learning how much weight an LLM's prediction deserves."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..records.arrays import Mask
from ..records.progress import progress
from .bootstrap import renumbered, resamples
from .forecast import Forecast

FEWEST_STUDENTS = 5
_WEIGHTS = np.arange(101) / 100
_DOUBT = 0.05


def learn_weight(own: Forecast, llm: Forecast, seed: int = 0) -> float:
    """The weight that 95% of resamples of students call for at least, by the task's loss.

    The best weight on one sample would give noise some credit.
    """
    task, targets, usable = own.task, own.targets, _both(own, llm)
    student = renumbered(targets.student[usable])
    count = int(student.max(initial=-1)) + 1
    if count < FEWEST_STUDENTS:
        return 0.0
    mixes = (blended(own, llm, each).values[usable] for each in progress(_WEIGHTS, "Weighing"))
    marks = (task.marks(values, targets.log, targets.row[usable]) for values in mixes)
    losses = np.array([np.bincount(student, task.loss(each)) for each in marks])
    # Rounded, so that an LLM that merely agrees with the model ties, and gets nothing.
    best = [(losses @ drawn).round(6).argmin(axis=0) for drawn in resamples(count, seed)]
    return float(np.quantile(_WEIGHTS[np.concatenate(best)], _DOUBT, method="lower"))


def blended(own: Forecast, llm: Forecast, weight: float) -> Forecast:
    """Where the LLM failed, the model's prediction stands."""
    values, usable = own.values.copy(), _both(own, llm)
    values[usable] = own.task.blend_all(own.values[usable], llm.values[usable], weight)
    return replace(own, values=values)


def _both(own: Forecast, llm: Forecast) -> Mask:
    return llm.done & ~pd.isna(llm.values) & ~pd.isna(own.values)
