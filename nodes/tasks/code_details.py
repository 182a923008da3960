"""A predicted program and its chances, as lines to print."""

from collections.abc import Sequence

from ...models.code.writer import Program
from ..wording import percent
from .code_wording import riskiest

_LINES, _TESTS, _WIDTH = 80, 20, 200


def lines(value: Program) -> list[str]:
    """A student's control characters never reach the terminal."""
    found = [f"Chance that it compiles: {percent(value.compiles)}"] if value.graded else []
    if risks := [f"  {percent(value.failing[test]):>3}  {test}" for test in riskiest(value)]:
        found.append("Chance of failing each test, a compile error included:")
        found += _first(risks, _TESTS, "tests")
    code = [f"  | {line}".rstrip() for line in value.code.expandtabs().splitlines()]
    found += [f"Predicted program: {value.origin}", *_first(code, _LINES, "lines")]
    shown = (line[:_WIDTH] + "…" * (len(line) > _WIDTH) for line in found)
    return ["".join(c if c.isprintable() else " " for c in line) for line in shown]


def _first(items: Sequence[str], count: int, noun: str) -> list[str]:
    return [*items[:count], *[f"  ({len(items) - count} more {noun})"] * (len(items) > count)]
