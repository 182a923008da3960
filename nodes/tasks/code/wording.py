"""Predictions and verdicts in words."""

import json
from collections.abc import Sequence

from ....models.code.stages import compiled, ran
from ....models.code.writer import Program
from ....records import Answer
from ....records.cell_text import natural_key
from ....records.verdicts import PASSED
from ...wording import listed, percent

_NAMED = 4  # tests named in a sentence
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
    return f"The next program will probably fail {named_tests(failing)}: {chance}."


def result(answer: Answer) -> str:
    """What the grader made of a submission, to follow its number."""
    if not compiled(answer):
        return "did not compile"
    if verdicts := ran(answer):
        failed, count = sum(each != PASSED for each in verdicts.values()), len(verdicts)
        tally = f"failed {failed}" if failed else f"passed {count}"
        return f"{tally} of {count} {'test' if count == 1 else 'tests'}"
    if answer.score is not None:
        return f"scored {answer.score:.0%}"
    return "was right" if answer.correct else "was wrong"


def named_tests(names: Sequence[str]) -> str:
    names = sorted(names[:_NAMED], key=natural_key) + list(names[_NAMED:])
    more = [f"{len(names) - _NAMED} more"] if len(names) > _NAMED else []
    return f"{'test' if len(names) == 1 else 'tests'} {listed([*names[:_NAMED], *more])}"


def quoted(text: str) -> str:
    """On one line, with its line breaks and tabs spelt out."""
    return json.dumps(text[:_QUOTED], ensure_ascii=False) + ("…" if len(text) > _QUOTED else "")


_LINES, _TESTS, _WIDTH = 80, 20, 200


def lines(value: Program) -> list[str]:
    """A student's control characters never reach the terminal."""
    found = [f"Chance that it compiles: {percent(value.compiles)}"] if value.graded else []
    if risks := [f"  {percent(value.failing[test]):>3}  {test}" for test in riskiest(value)]:
        found.append("Chance of failing each test, a compile error included:")
        found += _first(risks, _TESTS, "tests")
    code = [f"  | {line}".rstrip() for line in value.code.expandtabs().splitlines()]
    found += [f"Predicted program: {value.origin}", *_first(code, _LINES, "lines")]
    shown = (f"{line[:_WIDTH]}…" if len(line) > _WIDTH else line for line in found)
    return ["".join(c if c.isprintable() else " " for c in line) for line in shown]


def _first(items: Sequence[str], count: int, noun: str) -> list[str]:
    if len(items) <= count:
        return list(items)
    return [*items[:count], f"  ({len(items) - count} more {noun})"]
