"""A submission's verdicts as three stages, and how often a cohort gets through each.

A program compiles or not. One that does passes every test or not. One that doesn't passes each
test or not. Chances built from these can't contradict each other.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...records import Answer
from ...records.verdicts import PASSED

COMPILES, RIGHT, TEST = STAGES = ("compiles", "right", "test")
_RETRY = "retry"
_PRIOR_ANSWERS = 12  # a few students' worth, since one student's attempts are much alike
_USUAL = {COMPILES: 0.85, RIGHT: 0.45, TEST: 0.3}  # with no cohort: even odds on each test


class Hurdle(NamedTuple):
    stage: str
    problem: str
    test: str = ""


def compiled(answer: Answer) -> bool:
    """A program counts as compiled unless the grader says otherwise."""
    return answer.verdicts is None or answer.verdicts.compiled


def flawless(answer: Answer) -> bool:
    """Whether it passed every test. Without verdicts, whether it had full marks or was right."""
    return share(answer) == 1


def share(answer: Answer) -> float:
    """Of the tests passed, by the best record that there is."""
    known = (answer.verdicts and answer.verdicts.share, answer.score, answer.correct)
    return next(float(each) for each in known if each is not None)


def grade(answer: Answer) -> str:
    if not compiled(answer):
        return "broken"
    return {0.0: "wrong", 1.0: "right"}.get(share(answer), "partial")


def ran(answer: Answer) -> dict[str, str]:
    """The verdict of each test that ran."""
    return dict(answer.verdicts.tests) if answer.verdicts else {}


def hurdles(answer: Answer) -> Iterator[tuple[Hurdle, bool]]:
    """Each one that the submission came to, and whether it got over."""
    problem = answer.exercise.id
    yield Hurdle(COMPILES, problem), compiled(answer)
    if compiled(answer):
        yield Hurdle(RIGHT, problem), flawless(answer)
    if not flawless(answer):
        for test, verdict in ran(answer).items():
            yield Hurdle(TEST, problem, test), verdict == PASSED


class Rates:
    """Counts for each hurdle, and under the problem "" for each stage as a whole."""

    def __init__(self, rows: Iterable[tuple[str, str, str, int, int]] = ()) -> None:
        self.cleared: Counter[Hurdle] = Counter()
        self.tried: Counter[Hurdle] = Counter()
        self.tests: dict[str, dict[str, None]] = {}
        for stage, problem, test, cleared, tried in rows:
            self._add(Hurdle(stage, problem, test), cleared, tried)

    @classmethod
    def of(cls, histories: Iterable[Iterable[Answer]]) -> "Rates":
        rates = cls()
        for history in histories:
            previous: dict[str, Answer] = {}
            for answer in history:
                rates._count(answer, previous.get(answer.exercise.id))
                previous[answer.exercise.id] = answer
        return rates

    @property
    def graded(self) -> bool:
        """Whether a compile error or a test is on record."""
        overall = Hurdle(COMPILES, "")
        return bool(self.tests) or self.cleared[overall] < self.tried[overall]

    def retries(self, like: Answer) -> tuple[int, int]:
        """Of the attempts that followed one of this grade, those that were right, and all."""
        hurdle = Hurdle(_RETRY, "", grade(like))
        return self.cleared[hurdle], self.tried[hurdle]

    def _count(self, answer: Answer, previous: Answer | None) -> None:
        for test in ran(answer):
            self._add(Hurdle(TEST, answer.exercise.id, test), 0, 0)
        for hurdle, cleared in hurdles(answer):
            self._add(hurdle, cleared, 1)
            self._add(Hurdle(hurdle.stage, ""), cleared, 1)
        if previous:
            self._add(Hurdle(_RETRY, "", grade(previous)), flawless(answer), 1)

    def _add(self, hurdle: Hurdle, cleared: int, tried: int) -> None:
        self.cleared[hurdle] += cleared
        self.tried[hurdle] += tried
        if hurdle.stage == TEST:
            self.tests.setdefault(hurdle.problem, {})[hurdle.test] = None

    def __getitem__(self, hurdle: Hurdle) -> float:
        """The share who got over it, shrunk towards its stage's."""
        usual = self._shrunk(Hurdle(hurdle.stage, ""), _USUAL[hurdle.stage])
        return self._shrunk(hurdle, usual)

    def _shrunk(self, hurdle: Hurdle, prior: float) -> float:
        cleared, tried = self.cleared[hurdle], self.tried[hurdle]
        return (cleared + _PRIOR_ANSWERS * prior) / (tried + _PRIOR_ANSWERS)

    def rows(self) -> list[list[str | int]]:
        return [[*hurdle, self.cleared[hurdle], tried] for hurdle, tried in self.tried.items()]
