"""Classes in the database: their files, the teacher's tags, and corrected levels."""

import json
import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from sqlalchemy import Connection, select

from ...models.mastery.ratings import Rating
from ..answer_store import student_numbers
from ..catalog import ExerciseCatalog
from ..course_store import CourseUpdate, read_catalog
from ..database import Database, in_batches
from ..errors import NotFoundError, RequestError
from ..tables import class_files, classes, courses, exercises, ratings, students

MOST_FILES = 200  # in one class


@dataclass(frozen=True)
class StoredClass:
    """All that is stored of a class.

    Attributes:
        id: The name of its course, which is random.
        title: What the teacher calls it.
        files: The content of each, by name.
        reading: Keywords for `read_log`.
        plans: The corrected plans, as the tables of a file for `--layout`.
        tags: The exercises that the teacher has edited, and links between renamed topics.
        ratings: The corrected levels, by student's id.
        students: Those who have a corrected level or a number, even if no file has them now.
    """

    id: str
    title: str
    files: Mapping[str, bytes]
    reading: Mapping[str, Any]
    plans: Sequence[dict[str, Any]]
    tags: ExerciseCatalog
    ratings: Mapping[str, Sequence[Rating]]
    students: Sequence[str]


class ClassStore:
    """Reads and changes the classes in a database."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def titles(self) -> dict[str, str]:
        """Each class's title by its id, in alphabetical order."""
        rows = self.database.read(select(classes.c.course, classes.c.title))
        return {row.course: row.title for row in sorted(rows, key=lambda row: row.title.casefold())}

    def create(self, id: str, title: str, files: Mapping[str, bytes]) -> None:
        with self.database.writing() as connection:
            update = ClassUpdate(connection, id)
            row = {"course": id, "title": title, "reading": "{}", "layout": "[]"}
            connection.execute(classes.insert().values(row))
            update.add_files(files.items())

    def revision(self, id: str) -> int:
        """A number that rises with every change to the class."""
        query = select(courses.c.revision).join(classes, classes.c.course == courses.c.course)
        for row in self.database.read(query.where(courses.c.course == id)):
            return row.revision
        raise _no_class()

    def read(self, id: str) -> StoredClass:
        read = self.database.read
        if not (rows := read(select(classes).where(classes.c.course == id))):
            raise _no_class()
        files = read(select(class_files).where(class_files.c.course == id))
        in_class, rated = students.c.course == id, defaultdict[str, list[Rating]](list)
        for each in read(select(students.c.student, ratings).join(ratings).where(in_class)):
            rated[each.student].append(Rating(each.concept, each.level, each.answers))
        return StoredClass(
            id=id,
            title=rows[0].title,
            files={each.name: each.content for each in files},
            reading=json.loads(rows[0].reading),
            plans=json.loads(rows[0].layout),
            tags=read_catalog(self.database, id),
            ratings=dict(rated),
            students=[each.student for each in read(select(students.c.student).where(in_class))],
        )

    @contextmanager
    def changing(self, id: str) -> Iterator["ClassUpdate"]:
        """A transaction on a class that exists."""
        with self.database.writing() as connection:
            update = ClassUpdate(connection, id)
            if not connection.scalar(select(classes.c.course).where(classes.c.course == id)):
                raise _no_class()
            yield update

    def numbers(self, id: str, ids: Iterable[str]) -> dict[str, int]:
        """The numbers of these students where names are hidden. None is given twice."""
        with self.database.writing() as connection:
            # The revision stays as it is, but a transaction must start with a write.
            connection.execute(classes.update().where(classes.c.course == id).values(course=id))
            _student_keys(connection, id, ids)
        return student_numbers(self.database, id)

    def erase(self, id: str) -> None:
        with self.database.writing() as connection:
            for table in (students, exercises, classes, courses):  # the other rows cascade
                connection.execute(table.delete().where(table.c.course == id))


class ClassUpdate(CourseUpdate):
    """A change to a class. Making one raises its revision."""

    def add_files(self, files: Iterable[tuple[str, bytes]]) -> None:
        """A file whose name is taken gets a number, as a second download does."""
        names = select(class_files.c.name).where(class_files.c.course == self._course)
        taken = {name.casefold() for name in self._connection.scalars(names)}
        for given, content in files:
            name, path, number = given, PurePath(given), 1
            while name.casefold() in taken:
                number += 1
                name = f"{path.stem} ({number}){path.suffix}"
            taken.add(name.casefold())
            if len(taken) > MOST_FILES:
                raise RequestError(f"A class has at most {MOST_FILES} files.", 413)
            row = {"course": self._course, "name": name, "content": content}
            self._connection.execute(class_files.insert().values(row))

    def remove_files(self, names: Iterable[str]) -> None:
        own = class_files.delete().where(class_files.c.course == self._course)
        self._connection.execute(own.where(class_files.c.name.in_(list(names))))

    def set_reading(self, options: Mapping[str, Any]) -> None:
        self._set_class(reading=json.dumps(options))

    def set_plans(self, plans: Sequence[dict[str, Any]]) -> None:
        self._set_class(layout=json.dumps(plans))

    def forget_tags(self, ids: Sequence[str]) -> None:
        """Go back to what the files say of these exercises."""
        own = exercises.delete().where(exercises.c.course == self._course)
        for batch in in_batches(ids):
            self._connection.execute(own.where(exercises.c.exercise.in_(batch)))

    def rate(self, student: str, rating: Rating) -> None:
        """Store a corrected level, in place of any earlier one for that topic."""
        self.unrate(student, rating.concept)
        key = _student_keys(self._connection, self._course, [student])[student]
        row = {"concept": rating.concept, "level": rating.level, "answers": rating.after}
        self._connection.execute(ratings.insert().values(key=key, **row))

    def unrate(self, student: str, concept: str) -> None:
        key = select(students.c.key).where(
            students.c.course == self._course, students.c.student == student
        )
        own = ratings.delete().where(ratings.c.key.in_(key), ratings.c.concept == concept)
        self._connection.execute(own)

    def erase_student(self, student: str) -> None:
        """Their number and their corrected levels. Their answers are in the files."""
        own = students.delete().where(students.c.course == self._course)
        self._connection.execute(own.where(students.c.student == student))

    def _set_class(self, **values: str) -> None:
        own = classes.update().where(classes.c.course == self._course)
        self._connection.execute(own.values(values))


def _student_keys(connection: Connection, course: str, ids: Iterable[str]) -> dict[str, str]:
    """The key of each student of the course, once these have one too."""
    known = select(students.c.student, students.c.key).where(students.c.course == course)
    keys = {row.student: row.key for row in connection.execute(known)}
    new = {each: secrets.token_hex(8) for each in ids if each not in keys}
    if new:
        blank = {"course": course, "posted": 0, "edits": 0}
        rows = [{"student": student, "key": key, **blank} for student, key in new.items()]
        connection.execute(students.insert(), rows)
    return keys | new


def _no_class() -> NotFoundError:
    return NotFoundError("There is no such class. It may have been erased.")
