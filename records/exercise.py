"""Exercises, their concepts, and the bank that numbers both."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..utils.arrays import Ints, offsets

# Three letters in a row, or one letter of a script that packs a word into one or two.
_WORD = re.compile(r"[^\W\d_]{3}|[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")


def has_words(name: str) -> bool:
    """Whether a name holds a word, unlike a bare id such as 143 or c7."""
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
    """A question.

    Attributes:
        id: Its name in the log.
        concepts: What it practises. Empty if nobody has tagged it.
        text: The question as the student saw it.
        answer: Its answer key.
        quiz: The quiz, file or sheet that it came in.
        sitting: Whether that quiz is answered in one go, so that the order of its questions is not
            a sequence of learning.
        tests: The tests of a programming exercise.
        facility: The share of students who are expected to get it right at a first try.
        facility_trust: How far that is believed before any answer: 1 for an author's value.
        likeliest_wrong: The wrong option that is expected most often.
        misconceptions: Pairs of a wrong option and the error behind it.

    Example:
        >>> Exercise("q1", ("Fractions",), text="What is 1/2 + 1/4?", answer="3/4").concepts
        ('Fractions',)
    """

    id: str
    concepts: tuple[str, ...] = ()
    text: str = ""
    answer: str = ""
    quiz: str = ""
    sitting: bool = False
    tests: tuple[TestCase, ...] = ()
    # `Log.digest` hashes the repr, and stored comparisons hold digests of the fields above.
    facility: float | None = field(default=None, repr=False)
    facility_trust: float = field(default=1.0, repr=False)
    likeliest_wrong: str = field(default="", repr=False)
    misconceptions: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    @property
    def annotations(self) -> tuple[object, ...]:
        """The last four fields, or nothing if they are blank."""
        if self.facility is None and not (self.likeliest_wrong or self.misconceptions):
            return ()
        return self.facility, self.facility_trust, self.likeliest_wrong, self.misconceptions

    @property
    def has_named_concepts(self) -> bool:
        """Whether its concepts are words rather than bare ids."""
        return any(map(has_words, self.concepts))


@dataclass(frozen=True, slots=True)
class Concept:
    """Something to master. An exercise with no tag is a concept of its own, not `tagged`."""

    name: str
    tagged: bool = True


class Bank:
    """The exercises of a log. An exercise's or a concept's code is its position here.

    Args:
        exercises: The exercises, in order.
        links: Pairs of concept names, each from a prerequisite to a concept that builds on it.

    Example:
        >>> bank = Bank([Exercise("q1", ("Sums",)), Exercise("q2")])
        >>> bank.codes["q2"], [concept.name for concept in bank.concepts]
        (1, ['Sums', 'q2'])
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

    @cached_property
    def has_sittings(self) -> bool:
        return any(exercise.sitting for exercise in self)

    @cached_property
    def has_misconceptions(self) -> bool:
        return any(exercise.misconceptions for exercise in self)

    @cached_property
    def neighbours(self) -> dict[str, list[tuple[str, bool]]]:
        """For each linked concept: the other end of each link, and if that is the prerequisite."""
        found: dict[str, list[tuple[str, bool]]] = {}
        for earlier, later in sorted(set(self.links)):
            if earlier != later:
                found.setdefault(earlier, []).append((later, False))
                found.setdefault(later, []).append((earlier, True))
        return found

    def with_quiz_topics(self) -> "Bank":
        """The bank in which an exercise with no concept has its quiz's name as one."""
        if all(each.concepts or not each.quiz for each in self):
            return self
        untagged = {each.id for each in self if each.quiz and not each.concepts}
        exercises = (replace(e, concepts=(e.quiz,)) if e.id in untagged else e for e in self)
        return Bank(exercises, self.links)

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
