"""The SQLite file of cached replies. This is the one module that uses langchain-community."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

from langchain_core.outputs import Generation
from sqlalchemy import (
    URL,
    Column,
    Engine,
    MetaData,
    NullPool,
    String,
    Table,
    create_engine,
    delete,
    select,
)
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.exc import DatabaseError, OperationalError

warnings.filterwarnings("ignore", "`langchain-community` is being sunset")
from langchain_community.cache import FullLLMCache, SQLAlchemyCache  # noqa: E402

_MODEL = "1"  # LangChain's cache wants a model beside each prompt, but our key covers both

# Which students fed each reply, by a hash of their id.
_sources = Table(
    "sources",
    MetaData(),
    Column("key", String, primary_key=True),
    Column("student", String, primary_key=True),
)


class ReplyDatabase:
    """The file at `path`, which is made when first used. The caller holds its lock."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def get(self, key: str, students: Sequence[str]) -> str | None:
        """The entry under `key`, which from now on is erased with these students too."""
        # LangChain's cache trips this warning itself. Were it raised, every entry would be a miss.
        warnings.filterwarnings("ignore", "The default value of `allowed_objects` will change")
        with self._deleting_if_damaged(), suppress(ValueError, AttributeError):  # a damaged entry
            replies = self._open()
            if found := replies.lookup(key, _MODEL):
                _record_sources(replies.engine, key, students)
                return found[0].text
        return None

    def put(self, key: str, entry: str, students: Sequence[str]) -> None:
        """Commit `entry`. Its sources go first, so that it is never there without them."""
        with self._deleting_if_damaged():
            replies = self._open()
            _record_sources(replies.engine, key, students)
            replies.update(key, _MODEL, [Generation(text=entry)])

    def erase(self, student: str) -> int:
        """Erase the entries that `student` fed and those with no source, or else the whole file."""
        theirs = select(_sources.c.key).where(_sources.c.student == _hashed(student))
        doomed = FullLLMCache.prompt.in_(theirs) | FullLLMCache.prompt.not_in(
            select(_sources.c.key)
        )
        try:
            with self._open().engine.connect() as connection:
                erased = connection.execute(delete(FullLLMCache).where(doomed)).rowcount
                connection.execute(delete(_sources).where(_sources.c.key.in_(theirs)))
                connection.commit()
                connection.exec_driver_sql("VACUUM")  # leaves no erased reply in the file
        except DatabaseError:  # a damaged file, or a full disk
            self.delete()
            return 0
        return erased

    def delete(self) -> None:
        """Delete the file and its journal."""
        for file in list(self._path.parent.iterdir()):
            if file.name.startswith(self._path.name):
                file.unlink()

    def _open(self) -> SQLAlchemyCache:
        if not (self._path.exists() and self._path.stat().st_size):  # the tables have to be made
            _connect.cache_clear()
        return _connect(self._path)

    @contextmanager
    def _deleting_if_damaged(self) -> Iterator[None]:
        try:
            yield
        except OperationalError:  # as on a full disk: the replies in the file are still good
            raise
        except DatabaseError:
            self.delete()


@lru_cache(maxsize=1)
def _connect(path: Path) -> SQLAlchemyCache:
    # No pool, so no connection outlives the lock or the file.
    engine = create_engine(URL.create("sqlite", database=str(path)), poolclass=NullPool)
    _sources.create(engine, checkfirst=True)
    return SQLAlchemyCache(engine)


def _record_sources(engine: Engine, key: str, students: Sequence[str]) -> None:
    if rows := [{"key": key, "student": _hashed(student)} for student in students]:
        with engine.begin() as connection:
            connection.execute(insert(_sources).on_conflict_do_nothing(), rows)


def _hashed(student: str) -> str:
    return sha256(student.encode(errors="surrogatepass")).hexdigest()
