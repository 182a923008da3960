"""The students who are followed in memory. Each use checks one against the database."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import NamedTuple

from ..models import Predictor
from ..models.live import Follower, follow
from ..records import Bank, Exercise
from .answer_store import Head, Ledger, Posted
from .course import Course
from .course_store import Courses
from .history import HistoryEnd, as_log, empty_log
from .recent import Recent
from .request_schemas import Entry

MOST_FOLLOWED = 5000  # students
_MOST_ADDED = 50  # answers; more are quicker to read in one go


class Followed(NamedTuple):
    """A student's follower, with what it was made from."""

    follower: Follower
    course: Course
    head: Head
    tail: HistoryEnd

    def took(self, entries: list[Entry]) -> bool:
        """Add answers. If one doesn't simply come last, the follower is of no more use."""
        for entry in entries:
            if not self.tail.append(entry):
                return False
            details = {"time": self.tail.time, "score": entry.score, "duration": entry.duration}
            exercise, response = self.course.catalog.apart(entry.exercise), entry.response or None
            self.follower.add(exercise, bool(entry.correct), response=response, **details)
        return True

    def prediction(self, exercise: str) -> float:
        return self.follower.predict(self.course.catalog.apart(self.course.exercise(exercise).id))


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
            new = old and self._caught_up(old, now, head, added)
            seat.followed = new or _anew(now, head, self._ledger.entries(head))
            yield seat.followed

    def tell(self, course: str, posted: Posted) -> None:
        """Pass new answers to those who are followed, which spares reading them back."""
        for student, head in posted.heads.items() if len(posted.ids) <= _MOST_ADDED else ():
            if seat := self._seats.get(head.key):
                with seat.lock:
                    old, added = seat.followed, posted.entries[student]
                    if old and old.head == head._replace(posted=head.posted - len(added)):
                        seat.followed = None
                        seat.followed = old._replace(head=head) if old.took(added) else None

    def forget(self, key: str) -> None:
        self._seats.drop(key)

    def _caught_up(
        self, old: Followed, course: Course, head: Head, added: list[Entry] | None
    ) -> Followed | None:
        behind = head.posted - old.head.posted
        if old.course.era is not course.era or old.head.edits < head.edits or behind > _MOST_ADDED:
            return None
        if behind <= 0:
            return old._replace(course=course, head=old.head._replace(revision=course.revision))
        if not added or len(added) < behind:
            added = self._ledger.entries(head, old.head.posted)
        new = old._replace(course=course, head=head)
        return new if new.took(added[-behind:]) else None


def warm_up(model: Predictor) -> None:
    """Load the model's compiled code, and its embedder if it rates new exercises by their text."""
    follower, exercise = follow(model, empty_log(Bank([]))), Exercise("")
    follower.add(exercise, True)
    follower.predict(Exercise("", text=secrets.token_hex(4)))  # a text that is in no index
    follower.state()


def _anew(course: Course, head: Head, entries: list[Entry]) -> Followed:
    """With a bank of only the student's exercises, which no new exercise puts out of date."""
    bank = Bank(map(course.catalog.apart, dict.fromkeys(entry.exercise for entry in entries)))
    follower = follow(course.model, as_log(course.name, {head.key: entries}, bank))
    return Followed(follower, course, head, HistoryEnd(entries))
