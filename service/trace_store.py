"""Stored traces and cached LLM replies, each with the students who fed it.

They are kept in the database and not in the user's folders, so that an erasure by one server
holds for the servers on every machine. The tables call both kinds outputs.
"""

import json
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from sqlalchemy import Connection, NullPool, Row, create_engine, select, text
from sqlalchemy.exc import DBAPIError, IntegrityError

from ..graph.runs import check_one_run
from ..llm.cache import cache_key
from ..utils.errors import InputError
from .database import Database, Location, database_url
from .errors import STORAGE_ERRORS, NotFoundError, first_line, log_storage_error
from .tables import outputs, sources, students

OutputKind = Literal["trace", "reply"]

_SAVE_OUTPUT = text("""
    INSERT INTO whykt_outputs (output, key, kind, time, body)
    VALUES (:output, :key, :kind, :time, :body)
    ON CONFLICT (output) DO UPDATE SET body = excluded.body
""")
_SAVE_SOURCE = text("""
    INSERT INTO whykt_sources (key, output) VALUES (:key, :output) ON CONFLICT DO NOTHING
""")


class TraceStore:
    """The traces and LLM replies about one student.

    Args:
        database: Where they are kept.
        course: The course's name.
        key: The student's key.
    """

    def __init__(self, database: Database, course: str, key: str) -> None:
        self._database = database
        self._course = course
        self._key = key

    def save(self, kind: OutputKind, output_id: str, body: Any, fed_by: Sequence[str]) -> bool:
        """Store an output, so that the erasure of any student who fed it deletes it.

        Args:
            kind: What it is.
            output_id: Its id. An output with the same id is replaced.
            body: JSON values.
            fed_by: The ids of the students whose records it rests on.

        Returns:
            Whether it was stored. It isn't if one of those students has been erased meanwhile, or
            if the database fails, which is no reason to withhold it from the caller.
        """
        named = (students.c.course == self._course) & students.c.student.in_(fed_by)
        now = datetime.now(UTC).isoformat(timespec="seconds")
        row = {"output": output_id, "key": self._key, "kind": kind, "time": now}
        try:
            keys = {found.key for found in self._database.read(select(students.c.key).where(named))}
            if len(keys) < len(set(fed_by)):
                return False
            with self._database.writing() as connection:
                connection.execute(_SAVE_OUTPUT, row | {"body": json.dumps(body)})
                links = [{"key": key, "output": output_id} for key in keys | {self._key}]
                connection.execute(_SAVE_SOURCE, links)
        except IntegrityError:
            return False
        except STORAGE_ERRORS as error:
            log_storage_error(error)
            return False
        return True

    def export(self, kind: OutputKind) -> list[dict[str, Any]]:
        """All of the student's outputs of this kind, oldest first, each with `id` and `time`."""
        theirs = select(outputs).where(outputs.c.key == self._key, outputs.c.kind == kind)
        return [_exported(row) for row in self._database.read(theirs.order_by(outputs.c.time))]

    def save_run(self, body: dict[str, Any], fed_by: Sequence[str]) -> str | None:
        """The `RunStore` of this student's traces."""
        run = secrets.token_hex(12)
        return run if self.save("trace", run, body, fed_by) else None

    def get(self, key: str, students: Sequence[str]) -> str | None:
        """With `put`, the `ReplyStore` of the prompts about this student."""
        body = select(outputs.c.body).where(outputs.c.output == self._reply_id(key, students))
        rows = self._database.read(body)
        return rows[0].body if rows else None

    def put(self, key: str, entry: str, students: Sequence[str]) -> None:
        self.save("reply", self._reply_id(key, students), json.loads(entry), students)

    def _reply_id(self, key: str, students: Sequence[str]) -> str:
        return cache_key(self._key, key, students)


def load_trace(database: Database, course: str, run: str) -> dict[str, Any]:
    """The stored trace with this id. Raises `NotFoundError` if the course has none."""
    wanted = (outputs.c.output == run) & (outputs.c.kind == "trace") & (students.c.course == course)
    if rows := database.read(select(outputs).join(students).where(wanted)):
        return _exported(rows[0])
    raise NotFoundError(f"No trace {run!r} in course {course!r}.")


def find_run(run: str, student: str | None, location: Location) -> dict[str, Any]:
    """A trace of any course, as `whykt.graph.load_run` gives one. The database is only read."""
    url, prefix = database_url(location), "" if run == "last" else run
    if url.get_backend_name() == "sqlite" and not Path(str(url.database)).is_file():
        raise InputError(f"{url.database}: no such database.")
    query = select(outputs).join(students).where(outputs.c.kind == "trace")
    query = query.where(outputs.c.output.startswith(prefix, autoescape=True))
    query = query if student is None else query.where(students.c.student == student)
    try:
        with create_engine(url, poolclass=NullPool).connect() as connection:
            rows = connection.execute(query.order_by(outputs.c.time.desc()).limit(2)).all()
    except DBAPIError as error:
        raise InputError(f"The service's database can't be read ({first_line(error)}).") from None
    check_one_run(len(rows), run, student)
    found = _exported(rows[0])
    return found | {
        k: found["result"][k] for k in ("student", "exercise", "probability", "settings")
    }


def erase_outputs(connection: Connection, key: str) -> list[OutputKind]:
    """Delete all that the student with this key fed, and return the kind of each."""
    fed = outputs.c.output.in_(select(sources.c.output).where(sources.c.key == key))
    return list(connection.scalars(outputs.delete().where(fed).returning(outputs.c.kind)))


def _exported(row: Row) -> dict[str, Any]:
    return {"id": row.output, "time": row.time, **json.loads(row.body)}
