"""Replies on disk, in langchain-community's SQLite cache. Prompts are stored only as hashes.

A second table says which students fed each reply, by a hash of their id.
"""

import json
import logging
import sqlite3
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from functools import cache
from hashlib import sha256
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from ..records.errors import WhyktError
from ..records.home import cache_folder
from .chat import Reply

if TYPE_CHECKING:
    from langchain_core.caches import BaseCache
    from pydantic import TypeAdapter

T = TypeVar("T")
VERSION = "1"  # raise it whenever the same key would now give another reply
_log = logging.getLogger(__name__)
_threads = Lock()
_SOURCES = "CREATE TABLE IF NOT EXISTS sources (key, student, PRIMARY KEY (key, student))"


class Replies(Protocol):
    """Where replies are kept, each with the students who fed it. This module is the default."""

    def load(self, key: str, students: Sequence[str]) -> Reply | None: ...

    def store(self, key: str, reply: Reply, students: Sequence[str]) -> None: ...


def cache_key(*parts: Any) -> str:
    """A digest of JSON values. The order of keys counts: a schema's is the order of the reply."""
    return sha256(json.dumps([VERSION, *parts]).encode()).hexdigest()


def clear_cache() -> None:
    """Forget every stored reply. Raises `WhyktError` if they can't be erased."""
    with _erasing() as path:
        _delete(path)


def erase_replies(student: str) -> int:
    """Erase the replies that a student fed, and those of unknown source. Returns how many."""
    theirs = "SELECT key FROM sources WHERE student = ?"
    with _erasing() as path:
        try:
            with _sources(path) as database:
                known = "SELECT key FROM sources"
                which = f"prompt IN ({theirs}) OR prompt NOT IN ({known})"
                erased = database.execute(
                    f"DELETE FROM full_llm_cache WHERE {which}", [_hashed(student)]
                )
                database.execute(f"DELETE FROM sources WHERE key IN ({theirs})", [_hashed(student)])
                database.commit()
                database.execute("VACUUM")  # leaves no erased reply in the file
                return erased.rowcount
        except sqlite3.DatabaseError:  # no replies yet, a damaged file or a full disk
            _delete(path)
            return 0


def load(key: str, students: Sequence[str]) -> Reply | None:
    """The reply stored under `key`. An unreadable one is a miss."""

    def lookup(database: "BaseCache", path: Path) -> Any:
        if found := database.lookup(key, VERSION):
            _record(path, key, students)
        return found

    try:
        found = _using(lookup)
        return parsed(found[0].text) if found else None
    except (ValueError, AttributeError):
        return None


def parsed(entry: str) -> Reply | None:
    """A stored reply from its JSON; None if that is unreadable."""
    try:
        return replace(_parser().validate_json(entry), cached=True)
    except ValueError:
        return None


def store(key: str, reply: Reply, students: Sequence[str]) -> None:
    """Keep `reply`, in a transaction of its own."""
    from langchain_core.outputs import Generation

    def update(database: "BaseCache", path: Path) -> None:
        _record(path, key, students)
        database.update(key, VERSION, [Generation(text=json.dumps(asdict(reply)))])

    _using(update)


def _record(path: Path, key: str, students: Sequence[str]) -> None:
    with _sources(path) as database, database:
        rows = [(key, _hashed(student)) for student in students]
        database.executemany("INSERT OR IGNORE INTO sources VALUES (?, ?)", rows)


@contextmanager
def _sources(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(path)) as database:
        database.execute(_SOURCES)
        yield database


def _hashed(student: str) -> str:
    return sha256(student.encode(errors="surrogatepass")).hexdigest()


@cache
def _parser() -> "TypeAdapter[Reply]":
    from pydantic import TypeAdapter

    return TypeAdapter(Reply)


@contextmanager
def _locked() -> Iterator[Path]:
    """The database's path, for one thread of one process. The lock dies with its holder."""
    from filelock import FileLock

    folder = cache_folder("replies")
    with _threads, FileLock(folder / "lock"):
        yield folder / "replies.sqlite"


@contextmanager
def _erasing() -> Iterator[Path]:
    try:
        with _locked() as path:
            yield path
    except (OSError, WhyktError) as error:
        raise WhyktError(f"The cached replies couldn't be erased: {error}") from error


def _using(action: "Callable[[BaseCache, Path], T]") -> T | None:
    """Act on the cache. A full disk or a damaged file costs cached replies, never the run."""
    from sqlalchemy.exc import DatabaseError, OperationalError

    try:
        with _locked() as path:
            try:
                return action(_open(path), path)
            except (DatabaseError, sqlite3.DatabaseError) as error:
                if isinstance(error, OperationalError | sqlite3.OperationalError):
                    raise
                _delete(path)
    except (OSError, WhyktError, OperationalError, sqlite3.OperationalError) as error:
        _connect.cache_clear()
        _warn_once(str(getattr(error, "orig", error)))
    return None


@cache
def _warn_once(cause: str) -> None:
    _log.warning("Replies aren't being cached: %s", cause)


def _open(path: Path) -> "BaseCache":
    if not (path.exists() and path.stat().st_size):  # the table has to be made again
        _connect.cache_clear()
    database = _connect(path)
    # The cache trips this warning itself. Were it raised, every entry would seem unreadable.
    warnings.filterwarnings("ignore", "The default value of `allowed_objects` will change")
    return database


@cache
def _connect(path: Path) -> "BaseCache":
    from sqlalchemy import URL, NullPool, create_engine

    warnings.filterwarnings("ignore", "`langchain-community` is being sunset")
    from langchain_community.cache import SQLAlchemyCache

    # No pool, so no connection outlives the lock or the file.
    engine = create_engine(URL.create("sqlite", database=str(path)), poolclass=NullPool)
    return SQLAlchemyCache(engine)


def _delete(path: Path) -> None:
    for file in list(path.parent.iterdir()):
        if file.name.startswith(path.name):
            file.unlink()
    _connect.cache_clear()
