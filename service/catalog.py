"""A course's exercises."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from ..records import Bank, Exercise
from ..records.spelling import natural, split_concepts


class Item(NamedTuple):
    """An exercise as it is stored."""

    exercise: str
    place: int | None = None
    concepts: str = ""
    logged: str | None = None
    text: str = ""
    answer: str = ""
    quiz: str = ""
    sitting: bool = False
    retired: bool = False

    def read(self) -> Exercise:
        concepts = split_concepts(self.concepts or self.logged or "")
        return Exercise(self.exercise, concepts, self.text, self.answer, self.quiz, self.sitting)


@dataclass(frozen=True, eq=False)
class Catalog:
    """Unlike a `Bank`, it takes in another exercise at little cost."""

    items: Mapping[str, Item] = field(default_factory=dict)
    exercises: Mapping[str, Exercise] = field(default_factory=dict)
    tags: frozenset[str] = frozenset()

    @cached_property
    def bank(self) -> Bank:
        """As in a log: the listed exercises in their order, then the rest by id."""
        listed = [item for item in self.items.values() if item.place is not None]
        names = [item.exercise for item in sorted(listed, key=lambda item: item.place or 0)]
        names += sorted(self.items.keys() - names, key=natural)
        return Bank(map(self.exercises.__getitem__, names))

    @cached_property
    def retired(self) -> list[str]:
        return [item.exercise for item in self.items.values() if item.retired]

    def updated(self, items: Iterable[Item]) -> tuple["Catalog", bool]:
        """With these items; and whether that changes any exercise that was here before."""
        if not (new := {item.exercise: item for item in items}):
            return self, False
        read = {name: item.read() for name, item in new.items()}
        tags = {tag for each in read.values() for tag in each.concepts} - self.tags
        catalog = Catalog({**self.items, **new}, {**self.exercises, **read}, self.tags | tags)
        touched = filter(self.exercises.__contains__, (*new, *tags))
        return catalog, any(catalog.apart(name) != self.apart(name) for name in touched)

    def apart(self, name: str) -> Exercise:
        """For use outside the bank, in which an untagged exercise's concept gives way to a tag."""
        exercise = self.exercises[name]
        if exercise.concepts or name not in self.tags:
            return exercise
        return replace(exercise, concepts=(self.bank.concepts_of(exercise)[0].name,))

    def rows(self) -> list[dict[str, Any]]:
        """As a table of exercises."""
        return [
            {"exercise": each.id}
            | {name: getattr(each, name) for name in ("concepts", "text", "answer", "quiz")}
            | {"sitting": each.sitting, "retired": self.items[each.id].retired}
            for each in self.bank
        ]
