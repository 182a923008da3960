"""The wrong option that a student's earlier wrong choices point to, by Fisher's exact test."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import hypergeom

from ...records import Answer, Exercise
from .candidate_options import CandidateOptions, one_hot
from .distractors import DistractorModel
from .options import OTHER

ALPHA = 0.01  # the significance level for one student and exercise, with Bonferroni's correction
_WEAK_ALPHA = 0.3  # the p-value up to which an association counts as weak evidence
_ENOUGH_WEAK = 3  # this many weak ones will do, as in a class too small for a significant one
_MIN_EXCESS = 0.2  # of the option's share, over that among students who didn't make the choice


@dataclass(frozen=True)
class SupportingChoice:
    """One of the student's wrong choices, with the cohort's counts that tie it to a misconception.

    Each pair of counts is of students who went wrong on the target: how many chose the
    misconception's option, and how many there were.

    Attributes:
        answer: The student's wrong choice.
        alike: The counts among those who made the same choice.
        rest: The counts among the others.
    """

    answer: Answer
    alike: tuple[int, int]
    rest: tuple[int, int]


@dataclass(frozen=True)
class Misconception:
    """A wrong option of the target that a student's earlier choices point to.

    Attributes:
        option: The wrong option.
        links: The choices that point to it, the most significant first.
    """

    option: str
    links: list[SupportingChoice]


def find_misconception(
    model: DistractorModel, past: Sequence[Answer], target: Exercise
) -> Misconception | None:
    """Find the wrong option of an exercise that a student's wrong choices are associated with.

    One choice must be significantly associated with the option, or several weakly. Anyone may make
    such a choice once by chance, so the student must also have made one on at least half of the
    exercises that have one.

    Args:
        model: The cohort's statistics.
        past: The student's answers. Of several to one exercise, the latest counts.
        target: The exercise.
    """
    latest = {each.exercise.id: each for each in past if each.exercise.id != target.id}
    answers = [
        each for each in latest.values() if each.response and _related(each.exercise, target)
    ]
    upcoming = _candidates(model, [target])
    earlier = _candidates(model, [each.exercise for each in answers])
    chosen = model.slots.of((each.exercise, each.response) for each in answers)
    wrong = np.array([not each.correct for each in answers], bool)
    made = (earlier.slot == chosen[earlier.query]) & wrong[earlier.query]
    if not made.any() or len(set(upcoming.options) - {OTHER}) < 2:
        return None
    table = _Associations(model, earlier, upcoming)
    tests = np.count_nonzero(table.alike[made]) * np.count_nonzero(table.chose)
    associated = table.large & (table.p_value <= _WEAK_ALPHA)
    offered = (one_hot(earlier.query, len(answers)).T @ associated > 0).sum(axis=0)
    votes = associated[made].sum(axis=0)
    enough = (table.p_value * tests <= ALPHA) | (votes >= _ENOUGH_WEAK)
    accepted = associated & made[:, None] & enough & (2 * votes >= offered)
    if not accepted.any():
        return None
    best = int((accepted * -np.log(np.maximum(table.p_value, 1e-300))).sum(axis=0).argmax())
    ranked = (n for n in np.argsort(table.p_value[:, best], kind="stable") if accepted[n, best])
    links = [SupportingChoice(answers[earlier.query[n]], *table.counts(n, best)) for n in ranked]
    return Misconception(upcoming.options[best], links)


class _Associations:
    """A 2x2 table for each earlier wrong option (rows) and each of the target's (columns).

    Attributes:
        both: The students who chose both.
        chose: Those who chose the target's option.
        alike: Those who chose the earlier option, and missed the target.
        rest: The others who missed the target.
        p_value: Of Fisher's one-sided exact test.
        large: Whether most of `alike` chose the option, and clearly more of them than of `rest`.
    """

    def __init__(
        self, model: DistractorModel, earlier: CandidateOptions, upcoming: CandidateOptions
    ) -> None:
        self.both = both = (
            model.statistics.together[earlier.slot][:, upcoming.slot].toarray().astype(int)
        )
        self.chose = chose = model.statistics.counts[upcoming.slot].astype(int)
        self.alike = alike = both.sum(axis=1, keepdims=True)
        self.rest = chose.sum() - alike
        self.p_value = hypergeom.sf(both - 1, max(chose.sum(), 1), chose, alike)
        excess = both / np.maximum(alike, 1) - (chose - both) / np.maximum(self.rest, 1)
        self.large = (2 * both > alike) & (excess >= _MIN_EXCESS)

    def counts(self, row: int, option: int) -> tuple[tuple[int, int], tuple[int, int]]:
        both = int(self.both[row, option])
        alike, rest = int(self.alike[row, 0]), int(self.rest[row, 0])
        return (both, alike), (int(self.chose[option]) - both, rest)


def _candidates(model: DistractorModel, exercises: list[Exercise]) -> CandidateOptions:
    return CandidateOptions(
        exercises, [model.options.option_set(each) for each in exercises], model.slots
    )


def _related(one: Exercise, other: Exercise) -> bool:
    """Whether two exercises share a concept. One with no tags may be related to any."""
    return not (one.concepts and other.concepts and set(one.concepts).isdisjoint(other.concepts))
