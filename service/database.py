"""The database. All that differs between SQLite and PostgreSQL is in this file."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

from filelock import FileLock
from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Executable,
    Row,
    create_engine,
    event,
    make_url,
)
from sqlalchemy.exc import ArgumentError, DBAPIError

from ..records import InputError
from ..utils.extras import require_extra
from ..utils.home import data_folder
from .errors import BusyError, first_line
from .tables import metadata

Location = str | os.PathLike[str] | None

T = TypeVar("T")

_BATCH = 5000  # values in one query
_CONNECTIONS = 8  # for reading, and as many for writing
_LOCK_TIMEOUT = 60  # seconds to wait for another writer
_MIGRATION_LOCK = 0x7768796B74  # the number of PostgreSQL's advisory lock
_PRAGMAS = ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON")


class Database:
    """An open database, migrated to the current tables.

    Args:
        location: An SQLite file or a `postgresql://` URL; by default a file in the data folder.

    Attributes:
        url: The location, with any password.
        name: The location for messages, with no password.

    Raises:
        InputError: It can't be opened, or a newer whykt wrote it.
    """

    def __init__(self, location: Location = None) -> None:
        self.url = database_url(location)
        self._sqlite = self.url.get_backend_name() == "sqlite"
        without_password = self.url.set(query={}).render_as_string(hide_password=True)
        self.name = (
            str(self.url.database) if self._sqlite else without_password.replace("+psycopg", "")
        )
        self._reader = self._engine(isolation_level="AUTOCOMMIT", pool_reset_on_return=None)
        self._writer = self._engine()
        # SQLite waits for another writer by polling, so this process's threads queue here instead.
        self._write_lock = Lock() if self._sqlite else nullcontext()
        try:
            self._migrate()
        except (DBAPIError, OSError) as error:
            self.close()
            cause = f"the database can't be opened ({first_line(error)})"
            raise InputError(f"{self.name}: {cause}.") from None

    def read(self, query: Executable, values: Mapping[str, Any] | None = None) -> Sequence[Row]:
        """All rows of one query, which runs in no transaction."""
        with self._reader.connect() as connection:
            return connection.execute(query, values).all()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction, on disk once the block ends. Its first statement must be a write."""
        with self._write_lock, self._writer.begin() as connection:
            yield connection

    def scrub(self) -> None:
        """Clear out deleted rows, and the samples of them in PostgreSQL's statistics."""
        with self._write_lock, self._reader.connect() as connection:
            if not self._sqlite:  # not FULL, which would lock every course out
                connection.exec_driver_sql(f"VACUUM (ANALYZE) {', '.join(metadata.tables)}")
                return
            connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise BusyError("The rows are deleted, but a reader holds the log. Ask again.")

    def close(self) -> None:
        """Close every connection."""
        self._reader.dispose()
        self._writer.dispose()

    def _engine(self, **options: Any) -> Engine:
        sqlite = {"timeout": _LOCK_TIMEOUT, "isolation_level": "IMMEDIATE"}
        engine = create_engine(
            self.url,
            connect_args=sqlite if self._sqlite else {"connect_timeout": 10},
            pool_size=_CONNECTIONS,
            max_overflow=0,
            pool_timeout=_LOCK_TIMEOUT,
            pool_use_lifo=True,
            hide_parameters=True,  # errors would print students' records
            **options,
        )
        if self._sqlite:
            event.listen(engine, "connect", _set_pragmas)
        return engine

    def _migrate(self) -> None:
        from alembic.command import upgrade
        from alembic.config import Config
        from alembic.util import CommandError

        config, folder = Config(), Path(__file__).with_name("migrations")
        config.set_main_option("script_location", str(folder).replace("%", "%%"))
        try:
            with self._exclusive_transaction() as config.attributes["connection"]:
                upgrade(config, "head")
        except CommandError:
            self.close()
            raise InputError(f"{self.name}: written by a newer whykt. Upgrade whykt.") from None

    @contextmanager
    def _exclusive_transaction(self) -> Iterator[Connection]:
        """A transaction that excludes those of other servers that are starting."""
        if self._sqlite:
            if not Path(self.name).exists():
                Path(self.name).touch(0o600)
            with FileLock(f"{self.name}.lock"), self._writer.begin() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
        else:
            with self._writer.begin() as connection:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
                yield connection


def in_batches(values: Sequence[T]) -> Iterator[Sequence[T]]:
    """Slices that are short enough for an `IN` clause."""
    return (values[start : start + _BATCH] for start in range(0, len(values), _BATCH))


def _set_pragmas(connection: Any, _: object) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def database_url(location: Location) -> URL:
    """The location as a URL. No message repeats it, since it may hold a password."""
    text = os.fspath(location or data_folder("service") / "service.sqlite")
    try:
        url = make_url(text) if "://" in text else URL.create("sqlite", database=text)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgres", "postgresql") and "@" not in (url.host or ""):
        require_extra("postgres", "PostgreSQL")
        return url.set(drivername="postgresql+psycopg")
    if url.drivername == "sqlite" and url.database and url.database != ":memory:":
        return url.set(database=str(Path(url.database).expanduser().resolve()))
    raise InputError(
        "The database is an SQLite file's path, or postgresql://USER:PASSWORD@HOST/DB."
    )
