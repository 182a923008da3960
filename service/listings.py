"""Pages of courses and of students. Each starts after a name, so a change shifts no later page."""

from typing import Any

from sqlalchemy import Column, Select, func, select

from .database import Database
from .tables import courses, exercises, students

_ITS_STUDENTS = students.c.course == courses.c.course
_COURSES = select(
    courses.c.course,
    select(func.count()).where(_ITS_STUDENTS).scalar_subquery().label("students"),
    select(func.count())
    .where(exercises.c.course == courses.c.course)
    .scalar_subquery()
    .label("exercises"),
    select(func.coalesce(func.sum(students.c.posted), 0))
    .where(_ITS_STUDENTS)
    .scalar_subquery()
    .label("answers"),
    courses.c.fit,
)


def course_page(database: Database, after: str | None, limit: int) -> dict[str, Any]:
    """Up to `limit` `courses` with their sizes, and the `after` of the `next` page, or None."""
    rows, following = _page(database, _COURSES, courses.c.course, after, limit)
    return {"courses": rows, "next": following}


def student_page(database: Database, course: str, after: str | None, limit: int) -> dict[str, Any]:
    """Likewise for the `students` of one course."""
    columns = select(students.c.student, students.c.posted.label("answers"))
    in_course = columns.where(students.c.course == course)
    rows, following = _page(database, in_course, students.c.student, after, limit)
    return {"students": rows, "next": following}


def _page(
    database: Database,
    query: Select[*tuple[Any, ...]],
    name: Column[str],
    after: str | None,
    limit: int,
) -> tuple[list[dict[str, Any]], str | None]:
    if after is not None:
        query = query.where(name > after)
    rows = [row._asdict() for row in database.read(query.order_by(name).limit(limit + 1))]
    return rows[:limit], rows[limit - 1][name.name] if len(rows) > limit else None
