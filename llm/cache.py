"""Replies on disk, in langchain-community's SQLite cache. Prompts are stored only as hashes."""

import json
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import cache
from hashlib import sha256
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeVar

from ..records.home import cache_folder
from .chat import Reply

if TYPE_CHECKING:
    from langchain_core.caches import BaseCache
    from pydantic import TypeAdapter

T = TypeVar("T")
VERSION = "1"  # raise it whenever the same key would now give another reply
_log = logging.getLogger(__name__)
_threads = Lock()


def cache_key(*parts: Any) -> str:
    """A digest of JSON values. The order of keys counts: a schema's is the order of the reply."""
    return sha256(json.dumps([VERSION, *parts]).encode()).hexdigest()


def clear_cache() -> None:
    """Forget every stored reply."""
    with _locked() as path:
        _delete(path)


def load(key: str) -> Reply | None:
    """The reply stored under `key`. An unreadable one is a miss."""
    try:
        found = _using(lambda database: database.lookup(key, VERSION))
        return replace(_parser().validate_json(found[0].text), cached=True) if found else None
    except (ValueError, AttributeError):
        return None


def store(key: str, reply: Reply) -> None:
    """Keep `reply`, in a transaction of its own."""
    from langchain_core.outputs import Generation

    entry = Generation(text=json.dumps(asdict(reply)))
    _using(lambda database: database.update(key, VERSION, [entry]))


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


def _using(action: "Callable[[BaseCache], T]") -> T | None:
    """Act on the cache. A full disk or a damaged file costs cached replies, never the run."""
    from sqlalchemy.exc import DatabaseError, OperationalError

    try:
        with _locked() as path:
            try:
                return action(_open(path))
            except DatabaseError as error:
                if isinstance(error, OperationalError):
                    raise
                _delete(path)
    except (OSError, OperationalError) as error:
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
    for file in path.parent.glob(f"{path.name}*"):
        file.unlink()
