"""Changing a course: its exercises, its clock or its model."""

import secrets
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

from sqlalchemy import Connection, bindparam, func, select, text

from .catalog import Item
from .course import Span
from .courses import ITEMS
from .errors import Conflict
from .rows import AnswerRow, ExerciseRow
from .tables import answers, courses, exercises, fits, students

_AT_ONCE = 5000  # ids in one query
_REVISE = text(
    "INSERT INTO whykt_courses (course, revision, erasures) VALUES (:course, 1, 0) "
    "ON CONFLICT (course) DO UPDATE SET revision = whykt_courses.revision + 1 "
    "RETURNING revision, earliest, later"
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
        self._number, *span = connection.execute(_REVISE, {"course": course}).one()
        self.span = Span(*span)

    def list_exercises(self, rows: Sequence[ExerciseRow]) -> None:
        items = self._items(row.exercise for row in rows)
        last = select(func.max(exercises.c.place)).where(exercises.c.course == self._course)
        places = count((self._connection.scalar(last) or 0) + 1)
        for row in rows:
            item = items[row.exercise]
            items[row.exercise] = item._replace(**row.changes(), place=item.place or next(places))
        self._put(items.values())

    def cover(self, rows: Sequence[AnswerRow]) -> None:
        """Take in what these answers say of the exercises and the clock."""
        before = self._items(row.exercise for row in rows)
        items = dict(before)
        for tags in dict.fromkeys(row.tags() for row in rows):
            item = items[tags.exercise]
            if item.quiz and tags.quiz not in ("", item.quiz):
                cause = f"Exercise {item.exercise!r} is in quiz {item.quiz!r}, not {tags.quiz!r}."
                raise Conflict(f"{cause} Give each quiz's exercises ids of their own.")
            items[tags.exercise] = item.answered(tags)
        self._put(item for name, item in items.items() if item != before[name])
        self.retime([], [row.time for row in rows])

    def retime(self, gone: Iterable[float | None], added: Iterable[float | None] = ()) -> None:
        """Keep the span true, once answers with these times have gone or been added."""
        span = self.span.covering(added)
        if set(self.span).intersection(gone) - {None}:
            ends = select(func.min(answers.c.time), func.max(answers.c.time)).join(students)
            counted = ends.where(students.c.course == self._course, ~answers.c.void)
            span = Span(*self._connection.execute(counted).one())
        if span != self.span:
            self._set(**span._asdict())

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
        wanted = list(items)
        for start in range(0, len(wanted), _AT_ONCE):
            some = {"course": self._course, "names": wanted[start : start + _AT_ONCE]}
            items |= {row.exercise: Item(*row) for row in self._connection.execute(_NAMED, some)}
        return items

    def _put(self, items: Iterable[Item]) -> None:
        about = {"course": self._course, "revision": self._number}
        if rows := [item._asdict() | about for item in items]:
            self._connection.execute(_PUT, rows)
