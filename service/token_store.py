"""Tokens that each open one course. The database holds only their hashes."""

import secrets
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

from sqlalchemy import bindparam, func, select

from .course_store import CourseUpdate
from .database import Database
from .errors import ConflictError, NotFoundError
from .tables import tokens

MOST_TOKENS = 100  # of one course
_PREFIX = "whykt_"

_COURSE_OF = select(tokens.c.course).where(tokens.c.digest == bindparam("digest"))


class TokenStore:
    """Issues, checks and revokes tokens. Nothing is cached, so every server sees a revocation.

    Args:
        database: Where the hashes are.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def issue(self, course: str) -> dict[str, str]:
        """A new `token`, with its `id`, `course` and time `issued`. The course may be new."""
        token = _PREFIX + secrets.token_hex(24)
        issued = datetime.now(UTC).isoformat(timespec="seconds")
        about = {"id": secrets.token_hex(8), "course": course, "issued": issued}
        with self._database.writing() as connection:
            CourseUpdate(connection, course)
            count = select(func.count()).where(tokens.c.course == course)
            if connection.execute(count).scalar_one() >= MOST_TOKENS:
                raise ConflictError(f"The limit is {MOST_TOKENS} tokens a course. Revoke one.")
            connection.execute(tokens.insert().values(**about, digest=_digest(token)))
        return about | {"token": token}

    def of_course(self, course: str) -> list[dict[str, Any]]:
        """The `id`, `course` and `issued` of each of a course's tokens, oldest first."""
        its_own = select(*tokens.c["id", "course", "issued"]).where(tokens.c.course == course)
        rows = self._database.read(its_own.order_by(tokens.c.issued, tokens.c.id))
        return [row._asdict() for row in rows]

    def revoke(self, course: str, token_id: str) -> dict[str, Any]:
        """Delete a token, and return it as `of_course` gave it."""
        this_token = tokens.delete().where(tokens.c.course == course, tokens.c.id == token_id)
        with self._database.writing() as connection:
            row = connection.execute(
                this_token.returning(*tokens.c["id", "course", "issued"])
            ).one_or_none()
        if row is None:
            raise NotFoundError(f"No token with the id {token_id!r} in course {course!r}.")
        return row._asdict()

    def course_of(self, token: str) -> str | None:
        """The course that a token opens; None if it opens none."""
        if not token.startswith(_PREFIX):
            return None
        rows = self._database.read(_COURSE_OF, {"digest": _digest(token)})
        return rows[0].course if rows else None


def _digest(token: str) -> str:
    """A token has 192 random bits, so it needs no salt and no slow hash."""
    return sha256(token.encode()).hexdigest()
