"""The reply cache: what is kept, the interface to its storage, and the default storage on disk.

Prompts are stored only as hashes. Each reply is stored with the students whose records fed it, so
that it can be erased with them.
"""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import cache
from hashlib import sha256
from threading import Lock
from typing import TYPE_CHECKING, Any, Protocol

from ..utils.errors import WhyktError
from ..utils.home import cache_folder
from .chat import Prompt, Reply
from .parsing import is_answer

if TYPE_CHECKING:
    from pydantic import TypeAdapter

    from .sqlite_store import ReplyDatabase

_LOCK_SECONDS = 60
_disk_lock = Lock()


class ReplyStore(Protocol):
    """Storage for cached replies, which `connect` takes in place of the file in the user's folder.

    It is called from several threads. If it raises, the call goes on without the cache.

    Example:
        >>> class InMemory(dict):
        ...     def get(self, key, students):
        ...         return super().get(key)
        ...     def put(self, key, entry, students):
        ...         self[key] = entry
        >>> chat = connect("local", store=InMemory())  # doctest: +SKIP
    """

    def get(self, key: str, students: Sequence[str]) -> str | None:
        """The entry that was put under `key`, or None.

        Args:
            key: A hash of the model, its settings and the prompt.
            students: Whose records are in the prompt. Two students' prompts can be the same, so
                these may not be the students that the entry was put with.
        """
        ...

    def put(self, key: str, entry: str, students: Sequence[str]) -> None:
        """Keep `entry`, a JSON object, until any of `students` is erased."""
        ...


class ReplyCache:
    """One model's replies in a store. A failure of the store costs cached replies, never the run.

    Args:
        store: Where they are kept; None keeps nothing.
    """

    def __init__(self, store: ReplyStore | None) -> None:
        self._store = store
        self._warned = False

    def load(self, key: str, prompt: Prompt) -> Reply | None:
        """The reply stored under `key`. An unreadable one is a miss."""
        if self._store is not None:
            with self._tolerating_failure():
                entry = self._store.get(key, prompt.students)
                return parsed(entry) if entry else None
        return None

    def save(self, key: str, prompt: Prompt, reply: Reply) -> None:
        """Store `reply`, unless it doesn't answer the prompt and so is worth asking for again."""
        if self._store is not None and is_answer(prompt, reply.text):
            with self._tolerating_failure():
                self._store.put(key, json.dumps(asdict(reply)), prompt.students)

    @contextmanager
    def _tolerating_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each kind of storage has errors of its own
            if not self._warned:
                self._warned = True
                cause = getattr(error, "orig", error)  # SQLAlchemy's own text quotes the reply
                logging.getLogger(__name__).warning("Replies aren't being cached: %s", cause)


class DiskStore:
    """The default `ReplyStore`: a SQLite file in the user's cache folder, shared by processes."""

    def get(self, key: str, students: Sequence[str]) -> str | None:
        with _database() as database:
            return database.get(key, students)

    def put(self, key: str, entry: str, students: Sequence[str]) -> None:
        with _database() as database:
            database.put(key, entry, students)


def clear_cache() -> None:
    """Erase every reply in the cache on disk.

    Raises:
        WhyktError: If they couldn't be erased, as in a read-only folder.
    """
    with _reporting_failure_to_erase(), _database() as database:
        database.delete()


def erase_replies(student: str) -> int:
    """Erase from the cache on disk the replies that a student fed, and those of unknown source.

    Args:
        student: The student's id.

    Returns:
        How many were erased; 0 if the file was damaged or couldn't be rewritten, and was deleted.

    Raises:
        WhyktError: If they couldn't be erased, as in a read-only folder.

    Example:
        >>> erase_replies("s1")  # doctest: +SKIP
        3
    """
    with _reporting_failure_to_erase(), _database() as database:
        return database.erase(student)


def cache_key(*parts: Any) -> str:
    """A digest of JSON values. The order of keys counts: a schema's is the order of the reply."""
    # The "1" stays: digests made with it seed sampling and are stored in users' files.
    return sha256(json.dumps(["1", *parts]).encode()).hexdigest()


def parsed(entry: str) -> Reply | None:
    """A stored reply from its JSON; None if that is unreadable."""
    try:
        return replace(_reply_adapter().validate_json(entry), cached=True)
    except ValueError:
        return None


@cache
def _reply_adapter() -> "TypeAdapter[Reply]":
    from pydantic import TypeAdapter

    return TypeAdapter(Reply)


@contextmanager
def _database() -> "Iterator[ReplyDatabase]":
    """The file, for one thread of one process at a time. The lock dies with its holder."""
    from filelock import FileLock

    from .sqlite_store import ReplyDatabase

    folder = cache_folder("replies")
    with _disk_lock, FileLock(folder / "lock", timeout=_LOCK_SECONDS):
        yield ReplyDatabase(folder / "replies.sqlite")


@contextmanager
def _reporting_failure_to_erase() -> Iterator[None]:
    try:
        yield
    except (OSError, WhyktError) as error:
        raise WhyktError(f"The cached replies couldn't be erased: {error}") from error
