"""A course's exercises and links, as they are held in memory."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..records import Bank, Exercise, Log
from ..records.annotations import split_misconceptions
from ..records.cell_text import natural_key, split_concepts

Link = tuple[str, str]  # a prerequisite, and a concept that builds on it


class StoredExercise(NamedTuple):
    """An exercise as the database has it. Concepts are names with `;` between them.

    Attributes:
        place: Its position in the course's list; None if only answers have named it.
        concepts: Those that `/exercises` gave it. They outrank `logged`.
        logged: The concepts that answers gave it; None until it is first answered.
    """

    exercise: str
    place: int | None = None
    concepts: str = ""
    logged: str | None = None
    text: str = ""
    answer: str = ""
    quiz: str = ""
    sitting: bool = False
    retired: bool = False
    facility: float | None = None
    facility_trust: float | None = None
    likeliest_wrong: str = ""
    misconceptions: str = ""

    def as_exercise(self) -> Exercise:
        """The exercise as models see it."""
        concepts = split_concepts(self.concepts or self.logged or "")
        return Exercise(
            self.exercise,
            concepts,
            self.text,
            self.answer,
            self.quiz,
            self.sitting,
            facility=self.facility,
            facility_trust=1.0 if self.facility_trust is None else self.facility_trust,
            likeliest_wrong=self.likeliest_wrong,
            misconceptions=split_misconceptions(self.misconceptions) or (),
        )


@dataclass(frozen=True, eq=False)
class ExerciseCatalog:
    """The exercises of a course. Unlike a `Bank`, it takes in another one at little cost.

    Attributes:
        stored: The database's rows, by id.
        exercises: The same, as models see them.
        concepts: Every concept that an exercise has, or has had.
        stored_links: The database's links, in order.
    """

    stored: Mapping[str, StoredExercise] = field(default_factory=dict)
    exercises: Mapping[str, Exercise] = field(default_factory=dict)
    concepts: frozenset[str] = frozenset()
    stored_links: tuple[Link, ...] = ()

    @cached_property
    def links(self) -> tuple[Link, ...]:
        """The links that count: as in a file, those between concepts that exercises now have."""
        if not self.stored_links:
            return ()
        known = Bank(self.exercises.values()).concept_codes
        return tuple(link for link in self.stored_links if link[0] in known and link[1] in known)

    @cached_property
    def bank(self) -> Bank:
        """In the order of a file's: the listed exercises as listed, and then the rest by id."""
        places = {name: row.place for name, row in self.stored.items() if row.place is not None}
        names = sorted(places, key=places.__getitem__)
        names += sorted(self.stored.keys() - places.keys(), key=natural_key)
        return Bank((self.exercises[name] for name in names), self.links)

    @cached_property
    def retired(self) -> list[str]:
        """The ids of the exercises that are no longer recommended."""
        return [name for name, row in self.stored.items() if row.retired]

    def unconfirmed(self, log: Log) -> list[str]:
        """The ids that may be mistakes: not listed, and answered by at most one student of `log`.

        If all exercises are like that, as with a course's first student, none is singled out.
        """
        student_counts = np.bincount(log.exercise[~log.again], minlength=len(log.bank))
        names = [
            exercise.id
            for exercise, count in zip(log.bank, student_counts, strict=True)
            if count < 2 and self.stored[exercise.id].place is None
        ]
        return names if len(names) < len(log.bank) else []

    def updated(
        self, rows: Iterable[StoredExercise], links: tuple[Link, ...]
    ) -> tuple["ExerciseCatalog", bool]:
        """A catalog with these rows added, and with these links in place of its own.

        Returns:
            The catalog, and whether the links or any exercise that was here before have changed.
        """
        stored = {row.exercise: row for row in rows}
        if not stored and links == self.stored_links:
            return self, False
        exercises = {name: row.as_exercise() for name, row in stored.items()}
        concepts = {name for each in exercises.values() for name in each.concepts} - self.concepts
        catalog = ExerciseCatalog(
            {**self.stored, **stored},
            {**self.exercises, **exercises},
            self.concepts | concepts,
            links,
        )
        if catalog.links != self.links:
            return catalog, True
        affected = (name for name in (*stored, *concepts) if name in self.exercises)
        return catalog, any(catalog.standalone(name) != self.standalone(name) for name in affected)

    def standalone(self, name: str) -> Exercise:
        """An exercise that has the same concepts in any bank as in the course's whole bank.

        An untagged exercise is its own concept, and a bank renames that concept if another
        exercise has a tag of the same name.
        """
        exercise = self.exercises[name]
        if exercise.concepts or name not in self.concepts:
            return exercise
        return replace(exercise, concepts=(self.bank.concepts_of(exercise)[0].name,))
