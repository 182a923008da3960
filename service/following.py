"""The students who are followed in memory. Each use checks one against the database."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any, NamedTuple

from ..models import Predictor
from ..models.live import Follower, follow
from ..records import Bank, Exercise
from .course import Course
from .courses import Courses
from .history import Tail, empty_log, own_log
from .ledger import Head, Ledger, Posted
from .recent import Recent
from .rows import Entry

MOST_FOLLOWED = 5000  # students
_MOST_ADDED = 200  # answers; more are read in one go


class Followed(NamedTuple):
    """A student's follower, with what it was made from."""

    follower: Follower
    course: Course
    head: Head
    tail: Tail

    def prediction(self, exercise: str) -> float:
        return self.follower.predict(self.course.catalog.apart(self.course.exercise(exercise).id))

    def knowledge_state(self) -> list[dict[str, Any]]:
        return [
            {name: row[name] for name in ("concept", "level", "mastery")}
            | {"interval": [row["low"], row["high"]], "answers": row["answers"]}
            for row in self.follower.state()
        ]


class _Seat:
    def __init__(self) -> None:
        self.lock = Lock()
        self.followed: Followed | None = None


class Following:
    def __init__(self, ledger: Ledger, courses: Courses) -> None:
        self._ledger, self._courses = ledger, courses
        self._seats = Recent[str, _Seat](MOST_FOLLOWED)

    @contextmanager
    def student(
        self, course: str, head: Head | None, added: list[Entry] | None = None
    ) -> Iterator[Followed]:
        """The student as of `head` or later, for one thread. With no head, a newcomer.

        `added` are the answers that end at `head`, if they are at hand.
        """
        if head is None:
            yield _anew(self._courses.current(course), Head("", 0, 0, 0), [])
            return
        if not (seat := self._seats.get(head.key)):
            self._seats[head.key] = seat = _Seat()
        with seat.lock:
            old, seat.followed = seat.followed, None  # none is kept if this fails half-way
            now = self._courses.current(course, head.revision)
            seat.followed = (old and self._caught_up(old, now, head, added)) or self._read(
                now, head
            )
            yield seat.followed

    def tell(self, course: str, posted: Posted) -> None:
        """Pass new answers to those who are followed, which spares reading them back."""
        for student, head in posted.heads.items():
            if len(posted.ids) <= _MOST_ADDED and self._seats.get(head.key):
                with self.student(course, head, posted.entries[student]):
                    pass

    def forget(self, key: str) -> None:
        self._seats.drop(key)

    def _caught_up(
        self, old: Followed, course: Course, head: Head, added: list[Entry] | None
    ) -> Followed | None:
        behind = head.posted - old.head.posted
        if old.course.era is not course.era or old.head.edits < head.edits or behind > _MOST_ADDED:
            return None
        if behind <= 0:
            return old._replace(course=course)
        if not added or len(added) < behind:
            added = self._ledger.entries(head, old.head.posted)
        for entry in added[-behind:]:
            if not old.tail.follows(entry):
                return None
            details = {"time": old.tail.time, "score": entry.score, "duration": entry.duration}
            exercise, response = course.catalog.apart(entry.exercise), entry.response or None
            old.follower.add(exercise, bool(entry.correct), response=response, **details)
        return old._replace(course=course, head=head._replace(edits=old.head.edits))

    def _read(self, course: Course, head: Head) -> Followed:
        return _anew(course, head, self._ledger.entries(head))


def warm_up(model: Predictor) -> None:
    follower, exercise = follow(model, empty_log(Bank([]))), Exercise("1")
    follower.add(exercise, True)
    follower.predict(exercise)
    follower.state()


def _anew(course: Course, head: Head, entries: list[Entry]) -> Followed:
    """With a bank of only the student's exercises, which no new exercise puts out of date."""
    bank = Bank(map(course.catalog.apart, dict.fromkeys(entry.exercise for entry in entries)))
    tail = Tail(course.span)
    for entry in entries:
        tail.follows(entry)
    return Followed(
        follow(course.model, own_log(course, head.key, entries, bank)), course, head, tail
    )
