"""Stored traces and cached LLM replies, each with the students who fed it.

They are kept in the database and not in the user's folders, so that an erasure by one server
holds for the servers on every machine.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, select, text
from sqlalchemy.exc import IntegrityError

from ..llm import Chat, Prompt, Reply
from ..llm.cache import cache_key, parsed
from ..llm.metered import MeteredChat
from .database import Database
from .errors import Missing
from .problems import STORAGE_ERRORS, storage_failure
from .tables import outputs, sources, students

_PUT = text(
    "INSERT INTO whykt_outputs (output, key, kind, time, body) "
    "VALUES (:output, :key, :kind, :time, :body) "
    "ON CONFLICT (output) DO UPDATE SET body = excluded.body"
)
_FED = text("INSERT INTO whykt_sources (key, output) VALUES (:key, :output) ON CONFLICT DO NOTHING")


class Outputs:
    """Those about the student with this `key`."""

    def __init__(self, database: Database, course: str, key: str) -> None:
        self._database, self._course, self._key = database, course, key

    def keep(self, kind: str, output: str, body: Any, fed_by: Sequence[str]) -> bool:
        """Nothing is kept if one of the students has been erased meanwhile."""
        try:
            return self._keep(kind, output, body, fed_by)
        except IntegrityError:
            return False
        except STORAGE_ERRORS as error:  # the caller still gets what was worked out
            storage_failure(error)
            return False

    def _keep(self, kind: str, output: str, body: Any, fed_by: Sequence[str]) -> bool:
        named = (students.c.course == self._course) & students.c.student.in_(fed_by)
        keys = [row.key for row in self._database.read(select(students.c.key).where(named))]
        if len(keys) < len(set(fed_by)):
            return False
        now = datetime.now(UTC).isoformat(timespec="seconds")
        row = {"output": output, "key": self._key, "kind": kind, "time": now}
        with self._database.writing() as connection:
            connection.execute(_PUT, row | {"body": json.dumps(body)})
            connection.execute(_FED, [{"key": key, "output": output} for key in {self._key, *keys}])
        return True

    def all(self, kind: str) -> list[dict[str, Any]]:
        theirs = select(outputs).where(outputs.c.key == self._key, outputs.c.kind == kind)
        return list(map(_opened, self._database.read(theirs.order_by(outputs.c.time))))

    def load(self, key: str, students: Sequence[str]) -> Reply | None:
        found = select(outputs.c.body).where(outputs.c.output == self._reply_id(key, students))
        return next((parsed(row.body) for row in self._database.read(found)), None)

    def store(self, key: str, reply: Reply, students: Sequence[str]) -> None:
        self.keep("reply", self._reply_id(key, students), asdict(reply), students)

    def _reply_id(self, key: str, students: Sequence[str]) -> str:
        return cache_key(self._key, key, students)


class Remembering(Chat):
    """A chat model whose cache is a student's `Outputs`."""

    def __init__(self, chat: Chat, replies: Outputs) -> None:
        self.name, self.remote = chat.name, chat.remote
        self.context_tokens, self.concurrency = chat.context_tokens, chat.concurrency
        self._chat, self._replies = chat, replies

    def ask(self, prompt: Prompt) -> Reply:
        chat = self._chat
        return (
            chat.ask(prompt, self._replies) if isinstance(chat, MeteredChat) else chat.ask(prompt)
        )

    def count_tokens(self, text: str) -> int:
        return self._chat.count_tokens(text)


def load_trace(database: Database, course: str, run: str) -> dict[str, Any]:
    this = (outputs.c.output == run) & (outputs.c.kind == "trace") & (students.c.course == course)
    for row in database.read(select(outputs).join(students).where(this)):
        return _opened(row)
    raise Missing(f"No trace {run!r} in course {course!r}.")


def erase_outputs(connection: Connection, key: str) -> list[str]:
    """All that a student fed. Returns the kind of each."""
    fed = outputs.c.output.in_(select(sources.c.output).where(sources.c.key == key))
    return list(connection.scalars(outputs.delete().where(fed).returning(outputs.c.kind)))


def _opened(row: Any) -> dict[str, Any]:
    return {"id": row.output, "time": row.time, **json.loads(row.body)}
