"""What the cohort shows about each exercise beyond its ease."""

import numpy as np
from scipy import sparse

from ...records.arrays import Floats
from ..mastery.rasch import EXERCISE_VARIANCE, Difficulty
from .feature_inputs import Outlook, Trail

# The prior variance of an exercise's own slope on each of `drivers`.
_SLOPE_VARIANCE = {"ability": 0.15, "skill": 0.2, "last": 0.3, "lately": 0.05}

Profiles = dict[str, Floats]  # tables by exercise slot


def drivers(view: Outlook) -> dict[str, Floats]:
    """Signs of a student's state, to which exercises respond more or less than the average."""
    return {
        "ability": view.ability + view.skill,
        "skill": view.skill,
        "last": view.answers.last("surprise"),
        "lately": view.answers.total("surprise", 0.75),
    }


def circumstances(view: Outlook) -> dict[str, Floats]:
    """The situation in which an exercise is met, to compare with the one in which it usually is."""
    return {
        "position": np.log1p(view.seen),
        "practice": np.log1p(view.practised),
        "ability": view.ability,
        "last_right": view.answers.last("correct", 0.5),
        "repeat": np.minimum(view.tried, 1),
    }


def profiles(trail: Trail, difficulty: Difficulty) -> Profiles:
    """From a trail with a query for every answer of the cohort."""
    size, log, steps = difficulty.vocabulary.size, trail.log, trail.steps

    def total(values: Floats) -> Floats:
        return np.bincount(steps.slot, values, size).astype(float)

    answers, weight = total(steps.one), steps.information
    information = total(weight)
    # One Newton step, with the filter's changing beliefs in place of Rasch's fixed abilities.
    slope = total(steps.surprise) - difficulty.exercise / EXERCISE_VARIANCE
    found = {
        "answers": answers,
        "rate": (total(steps.correct) + 1.4) / (answers + 2),
        "correction": slope / (information + 1 / EXERCISE_VARIANCE),
        **_neighbourhood(trail, difficulty, answers),
    }
    shares = difficulty.vocabulary.shares(log.bank)
    for name, driver in drivers(trail).items():
        found[f"centre_{name}"] = total(weight * driver) / (information + 0.5)
        centred = driver - found[f"centre_{name}"][steps.slot]
        derivatives = total(steps.surprise * centred), total(weight * centred**2)
        found[f"slope_{name}"] = _own_slopes(*derivatives, shares, _SLOPE_VARIANCE[name])
    for name, values in (circumstances(trail) | {"duration": np.log1p(steps.duration)}).items():
        known = total(np.isfinite(values).astype(float))
        found[f"usual_{name}"] = total(np.nan_to_num(values)) / np.where(known, known, np.nan)
    timed = np.isfinite(found["usual_duration"])
    overall = found["usual_duration"][timed].sum() / max(timed.sum(), 1)
    return found | {"slowness": np.nan_to_num(found["usual_duration"] - overall)}


def _own_slopes(
    slope: Floats, curvature: Floats, shares: sparse.csr_array, variance: float
) -> Floats:
    """Each exercise's departure from the overall slope, shrunk towards that of its concepts."""
    slope = slope - curvature * slope.sum() / (curvature.sum() + 1)
    kept = 1 / (1 + curvature * variance)
    pooled = shares @ (shares.T @ (slope * kept) / (shares.T @ (curvature * kept) + 2 / variance))
    return pooled + (slope - pooled * curvature) * kept * variance


def _neighbourhood(trail: Trail, difficulty: Difficulty, answers: Floats) -> Profiles:
    """Exercises that are met one after the other tend to be of one set, and alike in ease."""
    rows, steps = np.flatnonzero(trail.timeline.answers.previous >= 0), trail.steps
    rows = rows[steps.slot[rows] != steps.slot[rows - 1]]
    moves = steps.one[rows], (steps.slot[rows], steps.slot[rows - 1])
    adjacent = sparse.csr_array(moves, (len(answers), len(answers)))
    adjacent = adjacent + adjacent.T
    weight = adjacent.sum(axis=1) + 2
    near = adjacent @ difficulty.exercise / weight
    variety = np.diff(adjacent.indptr) / (answers + 1)
    return {"near_ease": near, "far_ease": adjacent @ near / weight, "variety": variety}
