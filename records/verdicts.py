"""What a grader recorded about one program. whykt never runs a student's code."""

from dataclasses import dataclass

PASSED = "passed"


@dataclass(frozen=True, slots=True)
class Verdicts:
    """`tests` pairs each test's name with `PASSED`, or with the grader's words for its failure."""

    compiled: bool = True
    tests: tuple[tuple[str, str], ...] = ()

    @property
    def failed(self) -> tuple[str, ...]:
        """The tests that ran and failed. A program that didn't compile ran none."""
        return tuple(name for name, verdict in self.tests if verdict != PASSED)
