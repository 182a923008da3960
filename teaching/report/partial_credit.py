"""The report's words where there is partial credit.

The models call an answer right if it reached the pass mark. Beside its score that would read as
full marks, so the report says that it passed.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from ...records import Log

_CITATION = re.compile(r"(#(\d+) \(exercise .+?, )(right|wrong|skipped)(, [-+][\d.]+\))")
_QUOTATION = re.compile(r'("[^"]*")')
_PHRASES = [
    (re.compile(pattern), words)
    for pattern, words in (
        (r"(\d of \d+) right\b", r"\1 passed"),
        (r"on its concepts were right", "on its concepts passed"),
        (r"\bgot it right\b", "passed it"),
        (r"\bexpected to get it right\b", "expected to pass it"),
        (r"exercises the student got right", "exercises the student passed"),
        (r"^Getting (exercise .+) right first", r"Passing \1 first"),
        (r"^Probably right\b", "Likely to pass"),
        (r"^Probably wrong\b", "Unlikely to pass"),
        (r"\ba right answer\b", "a pass"),
        (r"\ba wrong answer is likely", "a pass is unlikely"),
    )
]


def has_partial_credit(log: Log) -> bool:
    return bool((log.credit % 1).any())


@lru_cache(maxsize=4096)
def with_passes(sentence: str) -> str:
    """A template's sentence with "passed" for "right". Quotations stay as they are."""
    parts = _QUOTATION.split(sentence)
    for pattern, words in _PHRASES:
        parts[::2] = [pattern.sub(words, part) for part in parts[::2]]
    return "".join(parts)


def with_scores(sentence: str, percentages: Sequence[int]) -> str:
    """A sentence in which each cited answer with partial credit has its score for an outcome."""

    def scored(found: re.Match[str]) -> str:
        score = percentages[int(found[2]) - 1]
        return f"{found[1]}scored {score}%{found[4]}" if 0 < score < 100 else found[0]

    return _CITATION.sub(scored, sentence)


def for_partial_credit(sentence: str, percentages: Sequence[int]) -> str:
    """A template's sentence about a student whose answers have these scores."""
    return with_passes(with_scores(sentence, percentages))
