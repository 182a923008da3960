"""Checks of a bank's tags: names that are nearly the same, and exercises under the wrong topic."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations
from string import ascii_lowercase

import numpy as np

from ...records import Log
from ...retrieval.embedder import DEFAULT_EMBEDDER
from ...retrieval.index import ExerciseIndex
from ...utils.arrays import Floats
from .similarity import ExerciseVectors, Tags, has_evidence, tokens

_FEWEST_EXERCISES = 3  # that show what a topic is like
_POOR_FIT = 0.25  # as a share of the fit to the better topic
_GOOD_FIT = 0.75  # as a share of the mean fit of that topic's own exercises
_LEAST_SIMILARITY = 0.2
_NAMED = 0.9  # an exercise whose text has this much of its topic's name is no misfit
_SHORTEST_TYPO = 6  # letters; shorter words one letter apart are usually different words
_IGNORED = frozenset(["the", "and", "of", *"&-–—:,.()/'’\"、。的"])
_TWO_PARTS = re.compile(r"(?<!\d)[:,：，]|[(（&]| (?:[-–—]|of|and) ", re.IGNORECASE)


@dataclass(frozen=True)
class Misfit:
    """An exercise that fits its topic in neither text nor answers.

    Attributes:
        exercise: Its id.
        topic: Its topic, or the closest of them if it has several.
        better: The topic that it fits.
    """

    exercise: str
    topic: str
    better: str


@dataclass(frozen=True)
class TagFindings:
    """What a teacher should look at in a bank's tags.

    Attributes:
        near_duplicates: Pairs of names for what seems one topic, the more used name first.
        misfits: The exercises that seem wrongly tagged, in the bank's order.
    """

    near_duplicates: list[tuple[str, str]]
    misfits: list[Misfit]


def check_tags(log: Log, embedder: str = DEFAULT_EMBEDDER) -> TagFindings:
    """Find the tags that are probably mistakes.

    Args:
        log: The bank, with or without texts and answers.
        embedder: The hub name or folder of a sentence-transformer.
    """
    uses = Counter(name for exercise in log.bank for name in exercise.concepts)
    duplicates = _near_duplicates(uses)
    if sum(count >= _FEWEST_EXERCISES for count in uses.values()) < 2:
        return TagFindings(duplicates, [])
    misfits = [
        misfit
        for misfit in _misfits(ExerciseVectors.of(log, ExerciseIndex(embedder)))
        if not {(misfit.topic, misfit.better), (misfit.better, misfit.topic)} & set(duplicates)
    ]
    return TagFindings(duplicates, sorted(misfits, key=lambda m: log.bank.codes[m.exercise]))


def _near_duplicates(uses: Counter[str]) -> list[tuple[str, str]]:
    """Names that differ in case, punctuation, plurals, the order of two parts, or one typo."""
    names = sorted(uses, key=lambda name: (-uses[name], name))
    by_key = defaultdict[str, set[int]](set)
    for rank, name in enumerate(names):
        for parts in (split := _TWO_PARTS.split(name, maxsplit=1), split[::-1]):
            by_key[_key(_words(" ".join(parts)))].add(rank)
    by_key.pop("", None)
    pairs = {pair for ranks in by_key.values() for pair in combinations(sorted(ranks), 2)}
    # A changed letter often makes another word, as in alkane and alkene, so it is a typo only in a
    # name that is used once, of a name that is used often.
    often = {rank for rank, name in enumerate(names) if uses[name] >= _FEWEST_EXERCISES}
    for rank, name in enumerate(names):
        found = {other for key in _edits(name, _drop_or_swap) for other in by_key.get(key, ())}
        if uses[name] == 1:
            found |= {
                other for key in _edits(name, _change) for other in by_key.get(key, ())
            } & often
        pairs |= {(min(rank, other), max(rank, other)) for other in found - {rank}}
    return [(names[first], names[second]) for first, second in sorted(pairs)]


def _words(name: str) -> list[str]:
    """The words that count, with -ize spelt -ise."""
    spelt = (re.sub("(?<=...[iy])z(?=[aei])", "s", token) for token in tokens(name))
    return [word for word in spelt if word not in _IGNORED]


def _key(words: list[str]) -> str:
    """The words without spaces, except that 1.2 stays apart from 12."""
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(words))


def _edits(name: str, edit: Callable[[str, str], list[str]]) -> Iterator[str]:
    """The name's keys after an `edit` of two adjacent letters in a long word, not of its first."""
    words = _words(name)
    for place, word in enumerate(words):
        if len(word) >= _SHORTEST_TYPO and word.isalpha():
            for at in range(1, len(word) - 1):
                for letters in edit(word[at], word[at + 1]):
                    edited = word[:at] + letters + word[at + 2 :]
                    yield _key([*words[:place], edited, *words[place + 1 :]])


def _drop_or_swap(first: str, second: str) -> list[str]:
    return [second, second + first]


def _change(_: str, second: str) -> list[str]:
    return [letter + second for letter in ascii_lowercase]


def _misfits(vectors: ExerciseVectors) -> Iterator[Misfit]:
    tags = Tags.of(vectors.exercises)
    sizes = tags.matrix.sum(axis=0)
    combined = _fit(vectors.combined, tags)
    views = [(has_evidence(v), _fit(v, tags)) for v in (vectors.text, vectors.answers) if v.any()]
    typical = (tags.matrix * combined).sum(axis=0) / sizes
    enough = np.maximum(_GOOD_FIT * typical, _LEAST_SIMILARITY)
    mentions = tags.mentions(vectors.exercises)
    for row, own in enumerate(np.split(tags.matrix.indices, tags.matrix.indptr[1:-1])):
        large = own[sizes[own] >= _FEWEST_EXERCISES]
        fits = np.flatnonzero((combined[row] > enough) & (sizes >= _FEWEST_EXERCISES))
        if not len(large) or not len(fits) or mentions[row, own].max() > _NAMED:
            continue
        # The mean similarity among each topic's other exercises. A miscellany has no misfits.
        cohesion = (sizes[large] * typical[large] - 2 * combined[row, large]) / (sizes[large] - 2)
        if cohesion.max() < _LEAST_SIMILARITY:
            continue
        topic, better = own[combined[row, own].argmax()], fits[combined[row, fits].argmax()]
        evidence = [fit[row] for present, fit in views if present[row]]
        if all(max(fit[own].max(), 0) < _POOR_FIT * fit[better] for fit in evidence):
            yield Misfit(vectors.exercises[row].id, tags.names[topic], tags.names[better])


def _fit(vectors: Floats, tags: Tags) -> Floats:
    """Exercises by topics: the mean similarity to the topic's other exercises."""
    sizes = tags.matrix.sum(axis=0)
    means = vectors @ (vectors.T @ tags.matrix / sizes)
    rows, own = tags.matrix.nonzero()
    others = means[rows, own] * sizes[own] - (vectors**2).sum(axis=1)[rows]
    means[rows, own] = others / np.maximum(sizes[own] - 1, 1)
    return means
