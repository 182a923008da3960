"""Answers in the database. Locks are taken in one order: course, students by id, receipt."""

import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Select, bindparam, select, text

from .course_store import Courses
from .database import Database, in_batches
from .errors import Missing, Refusal
from .history import Histories
from .idempotency import Receipt, Repeated
from .prepared import quickly
from .request_schemas import AnswerRow, Entry
from .revision import Revision
from .tables import answers, courses, numbers, students
from .tagging import adds_no_tags
from .times import FIRST_DATE, TimeKind, kind_of, latest_date

_ADVANCE = text(
    "INSERT INTO whykt_students (key, course, student, posted, edits) "
    "VALUES (:key, :course, :student, :count, 0) ON CONFLICT (course, student) "
    "DO UPDATE SET posted = whykt_students.posted + :count "
    "RETURNING key, posted, edits, (SELECT revision FROM whykt_courses WHERE course = :course)"
)
_ADD = answers.insert()
_IN_COURSE = students.c.course == bindparam("course")
_HEAD = (
    select(*students.c["key", "posted", "edits"], courses.c.revision)
    .join(courses, courses.c.course == students.c.course)
    .where(_IN_COURSE, students.c.student == bindparam("student"))
)
_ENTRIES = select(*answers.c[Entry._fields]).where(~answers.c.void)
_BETWEEN = _ENTRIES.where(
    answers.c.key == bindparam("key"),
    answers.c.arrival.between(bindparam("first"), bindparam("last")),
).order_by(answers.c.arrival)
_IN_ORDER = (students.c.student, answers.c.arrival)


class Head(NamedTuple):
    """Where a student's records stand. Whatever changes their state changes this."""

    key: str
    posted: int
    edits: int
    revision: int  # of the course


class Posted(NamedTuple):
    ids: list[str]
    heads: dict[str, Head]  # by student; none if the post was a repeat
    entries: dict[str, list[Entry]]  # likewise
    notes: list[str]


class _Outdated(Exception):
    """The copy of the course that a post relied on."""


class Ledger:
    def __init__(self, database: Database, courses: Courses) -> None:
        self._database, self._courses = database, courses

    def post(self, course: str, rows: Sequence[AnswerRow], key: str | None = None) -> Posted:
        """Store all of the rows or none. With an idempotency `key`, only the first time."""
        if not rows:
            return Posted([], {}, {}, [])
        for copy in (self._courses.known, self._courses.current):
            if adds_no_tags((known := copy(course)).catalog, rows):
                with suppress(_Outdated):
                    return self._post(course, rows, key, known.revision)
        return self._post(course, rows, key, None)

    def _post(
        self, course: str, rows: Sequence[AnswerRow], key: str | None, known: int | None
    ) -> Posted:
        """With no `known` revision of the course that covers the rows, it is revised."""
        entries, who = [row.entry() for row in rows], [row.student for row in rows]
        receipt, posted = (
            Receipt.of(course, key, who, entries) if key else None,
            Posted([], {}, {}, []),
        )
        try:
            with self._database.writing() as connection:
                revision = Revision(connection, course) if known is None else None
                stored, left = [], Counter(who)
                posted.heads.update(_advanced(connection, course, left, known))
                for student, entry in zip(who, entries, strict=True):
                    head, left[student] = posted.heads[student], left[student] - 1
                    place = {"key": head.key, "arrival": head.posted - left[student], "void": False}
                    stored.append({**entry._asdict(), **place, "receipt": receipt and receipt.id})
                    posted.ids.append(f"{head.key}-{place['arrival']}")
                    posted.entries.setdefault(student, []).append(entry)
                if receipt:
                    receipt.claim(connection, posted.ids)
                keys = {student: head.key for student, head in posted.heads.items()}
                _check_times(connection, [(keys[row.student], row.time) for row in rows])
                if revision:
                    posted.notes.extend(revision.tag(rows, keys))
                quickly(connection, _ADD, *stored)
        except Repeated as repeated:
            return Posted(repeated.ids, {}, {}, [])
        return posted

    def amend(self, course: str, answer: str, changes: dict[str, Any]) -> dict[str, Any]:
        key, _, arrival = answer.partition("-")
        this = (answers.c.key == key) & (answers.c.arrival == int(arrival))
        with self._database.writing() as connection:
            Revision(connection, course)
            owner = students.update().where(students.c.key == key, students.c.course == course)
            owned = connection.execute(owner.values(edits=students.c.edits + 1)).rowcount
            if not owned or not (old := connection.execute(_whole().where(this)).first()):
                raise Missing(f"No answer {answer!r} in course {course!r}.")
            new = _shown(old) | changes
            if changes:
                connection.execute(answers.update().where(this).values(changes))
            if "time" in changes:
                _check_times(connection, [(key, changes["time"])])
            return new

    def head(self, course: str, student: str) -> Head | None:
        rows = self._database.read_quickly(_HEAD, {"course": course, "student": student})
        return Head(*rows[0]) if rows else None

    def entries(self, head: Head, after: int = 0) -> list[Entry]:
        """A student's answers that count, in order of arrival."""
        values = {"key": head.key, "first": after + 1, "last": head.posted}
        return list(map(Entry._make, self._database.read_quickly(_BETWEEN, values)))

    def of_student(self, key: str) -> list[dict[str, Any]]:
        """Their answers, void or not, each with its id."""
        query = _whole().where(answers.c.key == key).order_by(answers.c.arrival)
        return list(map(_shown, self._database.read(query)))


def read_histories(database: Database, course: str) -> Histories:
    """Every answer of a course that is not void."""
    query = _ENTRIES.add_columns(students.c.student).join(students).where(_IN_COURSE)
    histories: Histories = {}
    for *columns, student in database.read(query.order_by(*_IN_ORDER), {"course": course}):
        histories.setdefault(student, []).append(Entry(*columns))
    return histories


def student_numbers(database: Database, course: str) -> dict[str, int]:
    """Each student's number for reports with hidden names, by id.

    Those who have none yet get the next numbers, in random order.
    """
    this_course = courses.update().where(courses.c.course == course)
    lock = this_course.values(last_number=courses.c.last_number).returning(courses.c.last_number)
    everyone = select(students.c.student, students.c.key, numbers.c.number).outerjoin(numbers)
    with database.writing() as connection:
        last_number = connection.scalar(lock) or 0
        rows = connection.execute(everyone.where(students.c.course == course)).all()
        newcomers = [row.key for row in rows if row.number is None]
        secrets.SystemRandom().shuffle(newcomers)
        given = {key: number for number, key in enumerate(newcomers, last_number + 1)}
        if given:
            new_rows = [{"key": key, "number": number} for key, number in given.items()]
            connection.execute(numbers.insert(), new_rows)
            connection.execute(this_course.values(last_number=last_number + len(given)))
    return {row.student: row.number or given[row.key] for row in rows}


def _check_times(connection: Connection, times: Sequence[tuple[str, float | None]]) -> None:
    """Refuse a time that is no date once its student has a date. Each comes with their key."""
    undated = {key for key, time in times if time is not None and kind_of(time) != TimeKind.DATE}
    if not undated:
        return
    is_date = answers.c.time.between(FIRST_DATE, latest_date())
    with_dates = select(answers.c.key).distinct().where(is_date, ~answers.c.void)
    dated: set[str] = set()
    for batch in in_batches(list(undated)):
        dated.update(connection.scalars(with_dates.where(answers.c.key.in_(batch))))
    for position, (key, time) in enumerate(times, 1):
        if kind_of(time) == TimeKind.DATE:
            dated.add(key)
        elif time is not None and key in dated:
            raise Refusal(
                f"row {position}, time: {time:g} is no date, and this student's other answers "
                "have dates. Give a date, or leave the time out."
            )


def _whole() -> Select:
    columns = answers.c[("key", "arrival", *Entry._fields, "void")]
    return select(students.c.student, *columns).join(students)


def _shown(row: Row) -> dict[str, Any]:
    columns = row._asdict()
    return {"id": f"{columns.pop('key')}-{columns.pop('arrival')}", **columns}


def _advanced(
    connection: Connection, course: str, counts: Counter[str], known: int | None
) -> Iterator[tuple[str, Head]]:
    """Each student's head once their new answers are counted. It locks the student."""
    for student, count in sorted(counts.items()):
        values = {"key": secrets.token_hex(8), "course": course, "student": student, "count": count}
        head = Head(*quickly(connection, _ADVANCE, values)[0])
        if known not in (None, head.revision):
            raise _Outdated
        yield student, head
