"""Students who are stuck, slipping or improving, where chance doesn't explain it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..records.arrays import Ints
from .classwork import occasions
from .significance import STRICT, USUAL, Chance, likely_low, surely_low
from .topic_analysis import Topics

LOW, VERY_LOW, GAP = 0.6, 0.4, 0.2  # scores, and the least distance that is worth a flag
_FEWEST, _FEWEST_TO_COMPARE = 6, 4  # answers
_LATELY, _RECENT, _BEFORE = 30, 20, 80  # how many answers back each window reaches


@dataclass(frozen=True)
class Stuck:
    """`score` on the latest `answers`, or on all of one `topic`; `usual` is the class's on them."""

    student: str
    score: float
    usual: float
    answers: int
    topic: str | None = None


@dataclass(frozen=True)
class Shift:
    """A student's score on their latest `answers` and on those before, each beside the class's."""

    student: str
    score: float
    usual: float
    answers: int
    earlier_score: float
    earlier_usual: float


def stuck(chance: Chance, topics: Topics, differ: bool) -> list[Stuck]:
    """Lately low and well below the class, or so on one topic. The furthest behind come first."""
    found = {each.student: each for each in _stuck_on_a_topic(chance, topics, differ)}
    found |= {each.student: each for each in _stuck_lately(chance, differ)}
    return sorted(found.values(), key=lambda s: (bool(s.topic), round(s.score - s.usual, 9)))


def _stuck_lately(chance: Chance, differ: bool) -> list[Stuck]:
    log, rows = chance.log, np.flatnonzero(_age(chance)[0] < _LATELY)
    score, usual = (chance.by_student(values, rows) for values in (chance.score, chance.usual))
    answers = np.bincount(chance.student[rows])
    deviates = chance.against_class(rows, chance.student[rows], len(answers))
    tested = answers >= _FEWEST
    low = (
        likely_low(deviates, tested, 2 * USUAL) if differ else surely_low(deviates, tested, STRICT)
    )
    return [
        Stuck(log.students[s], float(score[s]), float(usual[s]), int(answers[s]))
        for s in np.flatnonzero(low & (score < LOW) & (usual - score >= GAP))
    ]


def _stuck_on_a_topic(chance: Chance, topics: Topics, differ: bool) -> list[Stuck]:
    """Each student's clearest comes last."""
    table: pd.DataFrame = topics.table
    tested = (table["answers"] >= _FEWEST).to_numpy()
    low = surely_low(table["deviate"].to_numpy(), tested, USUAL if differ else STRICT)
    far = (table["score"] < VERY_LOW) & (table["usual"] - table["score"] >= GAP)
    found = table[low & far & (table["level"] == "fail")].sort_values("deviate", ascending=False)
    columns = ("student", "score", "usual", "answers", "concept")
    return list(map(Stuck, *(found[name].tolist() for name in columns)))


def shifts(chance: Chance, differ: bool) -> tuple[list[Shift], list[Shift]]:
    """Those slipping and improving: against the class, their latest work is unlike the rest."""
    log, (age, reach) = chance.log, _age(chance)
    recent = (age == 0) | (reach <= np.minimum(log.lengths // 2, _RECENT)[chance.student])
    after, before = np.flatnonzero(recent), np.flatnonzero(~recent & (age < _BEFORE))
    new, old = (
        np.bincount(chance.student[r], minlength=len(log.students)) for r in (after, before)
    )
    score, usual, was, was_usual = (
        chance.by_student(values, rows)
        for rows in (after, before)
        for values in (chance.score, chance.usual)
    )
    deviates, tested = chance.change(before, after), np.minimum(new, old) >= _FEWEST_TO_COMPARE

    def moved(sign: int) -> list[Shift]:
        sure = surely_low(-sign * deviates, tested, USUAL if differ else STRICT)
        large = (sign * (score - was) >= GAP) & (sign * (score - usual - was + was_usual) >= GAP)
        return [
            Shift(log.students[s], score[s], usual[s], int(new[s]), was[s], was_usual[s])
            for s in sorted(np.flatnonzero(sure & large), key=lambda s: -abs(deviates[s]).round(9))
        ]

    return moved(-1), moved(1)


def _age(chance: Chance) -> tuple[Ints, Ints]:
    """For each answer, how many came on later occasions; and on those or its own."""
    occasion, end = occasions(chance.log), chance.log.starts[chance.student + 1]
    first, following = (np.searchsorted(occasion, occasion, side) for side in ("left", "right"))
    return end - following, end - first
