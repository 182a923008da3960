"""Other students' programs, without their comments or their authors' names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from ...records import Answer, Log
from ...retrieval.program_text import Bags, without_comments
from ...utils.arrays import Floats
from ..base import Weights

Submission = tuple[str, str]  # a problem's id, and a program for it

_SIGNATURE = re.compile(r"^[ \t]*(?:package [\w.]+;|__(?:author|email)__ *=).*\n?", re.MULTILINE)
_SHORTEST_NAME = 5  # a shorter one could be any word or number of the program


class ProblemPrograms:
    """The programs for one problem.

    Args:
        entries: Pairs of an author and a program, with each author's in order.
    """

    def __init__(self, entries: Sequence[tuple[int, str]]) -> None:
        self.author = np.array([author for author, _ in entries])
        self.code = [code for _, code in entries]

    @cached_property
    def bags(self) -> Bags:
        """Each program as a bag of token n-grams."""
        return Bags(self.code)

    @cached_property
    def mean_usage(self) -> Floats:
        """`usage` with equal weights."""
        return self.usage(np.ones(len(self.code)))

    def usage(self, weights: Floats) -> Floats:
        """The share of authors who use each n-gram, with `weights` by program."""
        weights = weights / np.bincount(self.author)[self.author]  # each author counts once
        return weights / weights.sum() @ self.bags.matrix


class ProgramLibrary:
    """A cohort's programs.

    Args:
        histories: Each author's submissions. An author is known only by a position in this list.
    """

    def __init__(self, histories: Sequence[Sequence[Submission]] = ()) -> None:
        self.histories = histories
        entries = defaultdict(list)
        for author, history in enumerate(histories):
            for problem, code in history:
                entries[problem].append((author, code))
        self.by_problem = {problem: ProblemPrograms(each) for problem, each in entries.items()}

    @classmethod
    def fit(cls, cohort: Log) -> "ProgramLibrary":
        """From `cohort`. Histories are sorted by their content, so their order names nobody."""
        return cls(sorted(_history(cohort, student) for student in range(len(cohort.students))))

    def comparable(self, past: Sequence[Answer]) -> list[Submission]:
        """The student's latest program for each problem that the library has."""
        latest = {a.exercise.id: a.response for a in past if a.response}
        return [(problem, code) for problem, code in latest.items() if problem in self.by_problem]

    def similarity(self, past: Sequence[Answer]) -> Floats:
        """For each author, the mean over problems of their best cosine to the student's program."""
        authors = len(self.histories)
        each_problem = [
            _similarity_to_authors(self.by_problem[p], code, authors)
            for p, code in self.comparable(past)
        ]
        return np.mean(each_problem, axis=0) if each_problem else np.zeros(authors)

    def weights(self) -> Weights:
        """The constructor's arguments, for the model file."""
        return {"histories": [[list(entry) for entry in history] for history in self.histories]}


@lru_cache(maxsize=256)
def _similarity_to_authors(programs: ProblemPrograms, code: str, authors: int) -> Floats:
    """An author who never tried the problem counts as an average one."""
    best = np.full(authors, np.nan)
    np.fmax.at(best, programs.author, programs.bags.cosines(code))
    return np.nan_to_num(best, nan=float(np.nanmean(best)))


def _history(cohort: Log, student: int) -> list[Submission]:
    who = cohort.students[student]
    names = [name for name in (cohort.names.get(who, ""), who) if len(name) >= _SHORTEST_NAME]
    submissions = (
        (a.exercise.id, _anonymised(a.response or "", names)) for a in cohort.answers(student)
    )
    return [(problem, code) for problem, code in submissions if code.strip()]


def _anonymised(code: str, names: Sequence[str]) -> str:
    code = _SIGNATURE.sub("", without_comments(code))
    for name in names:
        code = re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", "student", code, flags=re.I)
    return code
