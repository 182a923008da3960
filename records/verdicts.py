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

    @property
    def share(self) -> float | None:
        """The share of tests passed: 0 if it didn't compile, and None if no test is recorded."""
        if not self.compiled:
            return 0.0
        return (len(self.tests) - len(self.failed)) / len(self.tests) if self.tests else None
