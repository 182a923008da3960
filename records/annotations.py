"""The cells of an exercises file that `annotate` fills in, and the checksum that shows an edit."""

import hashlib
import re
from collections.abc import Iterable

from .cell_text import join_concepts, split_concepts, to_text
from .exercise import Exercise

# The columns in which `annotate` says who supplied what.
PROVENANCE = ("concepts_by", "facility_by", "misconceptions_by", "llm", "llm_answer", "checksum")

_NEXT_OPTION = re.compile(r"\n|；|[,，] *(?=[A-H]\s*[:：=]|\([A-H]\))")  # besides a semicolon
# The ways to type an option and its error: "(B) adds", "B: adds", "B = adds" and "B=adds".
_PAIRS = [
    re.compile(rf"(?s){start}\s*(\S.*)")
    for start in (r"\(?(\w)\)\s*[:=]?", r"(.+?)\s*(?::\s|：)", r"(.+?)\s+=\s", r"(.+?)[:=]")
]


def split_misconceptions(cell: str) -> tuple[tuple[str, str], ...] | None:
    """Each option with its error, or None if the cell isn't of that form.

    Example:
        >>> split_misconceptions("B: adds the denominators; 2:3 = inverts the ratio")
        (('B', 'adds the denominators'), ('2:3', 'inverts the ratio'))
    """
    pairs: dict[str, str] = {}
    for part in split_concepts(_NEXT_OPTION.sub(";", cell)):
        match = next(filter(None, (each.fullmatch(part) for each in _PAIRS)), None)
        if match is None or pairs.setdefault(match[1], match[2]) != match[2]:
            return None
    return tuple(pairs.items())


def join_misconceptions(pairs: Iterable[tuple[str, str]]) -> str:
    """The inverse of `split_misconceptions`."""
    return "; ".join(join_concepts([f"{option}: {error}"]) for option, error in pairs)


def editable_cells(exercise: Exercise) -> dict[str, str]:
    """By column, the text of each cell that a checksum covers."""
    return {
        "concepts": join_concepts(exercise.concepts),
        "text": exercise.text,
        "answer": exercise.answer,
        "facility": to_text(exercise.facility),
        "likeliest_wrong": exercise.likeliest_wrong,
        "misconceptions": join_misconceptions(exercise.misconceptions),
    }


def digest(text: str) -> str:
    """A short hash, which the spacing doesn't change."""
    return hashlib.sha256("".join(text.split()).encode(errors="replace")).hexdigest()[:6]


def split_checksum(cell: str) -> dict[str, str]:
    """By column, the digest of what `annotate` wrote there."""
    return dict(re.findall(r"(\w+)=(\w+)", cell))


def facility_edited(facility: object, checksum: str) -> bool:
    """Whether someone has typed this facility over the one that `annotate` wrote."""
    written = split_checksum(checksum).get("facility")
    return written is not None and written != digest(to_text(facility))
