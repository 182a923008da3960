"""A grader's verdicts on a program, and how they and an exercise's tests are written in a cell."""

import json
from dataclasses import dataclass
from typing import Any

from .cell_text import to_text
from .exercise import TestCase

PASSED = "passed"
NOT_COMPILED = "compile error"
_PASSES = frozenset([PASSED, "pass", "accepted", "ac", "ok", "success", "correct", "true", "1"])
_FAILS = frozenset(["false", "0", ""])


@dataclass(frozen=True, slots=True)
class Verdicts:
    """What a grader recorded about one program. whykt never runs a student's code.

    Attributes:
        compiled: Whether the program compiled.
        tests: Each test's name, with `PASSED` or the grader's words for its failure.

    Example:
        >>> Verdicts(tests=(("t1", PASSED), ("t2", "Wrong Answer"))).share
        0.5
    """

    compiled: bool = True
    tests: tuple[tuple[str, str], ...] = ()

    @property
    def failed(self) -> tuple[str, ...]:
        """The tests that ran and failed. A program that didn't compile ran none."""
        return tuple(name for name, verdict in self.tests if verdict != PASSED)

    @property
    def share(self) -> float | None:
        """The share of tests passed: 0 if it didn't compile, and None if no test is recorded."""
        if not self.compiled:
            return 0.0
        return (len(self.tests) - len(self.failed)) / len(self.tests) if self.tests else None


def normalise_verdict(words: str) -> str:
    """`PASSED` for any grader's way of saying so, and else the grader's own words."""
    plain = words.strip().casefold()
    return PASSED if plain in _PASSES else "failed" if plain in _FAILS else words


def is_verdicts(cell: str) -> bool:
    """Whether a cell is meant as verdicts, unlike a count of tests or a test's name."""
    return cell.startswith("{") or cell.casefold() == NOT_COMPILED


def read_verdicts(cell: str) -> Verdicts | None:
    """The verdicts in a cell, or None if it is blank or can't be read."""
    if cell.casefold() == NOT_COMPILED:
        return Verdicts(compiled=False)
    tests = _parse_json(cell)
    if not _is_flat(tests):
        return None
    given = ((name, words) for name, words in tests.items() if words is not None)
    return Verdicts(
        tests=tuple((_text(name), normalise_verdict(_text(words))) for name, words in given)
    )


def write_verdicts(verdicts: Verdicts | None) -> str:
    if verdicts is None:
        return ""
    return json.dumps(dict(verdicts.tests)) if verdicts.compiled else NOT_COMPILED


def read_tests(cell: str) -> tuple[TestCase, ...] | None:
    """The tests in a cell, or None if it can't be read. One with no name gets its number."""
    tests = _parse_json(cell or "[]")
    if not (isinstance(tests, list) and all(map(_is_flat, tests))):
        return None
    return tuple(
        TestCase(
            _text(test.get("name")) or str(number),
            _text(test.get("input")),
            _text(test.get("output", test.get("expected"))),
        )
        for number, test in enumerate(tests, 1)
    )


def write_tests(tests: tuple[TestCase, ...]) -> str:
    cases = [{"name": test.name, "input": test.input, "output": test.output} for test in tests]
    return json.dumps(cases) if cases else ""


def _parse_json(cell: str) -> Any:
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        return None


def _is_flat(value: Any) -> bool:
    return isinstance(value, dict) and not any(isinstance(v, dict | list) for v in value.values())


def _text(value: Any) -> str:
    return to_text(value).encode(errors="replace").decode()
