"""A course's whole class, which explanations and recommendations draw on."""

import time
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np
from sqlalchemy import func, select

from ..graph import Tracer
from ..models import KnowledgeFilter
from ..records import Log
from ..retrieval import Cohort
from ..teaching.classwork import classwork, is_one_test
from ..teaching.recommender import Recommendation, Recommender
from ..teaching.review import doubted_keys
from .answer_store import read_histories
from .catalog import Catalog
from .course import Course
from .course_store import Courses
from .database import Database
from .errors import Missing
from .history import as_log
from .recent import Recent
from .tables import students

ALWAYS_CURRENT = 20_000  # answers; a larger class is read again only when it is `REFRESH` old
REFRESH = 60  # seconds
_MOST_HELD = 16  # classes


@dataclass(frozen=True, eq=False)
class Classroom:
    """The methods take the student's own log apart, since that is always current."""

    course: Course
    log: Log
    posted: int
    read_at: float

    def others(self, student: str) -> Cohort:
        found = np.flatnonzero(self.log.students == student)
        return self._cohort.without(int(found[0]) if len(found) else -1)

    def filter(self, student: str) -> KnowledgeFilter:
        """The model's own or, as in a trace, one that is fitted on the rest of the class."""
        if own := self.course.model.knowledge_filter():
            return own
        if student not in self.log.students:
            return KnowledgeFilter().fit(self.log)
        return self._tracer.next_case(student, self.log.bank[0].id).context.filter

    def recommend(
        self, own: Log, count: int, revisit: bool = False, **names: list[str] | None
    ) -> list[Recommendation]:
        """`names` are `concepts`, `candidates` and `exclude`. No retired exercise is offered."""
        recommender = copy(self._recommender)
        bank = recommender.log.bank
        for option, given in names.items():  # a recommender takes an unknown name for a file's
            known = bank.concept_codes if option == "concepts" else bank.codes
            for name in set(given or ()) - known.keys():
                raise Missing(f"{option}: there is no {name!r} in course {self.course.name!r}.")
        scope: dict[str, Any] = dict(names)
        wanted = {*(names.get("candidates") or ()), *(bank[code].id for code in own.exercise)}
        unconfirmed = [name for name in self._unconfirmed if name not in wanted]
        scope["exclude"] = [*(names.get("exclude") or ()), *self.course.catalog.retired]
        scope["exclude"] += unconfirmed
        own = replace(own, bank=bank)
        recommender.log = replace(classwork(own), bank=bank) if len(own) else own
        # The class's latest time would let one row say how long everyone else has been idle.
        recommender.now = float(own.time.max()) if own.clock != "order" else np.nan
        return recommender.recommend(own.students[0], count, revisit=revisit, **scope)

    def under(self, course: Course) -> "Classroom":
        """The same answers, with a later revision's exercises and model."""
        bank = course.catalog.bank
        codes = np.array([bank.codes[each.id] for each in self.log.bank], np.int32)
        log = replace(self.log, bank=bank, exercise=codes[self.log.exercise])
        return replace(self, course=course, log=log)

    @cached_property
    def _unconfirmed(self) -> list[str]:
        return unconfirmed_exercises(self.log, self.course.catalog)

    @cached_property
    def _cohort(self) -> Cohort:
        return Cohort(self.log)

    @cached_property
    def _tracer(self) -> Tracer:
        model = self.course.model
        return Tracer(self.log, model=model, embedder=model.embedder, select="recent", store=False)

    @cached_property
    def _recommender(self) -> Recommender:
        if not len(self.log.bank):
            raise Missing(f"Course {self.course.name!r} has no exercises. Post some to /exercises.")
        log = self.log
        if is_one_test(log):  # a guess that any student's next answer would overturn
            log = replace(log, time=log.position.astype(float))
        work = classwork(log)
        return Recommender(work, self.course.model, avoid=doubted_keys(work) if len(work) else ())


def unconfirmed_exercises(log: Log, catalog: Catalog) -> list[str]:
    """The exercises whose id may be a mistake: not listed, and answered by at most one student.

    If all exercises are like that, as with a course's first student, none is singled out.
    """
    students = np.bincount(log.exercise[~log.again], minlength=len(log.bank))
    names = [
        exercise.id
        for exercise, count in zip(log.bank, students, strict=True)
        if count < 2 and catalog.items[exercise.id].place is None
    ]
    return names if len(names) < len(log.bank) else []


class Classrooms:
    def __init__(self, database: Database, courses: Courses) -> None:
        self._database, self._courses = database, courses
        self._held = Recent[str, Classroom](_MOST_HELD)
        self._locks = [Lock() for _ in range(64)]  # so that a large class holds up few others

    def of(self, name: str) -> Classroom:
        """Its course is current, and it holds no erased student."""
        with self._locks[hash(name) % len(self._locks)]:
            course, held = self._courses.current(name), self._held.get(name)
            if not held or self._is_stale(held, course):
                held = self.read(name)
            elif (held.course.catalog, held.course.fit) != (course.catalog, course.fit):
                held = held.under(course)
            self._held[name] = held
            return held

    def read(self, name: str) -> Classroom:
        """From the database, as it is now."""
        while True:
            before, posted = self._courses.current(name), self._posted(name)
            rows, course = read_histories(self._database, name), self._courses.current(name)
            if course.erasures == before.erasures:
                log = as_log(name, rows, course.catalog.bank)
                posted = posted if course is before else -1
                return Classroom(course, log, posted, time.monotonic())

    def forget(self, name: str) -> None:
        with self._locks[hash(name) % len(self._locks)]:
            self._held.drop(name)

    def _is_stale(self, held: Classroom, course: Course) -> bool:
        if held.course.erasures != course.erasures:
            return True
        if len(held.log) > ALWAYS_CURRENT:
            return time.monotonic() - held.read_at > REFRESH
        return (held.course.revision, held.posted) != (course.revision, self._posted(course.name))

    def _posted(self, name: str) -> int:
        total = select(func.sum(students.c.posted)).where(students.c.course == name)
        return self._database.read(total)[0][0] or 0
