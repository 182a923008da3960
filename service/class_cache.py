"""Whole classes in memory, which explanations and recommendations draw on."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from threading import Lock

import numpy as np

from ..graph.held_out import knowledge_filter_for
from ..models import KnowledgeFilter
from ..models.sittings import is_one_test
from ..records import Log
from ..records.moments import Moment
from ..retrieval import Cohort
from ..teaching.class_analysis import suspect_keys
from ..teaching.classwork import classwork
from ..teaching.progress import Progress
from ..teaching.recommender import Recommendation, Recommender
from .answer_store import class_version, read_histories
from .course_store import CourseState, CourseStore
from .database import Database
from .errors import NotFoundError
from .history import as_log

MOST_CLASSES = 16  # held in memory
ALWAYS_CURRENT = 20_000  # answers; a larger class is read again only once it is `MAX_AGE` old
MAX_AGE = 60  # seconds


@dataclass(frozen=True, eq=False)
class ClassSnapshot:
    """A course's answers at one moment.

    It may be a little old, so the methods take a student's own log apart from it.

    Attributes:
        course: The course, whose bank is that of `log`.
        version: The `class_version` from just before the answers were read.
        read_at: When that was, on the monotonic clock.
    """

    course: CourseState
    log: Log
    version: tuple[int, int]
    read_at: float

    def others(self, student: str) -> Cohort:
        """The class without this student."""
        found = np.flatnonzero(self.log.students == student)
        return self._cohort.without(int(found[0]) if len(found) else -1)

    @cached_property
    def knowledge_filter(self) -> KnowledgeFilter:
        """The model's own filter or, as in a trace, one that is fitted on the class."""
        return knowledge_filter_for(self.log, self.course.model, cached=False)

    def recommend(
        self,
        own: Log,
        count: int,
        *,
        concepts: Sequence[str] | None = None,
        candidates: Sequence[str] | None = None,
        exclude: Sequence[str] | None = None,
        revisit: bool = False,
        success: float | None = None,
        now: Moment | None = None,
    ) -> list[Recommendation]:
        """The next exercises for the one student of `own`, with the options of `Recommender`.

        A retired exercise is never offered. An unconfirmed one is offered only to a student who
        has answered it, or if it is among `candidates`.
        """
        recommender = self._recommender_for(own, now)
        bank, catalog = recommender.log.bank, self.course.catalog
        # A recommender would take an unknown name for that of a file.
        for option, names, known in (
            ("concepts", concepts, bank.concept_codes),
            ("candidates", candidates, bank.codes),
            ("exclude", exclude, bank.codes),
        ):
            if unknown := [name for name in names or () if name not in known]:
                raise NotFoundError(
                    f"{option}: there is no {unknown[0]!r} in course {self.course.name!r}."
                )
        wanted = {*(candidates or ()), *(bank[code].id for code in np.unique(own.exercise))}
        left_out = [*(exclude or ()), *catalog.retired, *(self._unconfirmed - wanted)]
        return recommender.recommend(
            own.students[0],
            count,
            concepts=concepts,
            candidates=candidates,
            exclude=left_out,
            revisit=revisit,
            success=success,
        )

    def progress(
        self, own: Log, concepts: Sequence[str] | None = None, now: Moment | None = None
    ) -> Progress:
        """The progress of the one student of `own`. The `concepts` must be the course's."""
        return self._recommender_for(own, now).progress(own.students[0], concepts=concepts)

    def probability(self, own: Log, exercise: str, now: Moment) -> float:
        """The chance that the one student of `own` is right, after forgetting up to `now`."""
        known = self.course.exercise(exercise)
        return self._recommender_for(own, now).probability(own.students[0], known.id)

    def with_course(self, course: CourseState) -> "ClassSnapshot":
        """The same answers, with a later revision's exercises and model."""
        bank = course.catalog.bank
        codes = np.array([bank.codes[exercise.id] for exercise in self.log.bank], np.int32)
        log = replace(self.log, bank=bank, exercise=codes[self.log.exercise])
        return replace(self, course=course, log=log)

    def _recommender_for(self, own: Log, now: Moment | None) -> Recommender:
        """The class's latest time would let one row say how long everyone else has been idle."""
        bank = self._recommender.log.bank
        own = replace(own, bank=bank)
        history = replace(classwork(own), bank=bank) if len(own) else own
        return self._recommender.for_history(history, now)

    @cached_property
    def _unconfirmed(self) -> set[str]:
        return set(self.course.catalog.unconfirmed(self.log))

    @cached_property
    def _cohort(self) -> Cohort:
        return Cohort(self.log)

    @cached_property
    def _recommender(self) -> Recommender:
        log = self.log
        if not len(log.bank):
            raise NotFoundError(
                f"Course {self.course.name!r} has no exercises. Post some to /exercises."
            )
        if is_one_test(log):
            # Any student's next answer would overturn that guess. Numbered answers rule it out.
            log = replace(log, time=log.position.astype(float))
        work = classwork(log)
        avoid = suspect_keys(work) if len(work) else ()
        return Recommender(work, self.course.model, avoid=avoid, filter=self.knowledge_filter)


@dataclass
class _ClassSlot:
    snapshot: ClassSnapshot | None = None
    lock: Lock = field(default_factory=Lock)


class ClassCache:
    """The classes that were used last.

    Args:
        database: Where the answers are.
        courses: The courses of the same database.
    """

    def __init__(self, database: Database, courses: CourseStore) -> None:
        self._database = database
        self._courses = courses
        self._slot = lru_cache(MOST_CLASSES)(lambda name: _ClassSlot())

    def snapshot(self, name: str) -> ClassSnapshot:
        """A course's class. Its exercises and model are current, and it has no erased student."""
        slot = self._slot(name)
        with slot.lock:
            course, held = self._courses.current(name), slot.snapshot
            if held is None or self._is_stale(held, course):
                held = self._read(name)
            elif held.course.catalog is not course.catalog or held.course.fit != course.fit:
                held = held.with_course(course)
            slot.snapshot = held
            return held

    def forget(self, name: str) -> None:
        """Drop the class of the course with this name."""
        slot = self._slot(name)
        with slot.lock:
            slot.snapshot = None

    def _read(self, name: str) -> ClassSnapshot:
        while True:
            erasures = self._courses.current(name).erasures
            version = class_version(self._database, name)
            histories = read_histories(self._database, name)
            course = self._courses.current(name)  # read last, so that it has all their exercises
            if course.erasures == erasures:
                log = as_log(name, histories, course.catalog.bank)
                return ClassSnapshot(course, log, version, time.monotonic())

    def _is_stale(self, held: ClassSnapshot, course: CourseState) -> bool:
        if held.course.erasures != course.erasures:
            return True
        if len(held.log) > ALWAYS_CURRENT:
            return time.monotonic() - held.read_at > MAX_AGE
        return held.version != class_version(self._database, course.name)
