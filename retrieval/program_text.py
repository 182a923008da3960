"""Reading a program as text. Nothing here compiles or runs it."""

import re
import zlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
from scipy import sparse

from ..utils.arrays import Floats, Ints, offsets

LONGEST = 20_000  # characters of a program that are read
_BUCKETS = 2**20

# The first pattern that a program matches gives its language. They suit fragments, such as a
# bare Java method, and programs that don't parse.
_LANGUAGE_PATTERNS = {
    "cpp": r"#\s*include\s*<(iostream|vector|string|bits/stdc)[>+]|\bstd::|\busing namespace\b",
    "c": r"^[ \t]*#\s*(include\s*[<\"]|define [A-Z_]+\b)",
    "python": r"^[ \t]*def \w+ *\(|^(import [\w., ]+|from [\w.]+ import .*)$",
    "java": r"\b(public|private|protected)\s+[\w<]|\bSystem\.|\bimport java|\b(String|boolean) \w",
}
_STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_TOKEN = re.compile(r"\w+|\S")
_C_COMMENT = re.compile(rf"(?P<kept>{_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LONG_STRING = r"""(?:\"\"\".*?(?:\"\"\"|\Z)|'''.*?(?:'''|\Z))"""
_PYTHON_COMMENT = re.compile(
    rf"^[ \t]*{_LONG_STRING}|(?P<kept>{_LONG_STRING}|{_STRING})|#[^\n]*", re.DOTALL | re.MULTILINE
)
_COMMENT_MARK = "\0"


def language(code: str) -> str:
    """`c`, `cpp`, `java` or `python`."""
    code = code[:LONGEST]
    for name, sign in _LANGUAGE_PATTERNS.items():
        if re.search(sign, code, re.MULTILINE):
            return name
    return "c" if re.search(r"(;|\)\s*\{)[ \t\r]*(\}|$|/[/*])", code, re.MULTILINE) else "python"


def tokens(code: str) -> list[str]:
    """Words, numbers and single marks."""
    return _TOKEN.findall(code)


def without_comments(code: str) -> str:
    """Its first `LONGEST` characters, without comments and docstrings, which may hold names."""
    code = code[:LONGEST]
    comment = _PYTHON_COMMENT if language(code) == "python" else _C_COMMENT
    marked = comment.sub(lambda found: found["kept"] or _COMMENT_MARK, code).splitlines()
    kept = (
        line
        for line in marked
        if _COMMENT_MARK not in line or line.replace(_COMMENT_MARK, "").strip()
    )
    return "\n".join(line.replace(_COMMENT_MARK, " ").rstrip() for line in kept).strip("\n")


@lru_cache(maxsize=4096)
def grams(code: str) -> Ints:
    """Hashes of its words and pairs of words, sorted. A word keeps its author's spacing."""
    words = without_comments(code).split()
    found = (*words, *map(" ".join, pairwise(words)))
    hashes = [zlib.crc32(gram.encode(errors="replace")) % _BUCKETS for gram in found]
    return np.unique(np.array(hashes, np.int32))


class Bags:
    """Some programs as `matrix`: a row a program, with a 1 for each of its `grams`."""

    def __init__(self, programs: Sequence[str]) -> None:
        rows = [grams(code) for code in programs]
        self.sizes = np.array([len(row) for row in rows], np.int64)
        every = np.concatenate([np.zeros(0, np.int32), *rows])
        self.grams, columns = np.unique(every, return_inverse=True)
        parts = np.ones(len(every)), columns, offsets(self.sizes)
        self.matrix = sparse.csr_array(parts, shape=(len(rows), len(self.grams)))

    def spread(self, wanted: Ints, values: Floats | float = 1.0) -> Floats:
        """A vector over these programs' grams, with `values` at those of the `wanted` ones."""
        at = np.searchsorted(self.grams, wanted)
        known = np.append(self.grams, -1)[at] == wanted
        vector = np.zeros(len(self.grams))
        vector[at[known]] = np.broadcast_to(values, len(wanted))[known]
        return vector

    def cosines(self, code: str) -> Floats:
        """How alike each program and this one are, from 0 to 1."""
        own = grams(code)
        return self.matrix @ self.spread(own) / np.sqrt(np.maximum(self.sizes * len(own), 1))

    def cosines_of(self, rows: Ints) -> Floats:
        """The same for some of its own programs, a row for each."""
        shared = (self.matrix[rows] @ self.matrix.T).toarray()
        return shared / np.sqrt(np.maximum(np.outer(self.sizes[rows], self.sizes), 1))
