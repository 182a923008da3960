"""What each answer says about a student, as named signals for the tallies to sum up."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..records.arrays import Floats, Ints
from .evidence.feature_inputs import Columns, Steps, Trail, filled
from .evidence.latent_factors import trait_signals
from .norms import Norms
from .timeline import Timeline

_HASTY_SECONDS = 9


class Setting(NamedTuple):
    """By answer: where it stands in the student's history."""

    position: Ints
    time: Floats
    gap: Floats  # since the answer before
    new_concept: NDArray[np.bool_]  # whether it is the first on any of its concepts
    repeat: NDArray[np.bool_]  # whether the exercise was tried before


def signals(steps: Steps, setting: Setting, norms: Norms) -> Columns:
    """The signals besides those of `steps` itself."""
    usual_duration = norms.profiles["usual_duration"][steps.slot]
    return trait_signals(norms.loadings, steps) | {
        "position": 1.0 * setting.position,
        "time": setting.time,
        "gap": setting.gap,
        "repeat": 1.0 * setting.repeat,
        "surprise_on_new": setting.new_concept * steps.surprise,
        "above_half": steps.correct - 0.5,
        "above_usual": steps.correct - 0.7,
        # An exercise that tells students apart says more about them than the filter allowed.
        "telling": steps.surprise * norms.profiles["slope_ability"][steps.slot],
        "slowness": filled(np.log1p(steps.duration) - usual_duration, 0.0),
        "haste": 1.0 * (np.fmin(setting.gap, steps.duration) < _HASTY_SECONDS),
    }


def surveyed(timeline: Timeline, norms: Norms) -> Trail:
    """The timeline's trail, with every signal."""
    trail, log, concepts = Trail(timeline, norms.difficulty), timeline.log, timeline.concepts
    time = trail.signals["time"]
    setting = Setting(
        log.position,
        time,
        gap=time - np.append(time, np.nan)[timeline.answers.previous],
        new_concept=np.bincount(concepts.row, concepts.previous < 0, len(log)) > 0,
        repeat=timeline.attempts.previous >= 0,
    )
    trail.signals.update(signals(trail.steps, setting, norms))
    return trail
