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
from ....utils.translation import _, listed
from ...types import Observation
from ...wording import cited, percent
from .wording import likely_failures, named_tests, quoted, result, riskiest

_GROUPS = 3  # groups of tests that get a sentence
_LATEST = 10  # submissions in which habits are looked for


def history(observation: Observation, target: Exercise) -> str:
    """The previous attempt or, before a first one, how other first attempts went."""
    answers = observation.answers
    if tried := [answer for answer in answers if answer.exercise.id == target.id]:
        last = {"record": tried[-1].number, "result": result(tried[-1])}
        if observation.limited:
            return _("#{record}, the latest attempt shown at this problem, {result}.", **last)
        return _("#{record}, the latest attempt at this problem, {result}.", **last)
    if observation.limited:  # an answer shown may not be the first at its problem
        return _("No submission shown is to this problem.")
    firsts = sorted({a.exercise.id: a.number for a in reversed(answers)}.values())
    if not firsts:
        return _("The student has no earlier submission to go by.")
    if len(firsts) == 1:
        only = result(answers[0])
        return _("This is a first attempt. The student's only other, #1, {result}.", result=only)
    right = [a.number for a in answers if flawless(a) and a.number in firsts]
    return _(
        "This is a first attempt, and {right} of their {count} first attempts at other problems "
        "passed every test{where}.",
        right=len(right),
        count=len(firsts),
        where=f" ({cited(right)})" if right else "",
    )


def retries(observation: Observation, target: Exercise, rates: PassRates | None) -> Iterator[str]:
    """How other students' next attempts went, after a program with the same grade."""
    tried = [answer for answer in observation.answers if answer.exercise.id == target.id]
    right, total = rates.retries(tried[-1]) if rates and tried else (0, 0)
    if total:
        yield _(
            "When other students tried again after a program that {result}, {right} of {total} "
            "attempts passed every test.",
            result=_grade_in_words(tried[-1]),
            right=right,
            total=total,
        )


def _grade_in_words(answer: Answer) -> str:
    tested = bool(ran(answer))
    return {
        "broken": _("did not compile"),
        "wrong": _("compiled and passed no test") if tested else _("earned no credit"),
        "partial": _("passed some tests") if tested else _("earned some credit"),
        "right": _("was already right"),
    }[grade(answer)]


def habits(observation: Observation) -> Iterator[str]:
    """What has gone wrong more than once recently: compiling, and the commonest failed verdict."""
    latest = observation.answers[-_LATEST:]

    def some(numbers: list[int]) -> dict[str, str]:
        counts = {"some": len(numbers), "count": len(latest)}
        if observation.limited:
            which = _("{some} of the last {count} submissions shown", **counts)
        else:
            which = _("{some} of the last {count} submissions", **counts)
        return {"submissions": which, "records": cited(numbers)}

    if len(broken := [answer.number for answer in latest if not compiled(answer)]) > 1:
        yield _("{submissions} did not compile ({records}).", **some(broken))
    given = defaultdict(list)
    for answer in latest:
        for words in sorted(set(ran(answer).values()) - {PASSED, "failed"}):
            given[words].append(answer.number)
    words, numbers = max(given.items(), key=lambda each: len(each[1]), default=("", []))
    if len(numbers) > 1:
        values = some(numbers) | {"verdict": quoted(words)}
        yield _("{submissions} had the verdict {verdict} ({records}).", **values)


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
        sentence = _(
            "Test {test} is {chance} likely to fail{because}.",
            test=f"{test}{_case(test, target)}",
            chance=percent(value.failing[test]),
            because=because,
        )
        same = [_("The same verdicts went to {tests}.", tests=named_tests(alike))] if alike else []
        yield " ".join([sentence, *same])


def _case(name: str, target: Exercise) -> str:
    case = next((test for test in target.tests if test.name == name), None)
    parts = {_("input"): case.input, _("expected output"): case.output} if case else {}
    known = [f"{label} {quoted(text)}" for label, text in parts.items() if text]
    return f" ({', '.join(known)})" if known else ""


def _own_record(test: str, tried: Sequence[Answer]) -> str:
    """From the verdict that it had last."""
    numbers: dict[str, list[int]] = {}
    for answer in reversed(tried):
        if (words := ran(answer).get(test)) is not None:
            numbers.setdefault(words, []).insert(0, answer.number)
    parts = [_went(words, cited(where)) for words, where in list(numbers.items())[:_GROUPS]]
    return _("it {results}", results=listed(parts)) if parts else ""


def _went(words: str, records: str) -> str:
    if words == PASSED:
        return _("passed in {records}", records=records)
    if words == "failed":
        return _("failed in {records}", records=records)
    return _("failed with {verdict} in {records}", verdict=quoted(words), records=records)


def _cohort_record(test: str, target: Exercise, rates: PassRates | None) -> str:
    if not rates or test not in rates.tests.get(target.id, ()):
        return ""
    step, programs = GradingStep(TEST, target.id, test), rates.tried[GradingStep(RIGHT, target.id)]
    failed = rates.tried[step] - rates.passed[step]
    return _(
        "other students failed it in {failed} of their {count} programs that compiled",
        failed=failed,
        count=programs,
    )
