"""The demo programming class: simulated students on six small exercises in Python."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from .exercise import Bank, Exercise, TestCase
from .frames import exercises_frame
from .log import Log
from .readers.options import ReadOptions
from .readers.pipeline import read_sources
from .verdicts import PASSED, Verdicts, write_verdicts

_NAMES = ("n", "x", "num", "value")
_ATTEMPTS = 4


@dataclass(frozen=True)
class _DemoProblem:
    """An exercise, and the programs that students write for it.

    In `program`, `N` stands for the variable's name and `GAP` for `right` or one of the `bugs`.
    Each bug has a `+` for each of the `cases` that it passes, and a `-` for each that it fails.
    """

    id: str
    concept: str
    prompt: str
    cases: dict[str, str]
    program: str
    right: str
    bugs: dict[str, str]

    @property
    def exercise(self) -> Exercise:
        cases = enumerate(self.cases.items(), 1)
        tests = (TestCase(f"{self.id}_{n}", given, f"{wanted}\n") for n, (given, wanted) in cases)
        text = f"Read a whole number. {self.prompt}"
        return Exercise(self.id, (self.concept,), text, tests=tuple(tests))

    def attempt(self, name: str, bug: str | None, typo: bool) -> tuple[str, Verdicts]:
        body = self.program.replace("GAP", bug or self.right).replace("N", name)
        code = f"{name} = int(input())\n{body}\n"
        if typo:
            return code.replace(":\n", "\n", 1), Verdicts(compiled=False)
        marks = self.bugs[bug] if bug else "+" * len(self.cases)
        words = (PASSED if mark == "+" else "Wrong Answer" for mark in marks)
        names = (test.name for test in self.exercise.tests)
        return code, Verdicts(tests=tuple(zip(names, words, strict=True)))


_BRANCH = 'if GAP:\n    print("yes")\nelse:\n    print("no")'
_PROBLEMS = (
    _DemoProblem(
        "adult", "conditions", 'Print "yes" if it is 18 or more, and else "no".',
        {"30": "yes", "18": "yes", "7": "no"},
        _BRANCH, "N >= 18", {"N > 18": "+-+", "N <= 18": "-+-"},
    ),
    _DemoProblem(
        "even", "conditions", 'Print "yes" if it is even, and else "no".',
        {"4": "yes", "0": "yes", "9": "no"},
        _BRANCH, "N % 2 == 0", {"N / 2 == 0": "-++", "N % 2 == 1": "---"},
    ),
    _DemoProblem(
        "teen", "conditions", 'Print "yes" if it is from 13 to 19, and else "no".',
        {"15": "yes", "13": "yes", "19": "yes", "40": "no"},
        _BRANCH, "13 <= N <= 19", {"13 < N < 19": "+--+", "N >= 13 or N <= 19": "+++-"},
    ),
    _DemoProblem(
        "sum", "loops", "Print the sum of the numbers from 1 up to it.",
        {"0": "0", "1": "1", "4": "10"},
        "total = 0\nfor i in GAP:\n    total += i\nprint(total)",
        "range(1, N + 1)", {"range(1, N)": "+--", "[N]": "++-"},
    ),
    _DemoProblem(
        "factorial", "loops", "Print the product of the numbers from 1 up to it.",
        {"1": "1", "3": "6", "5": "120"},
        "product = 1\nfor i in GAP:\n    product *= i\nprint(product)",
        "range(1, N + 1)", {"range(1, N)": "+--", "range(N + 1)": "---"},
    ),
    _DemoProblem(
        "digits", "loops", "Print how many digits it has.",
        {"7": "1", "10": "2", "345": "3", "1000": "4"},
        "count = 1\nwhile GAP:\n    N //= 10\n    count += 1\nprint(count)",
        "N >= 10", {"N > 10": "+-+-", "N > 0": "----"},
    ),
)  # fmt: skip


def demo_programming_class(students: int = 30, seed: int = 0) -> Log:
    """The log `demo-code`: simulated students who try each of six exercises up to four times.

    Each has an ability, a favourite name for a variable, and a favourite kind of bug.

    Args:
        students: How many students there are. Their ids are s1, s2 and so on.
        seed: The same seed gives the same programs.

    Example:
        >>> demo_programming_class(students=2).students.tolist()
        ['s1', 's2']
    """
    random, rows = np.random.default_rng(seed), []
    for student in range(1, students + 1):
        ability, name, habit = random.normal(0, 1.3), random.choice(_NAMES), random.integers(2)
        for number, problem in enumerate(_PROBLEMS):
            for attempt in range(_ATTEMPTS):
                knows = random.random() < expit(ability + 0.6 * attempt + 0.5 - 0.3 * number)
                bug = None if knows else list(problem.bugs)[habit ^ (random.random() < 0.15)]
                typo = random.random() < expit(-2.2 - ability)
                code, verdicts = problem.attempt(str(name), bug, typo)
                rows.append((f"s{student}", problem.id, code, write_verdicts(verdicts)))
                if verdicts.share == 1:
                    break
    answers = pd.DataFrame(rows, columns=["student", "exercise", "response", "tests"])
    exercises = exercises_frame(Bank(problem.exercise for problem in _PROBLEMS))
    log = read_sources([answers], ReadOptions(exercises=exercises))
    return replace(log, source="the simulated programming class")
