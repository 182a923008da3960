"""The wrong option that a student's earlier wrong choices point to, if the cohort bears it out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import hypergeom

from ...records import Answer, Exercise
from .distractors import Distractors
from .options import OTHER
from .slate import Slate

FALSE_ALARMS = 0.01  # the most that chance alone should name one, for a student and an exercise
_LEAST_EXCESS = 0.2  # in the option's share, over the students who didn't make the same choice


@dataclass(frozen=True)
class Link:
    """Of the other students who went wrong on the target, split by whether they made `answer`'s
    choice too: how many chose the misconception's option, and how many there were."""

    answer: Answer
    alike: tuple[int, int]
    rest: tuple[int, int]


@dataclass(frozen=True)
class Misconception:
    option: str
    links: list[Link]  # the surest first


def find_misconception(
    model: Distractors, past: Sequence[Answer], target: Exercise
) -> Misconception | None:
    """Fisher's exact test of each wrong choice with each wrong option, corrected for their number.

    A choice counts only while it stands: a later answer to its exercise takes its place.
    """
    latest = {each.exercise.id: each for each in past if each.exercise.id != target.id}
    mistakes = (each for each in latest.values() if each.response and not each.correct)
    wrong = [each for each in mistakes if _related(each.exercise, target)]
    slate = Slate([target], [model.options.offer(target)], model.slots)
    if not wrong or len(set(slate.options) - {OTHER}) < 2:
        return None
    made = model.slots.of((each.exercise, each.response) for each in wrong)
    both = model.patterns.together[made][:, slate.slot].toarray().astype(int)
    chose = model.patterns.counts[slate.slot].astype(int)
    alike, everyone = both.sum(axis=1, keepdims=True), int(chose.sum())
    rest = everyone - alike
    tests = np.count_nonzero(alike) * np.count_nonzero(chose)
    chance = hypergeom.sf(both - 1, max(everyone, 1), chose, alike)
    excess = both / np.maximum(alike, 1) - (chose - both) / np.maximum(rest, 1)
    sure = (chance * tests <= FALSE_ALARMS) & (2 * both > alike) & (excess >= _LEAST_EXCESS)
    if not sure.any():
        return None
    best = int((sure * -np.log(np.maximum(chance, 1e-300))).sum(axis=0).argmax())
    links = [
        Link(
            wrong[n],
            (int(both[n, best]), int(alike[n, 0])),
            (int(chose[best] - both[n, best]), int(rest[n, 0])),
        )
        for n in np.argsort(chance[:, best], kind="stable")
        if sure[n, best]
    ]
    return Misconception(slate.options[best], links)


def _related(one: Exercise, other: Exercise) -> bool:
    """Whether they share a concept, or might, for want of tags."""
    return not (one.concepts and other.concepts and set(one.concepts).isdisjoint(other.concepts))
