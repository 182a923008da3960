"""Courses in the database: reading them, changing them, and this process's copies."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from threading import Lock
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, select, text

from .. import models
from ..models import Predictor
from ..records import Exercise, InputError, WhyktError
from .catalog import ExerciseCatalog, Link, StoredExercise
from .database import Database, in_batches
from .errors import NotFoundError
from .request_schemas import AnswerRow, ExerciseRow
from .tables import courses, exercises, fits, links
from .tagging import tag_exercises

MOST_COURSES = 64  # held in memory

_COURSE = select(courses).where(courses.c.course == bindparam("course"))
_EXERCISES = select(*exercises.c[StoredExercise._fields]).where(
    exercises.c.course == bindparam("course")
)
_CHANGED_EXERCISES = _EXERCISES.where(exercises.c.revision > bindparam("revision"))
_NAMED_EXERCISES = _EXERCISES.where(exercises.c.exercise.in_(bindparam("names", expanding=True)))
_LINKS = select(links.c.prerequisite, links.c.concept).where(links.c.course == bindparam("course"))
_NEXT_REVISION = text("""
    INSERT INTO whykt_courses (course, revision, erasures) VALUES (:course, 1, 0)
    ON CONFLICT (course) DO UPDATE SET revision = whykt_courses.revision + 1
    RETURNING revision
""")
_SAVE_EXERCISE = text("""
    INSERT INTO whykt_exercises (
        course, exercise, revision, place, concepts, logged, text, answer, quiz,
        sitting, retired, facility, facility_trust, likeliest_wrong, misconceptions
    ) VALUES (
        :course, :exercise, :revision, :place, :concepts, :logged, :text, :answer, :quiz,
        :sitting, :retired, :facility, :facility_trust, :likeliest_wrong, :misconceptions
    )
    ON CONFLICT (course, exercise) DO UPDATE SET
        revision = excluded.revision, place = excluded.place, concepts = excluded.concepts,
        logged = excluded.logged, text = excluded.text, answer = excluded.answer,
        quiz = excluded.quiz, sitting = excluded.sitting, retired = excluded.retired,
        facility = excluded.facility, facility_trust = excluded.facility_trust,
        likeliest_wrong = excluded.likeliest_wrong, misconceptions = excluded.misconceptions
""")


@dataclass(frozen=True, eq=False)
class CourseState:
    """A course at one revision: its exercises, its links and its model.

    Attributes:
        fit: The id of the refit that `model` is; None for the model that the service started from.
        revision: Rises with every change but a plain new answer.
        erasures: How many students have been erased.
        generation: The same object for as long as students' cached states stay valid, which is
            until the model, a link or an existing exercise changes.
    """

    name: str
    model: Predictor
    fit: str | None = None
    revision: int = 0
    erasures: int = 0
    catalog: ExerciseCatalog = field(default_factory=ExerciseCatalog)
    generation: object = field(default_factory=object)

    def exercise(self, name: str) -> Exercise:
        """The exercise with this id. Raises `NotFoundError` if there is none."""
        if name not in self.catalog.exercises:
            raise NotFoundError(
                f"No exercise {name!r} in course {self.name!r}. Post it to /exercises."
            )
        return self.catalog.exercises[name]


@dataclass
class _CourseSlot:
    state: CourseState
    lock: Lock = field(default_factory=Lock)


class CourseStore:
    """Reads courses, and keeps those that were used last in memory.

    Args:
        database: Where the courses are.
        starting_model: The model of a course that has no refit.
    """

    def __init__(self, database: Database, starting_model: Predictor) -> None:
        self._database = database
        self._starting_model = starting_model
        self._slot = lru_cache(MOST_COURSES)(
            lambda name: _CourseSlot(CourseState(name, starting_model))
        )

    def cached(self, name: str) -> CourseState:
        """The copy in memory, which may be out of date or empty. It costs no query."""
        return self._slot(name).state

    def current(self, name: str, revision: int | None = None) -> CourseState:
        """The course as it is now. One that nothing has been posted to is empty.

        Args:
            name: The course's name.
            revision: The course's revision, if it was just read. That may spare a query.
        """
        slot = self._slot(name)
        if revision is not None and slot.state.revision >= revision:
            return slot.state
        with slot.lock:
            for row in self._database.read(_COURSE, {"course": name}):
                if row.revision != slot.state.revision:
                    slot.state = self._updated(slot.state, row)
            return slot.state

    def load_model(self, file: bytes) -> Predictor:
        """The model in a model file's content, with the service's embedder."""
        model = models.from_bytes(file)
        model.embedder = self._starting_model.embedder
        return model

    def _updated(self, old: CourseState, row: Row) -> CourseState:
        since = {"course": old.name, "revision": old.revision}
        changed = self._database.read(_CHANGED_EXERCISES, since)
        catalog, retagged = old.catalog.updated(
            map(StoredExercise._make, changed), _read_links(self._database, old.name)
        )
        refitted = row.fit != old.fit
        return CourseState(
            name=old.name,
            model=self._stored_model(old.name) if refitted else old.model,
            fit=row.fit,
            revision=row.revision,
            erasures=row.erasures,
            catalog=catalog,
            generation=object() if retagged or refitted else old.generation,
        )

    def _stored_model(self, name: str) -> Predictor:
        rows = self._database.read(select(fits.c.file).where(fits.c.course == name))
        if not rows:
            return self._starting_model
        try:
            return self.load_model(rows[0].file)
        except InputError:
            raise WhyktError(
                f"The refit of course {name!r} is damaged, or needs a package or a newer whykt. "
                "Replace it with POST /fit, or drop it with DELETE /fit."
            ) from None


class CourseUpdate:
    """A change to a course. Making one raises the course's revision, and takes its lock.

    Args:
        connection: A transaction from `Database.writing`. The lock is held until it ends.
        course: The course's name. The course is created if it is new.
    """

    def __init__(self, connection: Connection, course: str) -> None:
        self._connection = connection
        self._course = course
        self._revision = connection.execute(_NEXT_REVISION, {"course": course}).scalar_one()

    def list_exercises(self, rows: Sequence[ExerciseRow]) -> None:
        """Add these exercises to the course's list, or change the columns that they give."""
        stored = self._read_exercises(row.exercise for row in rows)
        last_place = select(func.max(exercises.c.place)).where(exercises.c.course == self._course)
        places = count((self._connection.scalar(last_place) or 0) + 1)
        for row in rows:
            old = stored[row.exercise]
            stored[row.exercise] = old._replace(**row.changes(), place=old.place or next(places))
        self._save_exercises(stored.values())

    def tag_exercises(
        self, rows: Sequence[AnswerRow], student_keys: Mapping[str, str]
    ) -> list[str]:
        """Take in what these answers say of their exercises. Returns notes for the caller."""
        stored = self._read_exercises(row.exercise for row in rows)
        changed, notes = tag_exercises(self._connection, self._course, stored, rows, student_keys)
        self._save_exercises(changed)
        return notes

    def replace_links(self, new_links: Iterable[Link]) -> None:
        """Store these links in place of all that the course had."""
        self._connection.execute(links.delete().where(links.c.course == self._course))
        rows = [
            {"course": self._course, "place": place, "prerequisite": before, "concept": after}
            for place, (before, after) in enumerate(new_links)
        ]
        if rows:
            self._connection.execute(links.insert(), rows)

    def use_model(self, file: bytes | None) -> None:
        """Store the content of a model file. With None, go back to the starting model."""
        self._connection.execute(fits.delete().where(fits.c.course == self._course))
        if file:
            self._connection.execute(fits.insert().values(course=self._course, file=file))
        self._set(fit=secrets.token_hex(6) if file else None)

    def count_erasure(self) -> None:
        """Make every server drop its copy of the class."""
        self._set(erasures=courses.c.erasures + 1)

    def _set(self, **values: Any) -> None:
        this_course = courses.update().where(courses.c.course == self._course)
        self._connection.execute(this_course.values(values))

    def _read_exercises(self, names: Iterable[str]) -> dict[str, StoredExercise]:
        """By id, with a blank one for each that is new."""
        stored = {name: StoredExercise(name) for name in names}
        for batch in in_batches(list(stored)):
            wanted = {"course": self._course, "names": batch}
            for row in self._connection.execute(_NAMED_EXERCISES, wanted):
                stored[row.exercise] = StoredExercise._make(row)
        return stored

    def _save_exercises(self, changed: Iterable[StoredExercise]) -> None:
        shared = {"course": self._course, "revision": self._revision}
        if rows := [exercise._asdict() | shared for exercise in changed]:
            self._connection.execute(_SAVE_EXERCISE, rows)


def read_catalog(database: Database, course: str) -> ExerciseCatalog:
    """A course's exercises and links as they are now, read without its model or any cache."""
    rows = database.read(_EXERCISES, {"course": course})
    catalog, _ = ExerciseCatalog().updated(
        map(StoredExercise._make, rows), _read_links(database, course)
    )
    return catalog


def _read_links(database: Database, course: str) -> tuple[Link, ...]:
    rows = database.read(_LINKS, {"course": course})
    return tuple(sorted((row.prerequisite, row.concept) for row in rows))
