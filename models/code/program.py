"""A predicted program."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Program:
    code: str
    right: float  # the chance that it passes every test
    compiles: float
    failing: dict[str, float]  # each test's chance of not being passed, compile errors included
    origin: str  # where the code came from, in words for a teacher
    graded: bool = True  # if not, no record tells of compiling, and `compiles` means nothing
