"""Other students' programs, without their comments or their authors' ids."""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
from scipy import sparse

from ...records import Answer, Log
from ...records.arrays import Floats, offsets
from ..contract import Weights
from .source import without_comments

Entry = tuple[str, str, bool]  # the problem, the program, and whether it passed every test
_BUCKETS = 2**18


@lru_cache(maxsize=4096)
def _grams(code: str) -> np.ndarray:
    """Words are split at spaces alone, so that they keep the author's habits of spacing."""
    words = without_comments(code).split()
    grams = (*words, *map(" ".join, pairwise(words)))
    hashes = [zlib.crc32(gram.encode(errors="replace")) % _BUCKETS for gram in grams]
    return np.unique(np.array(hashes, np.int32))


def bags(programs: Sequence[str]) -> sparse.csr_array:
    """A row a program, with a 1 for each word and pair of words in it."""
    grams = [_grams(code) for code in programs]
    columns = np.concatenate([np.zeros(0, np.int32), *grams])
    parts = np.ones(len(columns), np.float32), columns, offsets([len(each) for each in grams])
    return sparse.csr_array(parts, shape=(len(programs), _BUCKETS))


class Shelf:
    """The programs for one problem, each author's in order."""

    def __init__(self, entries: Sequence[tuple[int, str, bool]]) -> None:
        self.author = np.array([author for author, _, _ in entries])
        self.code = [code for _, code, _ in entries]
        self.right = np.array([right for _, _, right in entries])
        self.attempt = np.arange(len(entries)) - np.searchsorted(self.author, self.author)

    @cached_property
    def bags(self) -> sparse.csr_array:
        return bags(self.code)

    def cosines(self, code: str) -> Floats:
        grams, bag = _grams(code), np.zeros(_BUCKETS, np.float32)
        bag[grams] = 1
        return self.bags @ bag / np.sqrt(np.maximum(np.diff(self.bags.indptr) * len(grams), 1))


class Library:
    def __init__(self, histories: Sequence[Sequence[Entry]] = ()) -> None:
        self.histories = histories
        entries = defaultdict(list)
        for author, history in enumerate(histories):
            for problem, code, right in history:
                entries[problem].append((author, code, right))
        self.shelves = {problem: Shelf(each) for problem, each in entries.items()}
        self._likeness: dict[tuple[str, str], Floats] = {}

    @classmethod
    def of(cls, cohort: Log) -> "Library":
        """Histories are sorted by their content, so that their order names nobody."""
        answers = map(cohort.answers, range(len(cohort.students)))
        return cls(sorted(map(_entries, answers)))

    def nearness(self, past: Sequence[Answer]) -> Floats:
        """For each author, how alike the two students' programs are on the problems in `past`."""
        latest = {a.exercise.id: a.response for a in past if a.response}
        alike = [self._alike(*each) for each in latest.items() if each[0] in self.shelves]
        return np.mean(alike, axis=0) if alike else np.zeros(len(self.histories))

    def _alike(self, problem: str, code: str) -> Floats:
        """An author who never tried the problem counts as an average one."""
        if (problem, code) not in self._likeness:
            if len(self._likeness) > 1000:
                self._likeness.clear()
            shelf, best = self.shelves[problem], np.full(len(self.histories), np.nan)
            np.fmax.at(best, shelf.author, shelf.cosines(code))
            self._likeness[problem, code] = np.nan_to_num(best, nan=np.nanmean(best))
        return self._likeness[problem, code]

    def weights(self) -> Weights:
        return {"histories": [[list(entry) for entry in history] for history in self.histories]}


def _entries(answers: Sequence[Answer]) -> list[Entry]:
    return [(a.exercise.id, without_comments(a.response), a.correct) for a in answers if a.response]
