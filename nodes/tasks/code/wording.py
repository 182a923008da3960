"""Predictions and verdicts in words."""

import json
from collections.abc import Sequence

from ....models.code.stages import compiled, ran
from ....models.code.writer import Program
from ....records import Answer
from ....records.cell_text import natural_key
from ....records.verdicts import PASSED
from ....utils.translation import _, listed, ngettext
from ...wording import percent

_NAMED = 4  # tests named in a sentence
_QUOTED = 60  # characters of an input or a verdict


def likely_failures(value: Program) -> list[str]:
    """The tests that are more likely to fail than not, the likeliest first."""
    return [test for test in riskiest(value) if value.failing[test] > 0.5]


def riskiest(value: Program) -> list[str]:
    return sorted(value.failing, key=lambda test: -round(value.failing[test], 9))


def verdict(value: Program) -> str:
    failing, count = likely_failures(value), len(value.failing)
    if value.compiles < 0.5:
        return _(
            "The next program will probably not compile: the chance that it does is {compiles}, "
            "and the chance that it passes every test is {chance}.",
            compiles=percent(value.compiles),
            chance=percent(value.right),
        )
    if value.right >= 0.5:
        lead = _("The next program will probably be right")
    elif count and not failing:
        lead = _("The next program will probably fail a test, though no one test is likely to fail")
    elif not failing:
        lead = _("The next program will probably fail a test")
    elif len(failing) == count > 1:
        lead = _("Each of the {count} tests will probably fail on the next program", count=count)
    else:
        lead = _("The next program will probably fail {tests}", tests=named_tests(failing))
    chance = percent(value.right)
    return _("{lead}: the chance that it passes every test is {chance}.", lead=lead, chance=chance)


def result(answer: Answer) -> str:
    """What the grader made of a submission, to follow its number."""
    if not compiled(answer):
        return _("did not compile")
    if verdicts := ran(answer):
        count = len(verdicts)
        if failed := sum(each != PASSED for each in verdicts.values()):
            return ngettext(
                "failed {failed} of {count} test",
                "failed {failed} of {count} tests",
                count,
                failed=failed,
            )
        return ngettext("passed {count} of {count} test", "passed {count} of {count} tests", count)
    if answer.score is not None:
        return _("scored {score}", score=f"{answer.score:.0%}")
    return _("was right") if answer.correct else _("was wrong")


def named_tests(names: Sequence[str]) -> str:
    first = sorted(names[:_NAMED], key=natural_key)
    more = [_("{count} more", count=len(names) - _NAMED)] if len(names) > _NAMED else []
    return ngettext("test {names}", "tests {names}", len(names), names=listed([*first, *more]))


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
