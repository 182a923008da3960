"""Changing a course: its exercises or its model."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any

from sqlalchemy import Connection, bindparam, func, select, text

from .catalog import Item
from .course_store import ITEMS
from .database import in_batches
from .request_schemas import AnswerRow, ExerciseRow
from .tables import courses, exercises, fits
from .tagging import tag_exercises

_REVISE = text(
    "INSERT INTO whykt_courses (course, revision, erasures) VALUES (:course, 1, 0) "
    "ON CONFLICT (course) DO UPDATE SET revision = whykt_courses.revision + 1 "
    "RETURNING revision"
)
_CHANGED = [name for name in (*Item._fields, "revision") if name != "exercise"]
_PUT = text(
    f"INSERT INTO whykt_exercises (course, exercise, {', '.join(_CHANGED)}) "
    f"VALUES (:course, :exercise, :{', :'.join(_CHANGED)}) ON CONFLICT (course, exercise) "
    f"DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in _CHANGED)}"
)
_NAMED = ITEMS.where(exercises.c.exercise.in_(bindparam("names", expanding=True)))


class Revision:
    """A change to a course. It holds the course's lock until the transaction ends."""

    def __init__(self, connection: Connection, course: str) -> None:
        self._connection, self._course = connection, course
        self._number = connection.execute(_REVISE, {"course": course}).scalar_one()

    def list_exercises(self, rows: Sequence[ExerciseRow]) -> None:
        items = self._items(row.exercise for row in rows)
        last = select(func.max(exercises.c.place)).where(exercises.c.course == self._course)
        places = count((self._connection.scalar(last) or 0) + 1)
        for row in rows:
            item = items[row.exercise]
            items[row.exercise] = item._replace(**row.changes(), place=item.place or next(places))
        self._put(items.values())

    def tag(self, rows: Sequence[AnswerRow], student_keys: Mapping[str, str]) -> list[str]:
        """Take in what these answers say of their exercises. Returns notes for the caller."""
        items = self._items(row.exercise for row in rows)
        changed, notes = tag_exercises(self._connection, self._course, items, rows, student_keys)
        self._put(changed)
        return notes

    def use_model(self, file: bytes | None) -> None:
        self._connection.execute(fits.delete().where(fits.c.course == self._course))
        if file:
            self._connection.execute(fits.insert().values(course=self._course, file=file))
        self._set(fit=secrets.token_hex(6) if file else None)

    def note_erasure(self) -> None:
        self._set(erasures=courses.c.erasures + 1)

    def _set(self, **values: Any) -> None:
        self._connection.execute(
            courses.update().where(courses.c.course == self._course).values(values)
        )

    def _items(self, names: Iterable[str]) -> dict[str, Item]:
        items = {name: Item(name) for name in names}
        for batch in in_batches(list(items)):
            some = {"course": self._course, "names": batch}
            items |= {row.exercise: Item(*row) for row in self._connection.execute(_NAMED, some)}
        return items

    def _put(self, items: Iterable[Item]) -> None:
        about = {"course": self._course, "revision": self._number}
        if rows := [item._asdict() | about for item in items]:
            self._connection.execute(_PUT, rows)
