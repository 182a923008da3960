"""Students and their answers in the database.

To avoid deadlocks, a transaction takes its locks in one order: the course, its students by id, and
then the idempotency record.
"""

import secrets
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, func, select, text

from .course_store import CourseStore, CourseUpdate
from .database import Database, in_batches
from .errors import NotFoundError, RequestError
from .history import FIRST_DATE, Histories, StoredAnswer, TimeKind, kind_of, latest_date
from .idempotency import IdempotencyRecord, RepeatedPostError, erase_idempotency_records
from .request_schemas import AnswerRow
from .tables import answers, courses, numbers, students
from .tagging import adds_no_tags
from .trace_store import erase_outputs

_COUNT_NEW_ANSWERS = text("""
    INSERT INTO whykt_students (key, course, student, posted, edits)
    VALUES (:key, :course, :student, :count, 0)
    ON CONFLICT (course, student) DO UPDATE SET posted = whykt_students.posted + :count
    RETURNING key, posted, edits
""")
_REVISION = select(courses.c.revision).where(courses.c.course == bindparam("course"))
_INSERT_ANSWER = answers.insert()
_IN_COURSE = students.c.course == bindparam("course")
_STUDENT_VERSION = (
    select(*students.c["key", "posted", "edits"], courses.c.revision)
    .join(courses, courses.c.course == students.c.course)
    .where(_IN_COURSE, students.c.student == bindparam("student"))
)
_COUNTED = select(*answers.c[StoredAnswer._fields]).where(~answers.c.void)
_OF_STUDENT = _COUNTED.where(
    answers.c.key == bindparam("key"),
    answers.c.arrival.between(bindparam("first"), bindparam("last")),
).order_by(answers.c.arrival)
_OF_COURSE = (
    _COUNTED.add_columns(students.c.student)
    .join(students)
    .where(_IN_COURSE)
    .order_by(students.c.student, answers.c.arrival)
)
_FOR_EXPORT = select(
    students.c.student, *answers.c[("key", "arrival", *StoredAnswer._fields, "void")]
).join(students)


class StudentVersion(NamedTuple):
    """Where a student's records stand. Whatever changes their state changes this.

    Attributes:
        key: The random key that stands for the student in every other table.
        posted: How many answers they have, void ones included.
        edits: How often one of those was amended.
        revision: The course's revision.
    """

    key: str
    posted: int
    edits: int
    revision: int


class PostResult(NamedTuple):
    """What a post stored.

    Attributes:
        ids: The id of each row.
        versions: Each student's version after it, by id; empty if it was a repeat.
        notes: Notes for the caller.
    """

    ids: list[str]
    versions: dict[str, StudentVersion]
    notes: list[str]


class _StaleCourseError(Exception):
    """The course has changed since the copy that a post relied on."""


class AnswerStore:
    """Stores, amends, reads and erases students' answers.

    Args:
        database: Where the answers are.
        courses: The courses of the same database.
    """

    def __init__(self, database: Database, courses: CourseStore) -> None:
        self._database = database
        self._courses = courses

    def post(self, course: str, rows: Sequence[AnswerRow], key: str | None = None) -> PostResult:
        """Store all of the rows, or none. With an idempotency `key`, only the first time.

        Most posts say nothing new about their exercises. Those don't take the course's lock, so
        that students don't wait for each other.
        """
        if not rows:
            return PostResult([], {}, [])
        try:
            for read_course in (self._courses.cached, self._courses.current):
                state = read_course(course)
                if adds_no_tags(state.catalog, rows):
                    with suppress(_StaleCourseError):
                        return self._post(course, rows, key, state.revision)
            return self._post(course, rows, key, None)
        except RepeatedPostError as repeat:
            return PostResult(repeat.ids, {}, [])

    def _post(
        self, course: str, rows: Sequence[AnswerRow], key: str | None, revision: int | None
    ) -> PostResult:
        """`revision` is one at which the rows add no tags; None if the course must be updated."""
        new_answers, owners = [row.as_stored() for row in rows], [row.student for row in rows]
        record = IdempotencyRecord.of(course, key, owners, new_answers) if key else None
        with self._database.writing() as connection:
            update = CourseUpdate(connection, course) if revision is None else None
            versions = _count_new_answers(connection, course, Counter(owners), revision)
            keys = {student: version.key for student, version in versions.items()}
            places = _places(owners, versions)
            ids = [_answer_id(**place) for place in places]
            if record:
                record.save(connection, ids)
            _check_times(connection, [(keys[row.student], row.time) for row in rows])
            notes = update.tag_exercises(rows, keys) if update else []
            shared = {"void": False, "receipt": record and record.id}
            placed = zip(new_answers, places, strict=True)
            values = [answer._asdict() | place | shared for answer, place in placed]
            connection.execute(_INSERT_ANSWER, values)
        return PostResult(ids, versions, notes)

    def amend(self, course: str, answer_id: str, changes: dict[str, Any]) -> dict[str, Any]:
        """Change some of an answer's columns, and return the answer as `export` gives it."""
        key, _, arrival = answer_id.partition("-")
        this_answer = (answers.c.key == key) & (answers.c.arrival == int(arrival))
        its_student = students.update().where(students.c.key == key, students.c.course == course)
        with self._database.writing() as connection:
            CourseUpdate(connection, course)  # so that copies of the class are read again
            in_course = connection.execute(its_student.values(edits=students.c.edits + 1)).rowcount
            old = connection.execute(_FOR_EXPORT.where(this_answer)).first()
            if not in_course or old is None:
                raise NotFoundError(f"No answer {answer_id!r} in course {course!r}.")
            if changes:
                connection.execute(answers.update().where(this_answer).values(changes))
            _check_times(connection, [(key, changes.get("time"))])
        return _exported(old) | changes

    def erase(self, course: str, key: str) -> Counter[str]:
        """Delete a student with all that they fed. Counts each "answer", "trace" and "reply"."""
        this_student = students.c.key == key
        with self._database.writing() as connection:
            CourseUpdate(connection, course).count_erasure()
            posted = select(students.c.posted).where(this_student).with_for_update()
            erased = Counter(answer=connection.scalar(posted) or 0)
            erased.update(erase_outputs(connection, key))
            erase_idempotency_records(connection, key)
            connection.execute(students.delete().where(this_student))  # the rest cascades
        return erased

    def version(self, course: str, student: str) -> StudentVersion | None:
        """Where a student's records stand now; None for one who has never answered."""
        rows = self._database.read(_STUDENT_VERSION, {"course": course, "student": student})
        return StudentVersion._make(rows[0]) if rows else None

    def history(self, version: StudentVersion, after: int = 0) -> list[StoredAnswer]:
        """A student's answers that aren't void, in order of arrival, but for the first `after`."""
        wanted = {"key": version.key, "first": after + 1, "last": version.posted}
        return [StoredAnswer._make(row) for row in self._database.read(_OF_STUDENT, wanted)]

    def export(self, key: str) -> list[dict[str, Any]]:
        """All of a student's answers as they were sent, each with `id`, `student` and `void`."""
        theirs = _FOR_EXPORT.where(answers.c.key == key).order_by(answers.c.arrival)
        return [_exported(row) for row in self._database.read(theirs)]

    def number(self, key: str) -> int | None:
        """The number that `student_numbers` gave a student, if it has yet."""
        rows = self._database.read(select(numbers.c.number).where(numbers.c.key == key))
        return rows[0].number if rows else None

    def has_answers(self, course: str) -> bool:
        """Whether a course has any answer that isn't void."""
        any_answer = _COUNTED.join(students).where(_IN_COURSE).limit(1)
        return bool(self._database.read(any_answer, {"course": course}))


def class_version(database: Database, course: str) -> tuple[int, int]:
    """A value that changes with any of a course's records: its revision and its count of posts."""
    posted = select(_REVISION.scalar_subquery(), func.sum(students.c.posted)).where(_IN_COURSE)
    [(revision_now, posted_now)] = database.read(posted, {"course": course})
    return revision_now or 0, posted_now or 0


def read_histories(database: Database, course: str) -> Histories:
    """Every answer of a course that isn't void."""
    histories: Histories = {}
    for *columns, student in database.read(_OF_COURSE, {"course": course}):
        histories.setdefault(student, []).append(StoredAnswer._make(columns))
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


def _count_new_answers(
    connection: Connection, course: str, counts: Counter[str], revision: int | None
) -> dict[str, StudentVersion]:
    """Lock or create each student, and return their versions with the new answers counted."""
    counted = {}
    for student, count in sorted(counts.items()):
        values = {"key": secrets.token_hex(8), "course": course, "student": student, "count": count}
        counted[student] = connection.execute(_COUNT_NEW_ANSWERS, values).one()
    # Only now, since a post that held one of these students may have changed the course.
    revision_now = connection.execute(_REVISION, {"course": course}).scalar_one()
    if revision is not None and revision_now != revision:
        raise _StaleCourseError
    return {student: StudentVersion._make((*row, revision_now)) for student, row in counted.items()}


def _places(owners: Sequence[str], versions: dict[str, StudentVersion]) -> list[dict[str, Any]]:
    """The primary key of each new answer. `versions` already count all of them."""
    still_to_come, places = Counter(owners), []
    for student in owners:
        still_to_come[student] -= 1
        version = versions[student]
        places.append({"key": version.key, "arrival": version.posted - still_to_come[student]})
    return places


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
            raise RequestError(
                f"row {position}, time: {time:g} is no date, and this student's other answers "
                "have dates. Give a date, or leave the time out."
            )


def _answer_id(key: str, arrival: int) -> str:
    return f"{key}-{arrival}"


def _exported(row: Row) -> dict[str, Any]:
    columns = row._asdict()
    return {"id": _answer_id(columns.pop("key"), columns.pop("arrival")), **columns}
