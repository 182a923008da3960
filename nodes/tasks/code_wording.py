"""Which tests will probably fail, and why. Every sentence is read off the records."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ...models.code.program import Program
from ...models.code.stages import RIGHT, TEST, Hurdle, Rates, compiled, flawless, ran
from ...records import Answer, Exercise
from ...records.verdicts import PASSED
from ..findings import Observation
from ..wording import cited, listed, percent

_NAMED = 4  # tests named in a sentence
_GROUPS = 3  # groups of tests that get a sentence
_LATEST = 10  # submissions in which habits are looked for
_QUOTED = 60  # characters of an input or a verdict


def likely_failures(value: Program) -> list[str]:
    """The tests that are more likely to fail than not, the likeliest first."""
    return [test for test in riskiest(value) if value.failing[test] > 0.5]


def riskiest(value: Program) -> list[str]:
    return sorted(value.failing, key=lambda test: -round(value.failing[test], 9))


def verdict(value: Program) -> str:
    failing, count = likely_failures(value), len(value.failing)
    chance = f"the chance that it passes every test is {percent(value.right)}"
    if value.compiles < 0.5:
        odds = f"the chance that it does is {percent(value.compiles)}"
        return f"The next program will probably not compile: {odds}, and {chance}."
    if value.right >= 0.5:
        return f"The next program will probably be right: {chance}."
    if not failing:
        which = "a test, though no one test is likely to fail" if count else "a test"
        return f"The next program will probably fail {which}: {chance}."
    if len(failing) == count > 1:
        return f"Each of the {count} tests will probably fail on the next program: {chance}."
    return f"The next program will probably fail {_tests(failing)}: {chance}."


def result(answer: Answer) -> str:
    """What the grader made of a submission, to follow its number."""
    if not compiled(answer):
        return "did not compile"
    if verdicts := ran(answer):
        passed = sum(each == PASSED for each in verdicts.values())
        return f"passed {passed} of {len(verdicts)} {'test' if len(verdicts) == 1 else 'tests'}"
    if answer.score is not None:
        return f"scored {answer.score:.0%}"
    return "was right" if answer.correct else "was wrong"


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


def habits(observation: Observation) -> Iterator[str]:
    """What has gone wrong more than once of late: compiling, and the commonest failed verdict."""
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
    value: Program, observation: Observation, target: Exercise, rates: Rates | None
) -> Iterator[str]:
    """A sentence for each group of likely failures that have one record, or for the riskiest."""
    tried = [answer for answer in observation.answers if answer.exercise.id == target.id]
    groups = defaultdict(list)
    for test in likely_failures(value) or riskiest(value)[:1]:
        groups[tuple(ran(answer).get(test) for answer in tried)].append(test)
    for test, *alike in list(groups.values())[:_GROUPS]:
        grounds = [_own_record(test, tried), _cohort_record(test, target, rates)]
        because = f": {'; '.join(filter(None, grounds))}" if any(grounds) else ""
        chance = f"has a {percent(value.failing[test])} chance of failing"
        same = f" The same verdicts went to {_tests(alike)}." if alike and grounds[0] else ""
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
    return f"it {', and '.join(parts)}" if parts else ""


def _went(words: str) -> str:
    return words if words in (PASSED, "failed") else f"failed with {quoted(words)}"


def _cohort_record(test: str, target: Exercise, rates: Rates | None) -> str:
    if not rates or test not in rates.tests.get(target.id, ()):
        return ""
    hurdle, programs = Hurdle(TEST, target.id, test), rates.tried[Hurdle(RIGHT, target.id)]
    failed = rates.tried[hurdle] - rates.cleared[hurdle]
    return f"other students failed it in {failed} of their {programs} programs that compiled"


def _tests(names: Sequence[str]) -> str:
    more = [f"{len(names) - _NAMED} more"] * (len(names) > _NAMED)
    return f"{'test' if len(names) == 1 else 'tests'} {listed([*names[:_NAMED], *more])}"


def quoted(text: str) -> str:
    """On one line, with its line breaks and tabs spelt out."""
    return json.dumps(text[:_QUOTED], ensure_ascii=False) + "…" * (len(text) > _QUOTED)
