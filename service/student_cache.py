"""Students' running states in memory, so that a prediction needn't read a whole history."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from threading import Lock

from ..models import Predictor
from ..models.online import follow
from ..records import Bank, Exercise
from .answer_store import AnswerStore, StudentVersion
from .course_store import CourseState, CourseStore
from .history import HistoryEnd, StoredAnswer, as_log, empty_log

MOST_STUDENTS = 5000  # held in memory
_MOST_APPENDED = 50  # answers; with more, reading the whole history is quicker
_NO_ANSWERS = StudentVersion(key="", posted=0, edits=0, revision=0)


class CachedStudent:
    """One student's state under their course's model.

    Args:
        course: The course, at the revision of `version` or later.
        name: The student's id, by which a model knows if it was fitted on them.
        version: Where the student's records stood when `history` was read.
        history: Their answers, in order of arrival.

    Attributes:
        follower: The model's running state, which gives predictions and mastery.
    """

    def __init__(
        self, course: CourseState, name: str, version: StudentVersion, history: list[StoredAnswer]
    ) -> None:
        self.course = course
        self.version = version
        # A bank of only their exercises, which no new exercise puts out of date.
        answered = dict.fromkeys(answer.exercise for answer in history)
        bank = Bank(map(course.catalog.standalone, answered), course.catalog.links)
        past = as_log(course.name, {name: history}, bank)
        self.follower = follow(course.model.for_student(past), past)
        self._end = HistoryEnd(history)

    def predict(self, exercise: str) -> float:
        """The chance of a right answer. Raises `NotFoundError` for an unknown exercise."""
        known = self.course.exercise(exercise)
        return self.follower.predict(self.course.catalog.standalone(known.id))

    def append(self, answer: StoredAnswer) -> bool:
        """Take in a new answer. False if it doesn't simply come last, which spoils this state."""
        if not self._end.append(answer):
            return False
        self.follower.add(
            self.course.catalog.standalone(answer.exercise),
            bool(answer.correct),
            time=self._end.time,
            score=answer.score,
            duration=answer.duration,
            response=answer.response or None,
        )
        return True


@dataclass
class _StudentSlot:
    student: CachedStudent | None = None
    lock: Lock = field(default_factory=Lock)


class StudentCache:
    """The students who were asked about last. Each use checks one against the database.

    Args:
        answers: Where their histories are.
        courses: Their courses.
    """

    def __init__(self, answers: AnswerStore, courses: CourseStore) -> None:
        self._answers = answers
        self._courses = courses
        self._slot = lru_cache(MOST_STUDENTS)(lambda key: _StudentSlot())

    @contextmanager
    def student(
        self,
        course: str,
        name: str,
        version: StudentVersion | None,
        latest: Sequence[StoredAnswer] = (),
    ) -> Iterator[CachedStudent]:
        """A student's state as of `version` or later, for this thread alone.

        Args:
            course: The course's name.
            name: The student's id.
            version: The student's version, just read; None for one who has never answered.
            latest: The answers that end at `version`, if they are at hand. They spare a query.
        """
        if version is None:
            yield CachedStudent(self._courses.current(course), name, _NO_ANSWERS, [])
            return
        slot = self._slot(version.key)
        with slot.lock:
            student, slot.student = slot.student, None  # so that a failure keeps no half update
            state = self._courses.current(course, version.revision)
            if student is None or not self._catch_up(student, state, version, latest):
                student = CachedStudent(state, name, version, self._answers.history(version))
            slot.student = student
            yield student

    def forget(self, key: str) -> None:
        """Drop the state of the student with this key."""
        slot = self._slot(key)
        with slot.lock:
            slot.student = None

    def _catch_up(
        self,
        student: CachedStudent,
        course: CourseState,
        version: StudentVersion,
        latest: Sequence[StoredAnswer],
    ) -> bool:
        """Bring a cached student up to date. False if their history must be read again."""
        missing = version.posted - student.version.posted
        if (
            student.course.generation is not course.generation
            or student.version.edits < version.edits
            or missing > _MOST_APPENDED
        ):
            return False
        student.course = course
        if missing <= 0:
            return True
        if len(latest) < missing:
            latest = self._answers.history(version, after=student.version.posted)
        student.version = version
        return all(student.append(answer) for answer in latest[-missing:])


def warm_up(model: Predictor) -> None:
    """Load a model's compiled code, and its embedder if it rates new exercises by their text."""
    follower = follow(model, empty_log(Bank([])))
    follower.add(Exercise(""), True)
    follower.predict(Exercise("", text=secrets.token_hex(4)))  # a text that is in no index
    follower.state()
