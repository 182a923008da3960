"""Other students' programs, without their comments or their authors' names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from ...records import Answer, Log
from ...records.arrays import Floats
from ...retrieval.program_text import Bags, without_comments
from ..base import Weights

Entry = tuple[str, str]  # a problem's id, and a program for it

_SIGNATURE = re.compile(r"^[ \t]*(?:package [\w.]+;|__(?:author|email)__ *=).*\n?", re.MULTILINE)
_SHORTEST_NAME = 5  # a shorter one could be any word or number of the program


class Shelf:
    """The programs for one problem, each author's in order."""

    def __init__(self, entries: Sequence[tuple[int, str]]) -> None:
        self.author = np.array([author for author, _ in entries])
        self.code = [code for _, code in entries]

    @cached_property
    def bags(self) -> Bags:
        return Bags(self.code)

    @cached_property
    def usual(self) -> Floats:
        return self.usage(np.ones(len(self.code)))

    def usage(self, weights: Floats) -> Floats:
        """The weighted share of authors who use each gram. An author's programs count as one."""
        weights = weights / np.bincount(self.author)[self.author]
        return weights / weights.sum() @ self.bags.matrix


class Library:
    """An author is a position in `histories`."""

    def __init__(self, histories: Sequence[Sequence[Entry]] = ()) -> None:
        self.histories = histories
        entries = defaultdict(list)
        for author, history in enumerate(histories):
            for problem, code in history:
                entries[problem].append((author, code))
        self.shelves = {problem: Shelf(each) for problem, each in entries.items()}

    @classmethod
    def of(cls, cohort: Log) -> "Library":
        """Histories are sorted by their content, so that their order names nobody."""
        return cls(sorted(_history(cohort, student) for student in range(len(cohort.students))))

    def comparable(self, past: Sequence[Answer]) -> list[Entry]:
        """The student's latest program for each problem that the library has."""
        latest = {a.exercise.id: a.response for a in past if a.response}
        return [(problem, code) for problem, code in latest.items() if problem in self.shelves]

    def nearness(self, past: Sequence[Answer]) -> Floats:
        """For each author, how alike their programs and the student's are, problem by problem."""
        authors = len(self.histories)
        alike = [_alike(self.shelves[p], code, authors) for p, code in self.comparable(past)]
        return np.mean(alike, axis=0) if alike else np.zeros(authors)

    def weights(self) -> Weights:
        return {"histories": [[list(entry) for entry in history] for history in self.histories]}


@lru_cache(maxsize=256)
def _alike(shelf: Shelf, code: str, authors: int) -> Floats:
    """An author who never tried the problem counts as an average one."""
    best = np.full(authors, np.nan)
    np.fmax.at(best, shelf.author, shelf.bags.cosines(code))
    return np.nan_to_num(best, nan=float(np.nanmean(best)))


def _history(cohort: Log, student: int) -> list[Entry]:
    who = cohort.students[student]
    names = [name for name in (cohort.names.get(who, ""), who) if len(name) >= _SHORTEST_NAME]
    programs = (
        (a.exercise.id, _unsigned(a.response or "", names)) for a in cohort.answers(student)
    )
    return [(problem, code) for problem, code in programs if code.strip()]


def _unsigned(code: str, names: Sequence[str]) -> str:
    code = _SIGNATURE.sub("", without_comments(code))
    for name in names:
        code = re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", "student", code, flags=re.I)
    return code
