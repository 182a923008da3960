"""Courses in the database, and this process's copies of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

from sqlalchemy import Row, bindparam, select

from .. import models
from ..models import Predictor
from ..records import InputError, WhyktError
from .catalog import Catalog, Item
from .course import Course
from .database import Database
from .recent import Recent
from .tables import courses, exercises, fits

MOST_COURSES = 64  # held in memory

_HEAD = select(courses).where(courses.c.course == bindparam("course"))
ITEMS = select(*exercises.c[Item._fields]).where(exercises.c.course == bindparam("course"))
_SINCE = ITEMS.where(exercises.c.revision > bindparam("revision"))


class Courses:
    """A course that nothing has been posted to is empty, and has the `start` model."""

    def __init__(self, database: Database, start: Predictor) -> None:
        self._database, self._start = database, start
        self._copies, self._updating = Recent[str, Course](MOST_COURSES), Lock()

    def known(self, name: str) -> Course:
        """The copy in memory, which may be out of date."""
        return self._copies.get(name) or self.current(name)

    def current(self, name: str, revision: int | None = None) -> Course:
        """Up to date. Giving the `revision` that was just read spares a query."""
        course = self._copies.get(name)
        if course and revision is not None and course.revision >= revision:
            return course
        with self._updating:
            course = self._copies.get(name) or Course(name, self._start)
            for head in self._database.read(_HEAD, {"course": name}):
                if head.revision != course.revision:
                    self._copies[name] = course = self._updated(course, head)
            return course

    def file(self, name: str) -> bytes | None:
        """The course's own model, if it has one."""
        rows = self._database.read(select(fits.c.file).where(fits.c.course == name))
        return rows[0].file if rows else None

    def _updated(self, old: Course, head: Row) -> Course:
        rows = self._database.read(_SINCE, {"course": old.name, "revision": old.revision})
        catalog, retagged = old.catalog.updated(Item(*row) for row in rows)
        model = old.model if head.fit == old.fit else self._model(old.name)
        era = object() if retagged or head.fit != old.fit else old.era
        return Course(old.name, model, head.fit, head.revision, head.erasures, catalog, era)

    def _model(self, name: str) -> Predictor:
        if (file := self.file(name)) is None:
            return self._start
        try:
            return self.opened(file)
        except InputError:
            raise WhyktError(
                f"The refit of course {name!r} is damaged, or needs a package or a newer whykt. "
                "Replace it with POST /fit, or drop it with DELETE /fit."
            ) from None

    def opened(self, file: bytes) -> Predictor:
        with _scratch() as path:
            path.write_bytes(file)
            model = models.load(path)
        model.embedder = self._start.embedder
        return model


def read_catalog(database: Database, course: str) -> Catalog:
    """A course's exercises, as they are in the database now."""
    return Catalog().updated(Item(*row) for row in database.read(ITEMS, {"course": course}))[0]


def model_file(model: Predictor) -> bytes:
    with _scratch() as path:
        models.save(model, path)
        return path.read_bytes()


@contextmanager
def _scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="whykt-") as folder:
        yield Path(folder) / "model.whykt"
