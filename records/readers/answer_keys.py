"""Whether a response is the key, however either is spelt."""

import math
import re
from functools import lru_cache

from ..listed_options import listed_options
from .cells import casefolded, number
from .marks import is_left_blank

# By case, since Na is sodium. "None" may well be an option.
_MISSING = re.compile(r"NA|#?N/A|n/a|NaN|nan|NULL|null|EX|\.|(?i:abs(ent)?\.?|excused|missing)")
_SPELLINGS = {"t": "true", "f": "false", "y": "yes", "n": "no"}
_LABEL = r"[a-z]"
_SEVERAL = re.compile(
    rf"{_LABEL}(\s*([,;+&]|and|\s)\s*{_LABEL})+|\d(\s*[;+&]\s*\d)+|\d(, ?\d){{2,}}"
)
_EITHER = re.compile(rf"(?i)\s+or\s+|\s*\|\s*(?=\S)|(?<=^{_LABEL})/(?={_LABEL}$)")
_LEADING_ZERO = re.compile(r"[+-]?0\d")


def is_missing(response: str, key: str = "") -> bool:
    """Whether a cell stands for no response. The key itself never does."""
    return response != key and bool(is_left_blank(response) or _MISSING.fullmatch(response))


def mark_of(response: str, key: str, text: str = "") -> float:
    """1 or 0; or NaN if there is no response, or no key."""
    if not (response and key) or is_missing(response, key):
        return math.nan
    return float(matches(response, key, text))


@lru_cache(maxsize=2**16)
def matches(response: str, key: str, text: str = "") -> bool:
    """Whether a response is right. `text` is the exercise's, which may list its options.

    Example:
        >>> [matches(*pair) for pair in [("True", "T"), ("C,B", "B, C"), ("b", "A or B")]]
        [True, True, True]
        >>> matches("0011", "11"), matches("Oslo", "B", "Which? (A) Bergen (B) Oslo")
        (False, True)
    """
    options = {_plain(label): _plain(words) for label, words in listed_options(text).items()}
    labels = {words: label for label, words in options.items() if words not in options}
    given = labels.get(_plain(response), _plain(response))
    alternatives = [key] if _plain(key) in labels else [key, *_EITHER.split(key)]
    return any(_same(given, labels.get(each, each)) for each in map(_plain, alternatives))


def _plain(text: str) -> str:
    text = " ".join(casefolded(text).split())
    return re.sub(r"^\((\w)\)$|^([a-z])[.)]$", r"\1\2", text)


def _same(given: str, key: str) -> bool:
    if _SPELLINGS.get(given, given) == _SPELLINGS.get(key, key):
        return True
    if _SEVERAL.fullmatch(key) or _SEVERAL.fullmatch(given):
        first, second = (sorted(re.sub(r"\band\b|[\s,;+&]", "", each)) for each in (given, key))
        return first == second
    padded = _LEADING_ZERO.match(given) or _LEADING_ZERO.match(key)
    return not padded and number(given) == number(key)
