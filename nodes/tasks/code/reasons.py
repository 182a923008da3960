"""Which tests will probably fail, and why. Every sentence is read off the records."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ....models.code.stages import (
    RIGHT,
    TEST,
    GradingStep,
    PassRates,
    compiled,
    flawless,
    grade,
    ran,
)
from ....models.code.writer import Program
from ....records import Answer, Exercise
from ....records.verdicts import PASSED
from ...types import Observation
from ...wording import cited, listed, percent
from .wording import likely_failures, named_tests, quoted, result, riskiest

_GROUPS = 3  # groups of tests that get a sentence
_LATEST = 10  # submissions in which habits are looked for
_GRADES = {
    "broken": "did not compile",
    "wrong": "compiled and passed no test",
    "partial": "passed some tests",
    "right": "was already right",
}
_UNTESTED = _GRADES | {"wrong": "earned no credit", "partial": "earned some credit"}


def history(observation: Observation, target: Exercise) -> str:
    """The previous attempt or, before a first one, how other first attempts went."""
    answers, shown = observation.answers, " shown" if observation.limited else ""
    if tried := [answer for answer in answers if answer.exercise.id == target.id]:
        last = tried[-1]
        return f"#{last.number}, the latest attempt{shown} at this problem, {result(last)}."
    if observation.limited:  # an answer shown may not be the first at its problem
        return "No submission shown is to this problem."
    firsts = sorted({a.exercise.id: a.number for a in reversed(answers)}.values())
    if not firsts:
        return "The student has no earlier submission to go by."
    right = [a.number for a in answers if flawless(a) and a.number in firsts]
    tally = f"{len(right)} of their {len(firsts)} first attempts at other problems"
    if len(firsts) == 1:
        return f"This is a first attempt. The student's only other, #1, {result(answers[0])}."
    where = f" ({cited(right)})" if right else ""
    return f"This is a first attempt, and {tally} passed every test{where}."


def retries(observation: Observation, target: Exercise, rates: PassRates | None) -> Iterator[str]:
    """How other students' next attempts went, after a program with the same grade."""
    tried = [answer for answer in observation.answers if answer.exercise.id == target.id]
    right, total = rates.retries(tried[-1]) if rates and tried else (0, 0)
    if total:
        went = (_GRADES if ran(tried[-1]) else _UNTESTED)[grade(tried[-1])]
        after = f"When other students tried again after a program that {went}"
        yield f"{after}, {right} of {total} attempts passed every test."


def habits(observation: Observation) -> Iterator[str]:
    """What has gone wrong more than once recently: compiling, and the commonest failed verdict."""
    latest = observation.answers[-_LATEST:]
    of = f"of the last {len(latest)} submissions{' shown' if observation.limited else ''}"
    if len(broken := [answer.number for answer in latest if not compiled(answer)]) > 1:
        yield f"{len(broken)} {of} did not compile ({cited(broken)})."
    given = defaultdict(list)
    for answer in latest:
        for words in sorted(set(ran(answer).values()) - {PASSED, "failed"}):
            given[words].append(answer.number)
    words, numbers = max(given.items(), key=lambda each: len(each[1]), default=("", []))
    if len(numbers) > 1:
        yield f"{len(numbers)} {of} had the verdict {quoted(words)} ({cited(numbers)})."


def risks(
    value: Program, observation: Observation, target: Exercise, rates: PassRates | None
) -> Iterator[str]:
    """A sentence for each group of likely failures that have one record, or for the riskiest."""
    tried = [answer for answer in observation.answers if answer.exercise.id == target.id]
    groups = defaultdict(list)
    for test in likely_failures(value) or riskiest(value)[:1]:
        record = tuple(ran(answer).get(test) for answer in tried)
        groups[record if any(record) else test].append(test)
    for test, *alike in list(groups.values())[:_GROUPS]:
        grounds = [_own_record(test, tried), _cohort_record(test, target, rates)]
        because = f": {'; '.join(filter(None, grounds))}" if any(grounds) else ""
        chance = f"is {percent(value.failing[test])} likely to fail"
        same = f" The same verdicts went to {named_tests(alike)}." if alike else ""
        yield f"Test {test}{_case(test, target)} {chance}{because}.{same}"


def _case(name: str, target: Exercise) -> str:
    case = next((test for test in target.tests if test.name == name), None)
    parts = {"input": case.input, "expected output": case.output} if case else {}
    known = [f"{label} {quoted(text)}" for label, text in parts.items() if text]
    return f" ({', '.join(known)})" if known else ""


def _own_record(test: str, tried: Sequence[Answer]) -> str:
    """From the verdict that it had last."""
    numbers: dict[str, list[int]] = {}
    for answer in reversed(tried):
        if (words := ran(answer).get(test)) is not None:
            numbers.setdefault(words, []).insert(0, answer.number)
    parts = [
        f"{_went(words)} in {cited(where)}" for words, where in list(numbers.items())[:_GROUPS]
    ]
    return f"it {listed(parts)}" if parts else ""


def _went(words: str) -> str:
    return words if words in (PASSED, "failed") else f"failed with {quoted(words)}"


def _cohort_record(test: str, target: Exercise, rates: PassRates | None) -> str:
    if not rates or test not in rates.tests.get(target.id, ()):
        return ""
    step, programs = GradingStep(TEST, target.id, test), rates.tried[GradingStep(RIGHT, target.id)]
    failed = rates.tried[step] - rates.passed[step]
    return f"other students failed it in {failed} of their {programs} programs that compiled"
