"""Exercises, their concepts, and the bank that numbers both."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Ints, offsets

# Three letters in a row, or one letter of a script that packs a word into one or two.
_WORD = re.compile(r"[^\W\d_]{3}|[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")


def has_words(name: str) -> bool:
    """Whether a name says something, unlike a bare id such as 143 or c7."""
    return _WORD.search(name) is not None


@dataclass(frozen=True, slots=True)
class TestCase:
    """One test of a programming exercise: what a program is given, and what it should print."""

    __test__ = False  # or pytest would collect it

    name: str
    input: str = ""
    output: str = ""


@dataclass(frozen=True, slots=True)
class Exercise:
    """A question. `concepts` is empty when nobody has tagged it.

    `quiz` names the file or sheet that it came in. `sitting` says that the quiz was answered in
    one go, so that the order of its questions is no sequence of learning.
    """

    id: str
    concepts: tuple[str, ...] = ()
    text: str = ""
    answer: str = ""
    quiz: str = ""
    sitting: bool = False
    tests: tuple[TestCase, ...] = ()

    @property
    def has_named_concepts(self) -> bool:
        """Whether its concepts are words rather than bare ids."""
        return any(map(has_words, self.concepts))


@dataclass(frozen=True, slots=True)
class Concept:
    """Something to master: a tag, or an untagged exercise standing as its own."""

    name: str
    tagged: bool = True


class Bank:
    """The exercises of a log. An exercise's or a concept's code is its position here.

    `links` are pairs of concept names, each from a prerequisite to what builds on it.
    """

    def __init__(
        self, exercises: Iterable[Exercise], links: Iterable[tuple[str, str]] = ()
    ) -> None:
        self.links = tuple(links)
        self.exercises = tuple(exercises)
        self.codes = {exercise.id: code for code, exercise in enumerate(self.exercises)}

    def __len__(self) -> int:
        return len(self.exercises)

    def __iter__(self) -> Iterator[Exercise]:
        return iter(self.exercises)

    def __getitem__(self, code: int | np.integer) -> Exercise:
        return self.exercises[code]

    @cached_property
    def concepts(self) -> tuple[Concept, ...]:
        """Every concept, sorted by name."""
        found = {concept for exercise in self for concept in self.concepts_of(exercise)}
        return tuple(sorted(found, key=lambda concept: concept.name))

    @cached_property
    def concept_codes(self) -> dict[str, int]:
        return {concept.name: code for code, concept in enumerate(self.concepts)}

    @cached_property
    def q_matrix(self) -> tuple[Ints, Ints]:
        """`(starts, codes)`: exercise `e` has the concepts `codes[starts[e]:starts[e + 1]]`."""
        rows = [[self.concept_codes[c.name] for c in self.concepts_of(e)] for e in self]
        codes = np.array([code for row in rows for code in row], dtype=np.int64)
        return offsets([len(row) for row in rows]), codes

    def concepts_of(self, exercise: Exercise) -> tuple[Concept, ...]:
        """An exercise's concepts, never empty."""
        if exercise.concepts:
            return tuple(Concept(name) for name in exercise.concepts)
        name = exercise.id
        while name in self._tags:
            name = f"exercise {name}"
        return (Concept(name, tagged=False),)

    @cached_property
    def _tags(self) -> frozenset[str]:
        return frozenset(name for exercise in self for name in exercise.concepts)
