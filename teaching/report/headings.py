"""Short headings for long names. Names that differ get headings that differ."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import zip_longest

from ...records import Exercise

_LINE = 24  # characters


def abbreviations(names: Iterable[str], most: int) -> dict[str, str]:
    """Each name in about `most` characters: its start, its end, and what tells it from others."""
    half, third = most // 2, most // 3
    alike: dict[str, list[str]] = defaultdict(list)
    for name in dict.fromkeys(names):
        alike[name if len(name) <= most else f"{name[:half]}…{name[1 - half :]}"].append(name)
    found = {}
    for short, group in alike.items():
        if len(group) == 1:
            found[group[0]] = short
            continue
        shared = next(n for n, letters in enumerate(zip_longest(*group)) if len(set(letters)) > 1)
        space = group[0].find(" ", max(shared - half, third), shared)
        start = space + 1 if space >= 0 else max(shared - third, third)
        ends = [f"{name[:third]}…{_cut(name[start:], most - third)}" for name in group]
        found.update(zip(group, ends if len(set(ends)) == len(group) else group, strict=True))
    return found


def exercise_headings(exercises: list[Exercise]) -> list[str]:
    """An id that starts with its quiz's name has that on one line, and its number on the next."""
    parts = [
        (each.quiz, each.id.removeprefix(f"{each.quiz}: "))
        if each.quiz and each.id.startswith(f"{each.quiz}: ") and len(each.id) > _LINE
        else ("", each.id)
        for each in exercises
    ]
    quizzes = abbreviations((quiz for quiz, _ in parts), _LINE)
    own = abbreviations((name for _, name in parts), 2 * _LINE)
    return [f"{quizzes[quiz]}\n{own[name]}".strip() for quiz, name in parts]


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"
