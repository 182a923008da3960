"""A submission's verdicts as three stages, and a cohort's pass rate at each.

A program compiles or not. One that does passes every test or not. One that doesn't passes each
test or not. Probabilities built from these can't contradict each other.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...records import Answer
from ...records.verdicts import PASSED

COMPILES, RIGHT, TEST = STAGES = ("compiles", "right", "test")
_RETRY = "retry"  # a stage only for counting: attempts, by the grade of the attempt before
_PRIOR_ANSWERS = 12  # a few students' worth, since one student's attempts are much alike
_PRIOR_RATES = {COMPILES: 0.85, RIGHT: 0.45, TEST: 0.3}  # with no cohort: even odds on each test


class GradingStep(NamedTuple):
    """What a submission may pass: a stage of a problem or, at the stage TEST, one test."""

    stage: str
    problem: str
    test: str = ""


def compiled(answer: Answer) -> bool:
    """A program counts as compiled unless the grader says otherwise."""
    return answer.verdicts is None or answer.verdicts.compiled


def flawless(answer: Answer) -> bool:
    """Whether it passed every test. Without verdicts, whether it had full marks or was right."""
    return passed_share(answer) == 1


def passed_share(answer: Answer) -> float:
    """The share of the tests that `answer` passed; without verdicts, its score or its outcome."""
    known = (answer.verdicts and answer.verdicts.share, answer.score, answer.correct)
    return next(float(each) for each in known if each is not None)


def grade(answer: Answer) -> str:
    """One of "broken" (it did not compile), "wrong", "partial" and "right"."""
    if not compiled(answer):
        return "broken"
    return {0.0: "wrong", 1.0: "right"}.get(passed_share(answer), "partial")


def ran(answer: Answer) -> dict[str, str]:
    """The verdict of each test that ran."""
    return dict(answer.verdicts.tests) if answer.verdicts else {}


def grading_steps(answer: Answer) -> Iterator[tuple[GradingStep, bool]]:
    """Each step that `answer` reached, and whether it passed."""
    problem = answer.exercise.id
    yield GradingStep(COMPILES, problem), compiled(answer)
    if compiled(answer):
        yield GradingStep(RIGHT, problem), flawless(answer)
    if not flawless(answer):
        for test, verdict in ran(answer).items():
            yield GradingStep(TEST, problem, test), verdict == PASSED


class PassRates:
    """How often a cohort passed and tried each step. The problem "" holds a whole stage's counts.

    Args:
        rows: What `rows()` returned.

    Attributes:
        passed: The count of each step.
        tried: Likewise.
        tests: The names of each problem's tests, in order, as the keys of a dict.
    """

    def __init__(self, rows: Iterable[tuple[str, str, str, int, int]] = ()) -> None:
        self.passed: Counter[GradingStep] = Counter()
        self.tried: Counter[GradingStep] = Counter()
        self.tests: dict[str, dict[str, None]] = {}
        for stage, problem, test, passed, tried in rows:
            self._add(GradingStep(stage, problem, test), passed, tried)

    @classmethod
    def fit(cls, histories: Iterable[Iterable[Answer]]) -> "PassRates":
        """Count from `histories`, which hold each student's submissions in order."""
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
        overall = GradingStep(COMPILES, "")
        return bool(self.tests) or self.passed[overall] < self.tried[overall]

    def retries(self, like: Answer) -> tuple[int, int]:
        """The right attempts, and all attempts, that followed one with the grade of `like`."""
        step = GradingStep(_RETRY, "", grade(like))
        return self.passed[step], self.tried[step]

    def _count(self, answer: Answer, previous: Answer | None) -> None:
        for test in ran(answer):
            self._add(GradingStep(TEST, answer.exercise.id, test), 0, 0)
        for step, passed in grading_steps(answer):
            self._add(step, passed, 1)
            self._add(GradingStep(step.stage, ""), passed, 1)
        if previous:
            self._add(GradingStep(_RETRY, "", grade(previous)), flawless(answer), 1)

    def _add(self, step: GradingStep, passed: int, tried: int) -> None:
        self.passed[step] += passed
        self.tried[step] += tried
        if step.stage == TEST:
            self.tests.setdefault(step.problem, {})[step.test] = None

    def __getitem__(self, step: GradingStep) -> float:
        """The pass rate of `step`, shrunk towards that of its whole stage."""
        stage_rate = self._shrunk(GradingStep(step.stage, ""), _PRIOR_RATES[step.stage])
        return self._shrunk(step, stage_rate)

    def _shrunk(self, step: GradingStep, prior: float) -> float:
        passed, tried = self.passed[step], self.tried[step]
        return (passed + _PRIOR_ANSWERS * prior) / (tried + _PRIOR_ANSWERS)

    def rows(self) -> list[list[str | int]]:
        """For the model file: each step's stage, problem and test, and its two counts."""
        return [[*step, self.passed[step], tried] for step, tried in self.tried.items()]
