"""The wrong option that a student's earlier wrong choices point to, if the cohort bears it out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import hypergeom

from ...records import Answer, Exercise
from .candidate_options import Slate, one_hot
from .distractors import Distractors
from .options import OTHER

FALSE_ALARMS = 0.01  # how often chance may make a sure tie, for a student and an exercise
_TELLING = 0.3  # the p-value at which a tie counts for or against
_SEVERAL = 3  # this many such ties will do, as in a class too small for any one to be sure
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
    """One choice must be surely tied to the option, or several loosely.

    Anyone may hit on it once, so the student must also have made such a choice on at least half
    of the exercises that offered one. Of several answers to an exercise, the latest stands.
    """
    latest = {each.exercise.id: each for each in past if each.exercise.id != target.id}
    answers = [
        each for each in latest.values() if each.response and _related(each.exercise, target)
    ]
    ahead, behind = _slate(model, [target]), _slate(model, [each.exercise for each in answers])
    chosen = model.slots.of((each.exercise, each.response) for each in answers)
    wrong = np.array([not each.correct for each in answers], bool)
    made = (behind.slot == chosen[behind.query]) & wrong[behind.query]
    if not made.any() or len(set(ahead.options) - {OTHER}) < 2:
        return None
    ties = _Ties(model, behind, ahead)
    tests = np.count_nonzero(ties.alike[made]) * np.count_nonzero(ties.chose)
    telling = ties.clear & (ties.chance <= _TELLING)
    offered = (one_hot(behind.query, len(answers)).T @ telling > 0).sum(axis=0)
    pointing = telling[made].sum(axis=0)
    enough = (ties.chance * tests <= FALSE_ALARMS) | (pointing >= _SEVERAL)
    sure = telling & made[:, None] & enough & (2 * pointing >= offered)
    if not sure.any():
        return None
    best = int((sure * -np.log(np.maximum(ties.chance, 1e-300))).sum(axis=0).argmax())
    surest = (n for n in np.argsort(ties.chance[:, best], kind="stable") if sure[n, best])
    links = [Link(answers[behind.query[n]], *ties.counts(n, best)) for n in surest]
    return Misconception(ahead.options[best], links)


class _Ties:
    """Earlier wrong options by the target's, over the students who went wrong on the target."""

    def __init__(self, model: Distractors, behind: Slate, ahead: Slate) -> None:
        self.both = both = model.patterns.together[behind.slot][:, ahead.slot].toarray().astype(int)
        self.chose = chose = model.patterns.counts[ahead.slot].astype(int)
        self.alike = alike = both.sum(axis=1, keepdims=True)
        self.rest = chose.sum() - alike
        self.chance = hypergeom.sf(both - 1, max(chose.sum(), 1), chose, alike)  # Fisher's test
        excess = both / np.maximum(alike, 1) - (chose - both) / np.maximum(self.rest, 1)
        self.clear = (2 * both > alike) & (excess >= _LEAST_EXCESS)

    def counts(self, earlier: int, option: int) -> tuple[tuple[int, int], tuple[int, int]]:
        both = int(self.both[earlier, option])
        alike, rest = int(self.alike[earlier, 0]), int(self.rest[earlier, 0])
        return (both, alike), (int(self.chose[option]) - both, rest)


def _slate(model: Distractors, exercises: list[Exercise]) -> Slate:
    return Slate(exercises, [model.options.offer(each) for each in exercises], model.slots)


def _related(one: Exercise, other: Exercise) -> bool:
    """Whether they share a concept, or might, for want of tags."""
    return not (one.concepts and other.concepts and set(one.concepts).isdisjoint(other.concepts))
