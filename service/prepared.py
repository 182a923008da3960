"""Statements that follow every answer, where SQLAlchemy's own work would double the cost."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import ClauseElement, Connection
from sqlalchemy.exc import OperationalError


def quickly(connection: Connection, statement: ClauseElement, *rows: Mapping[str, Any]) -> Any:
    """Run a constant statement for each of `rows`, on a cursor of the driver's that is kept.

    A query, or a statement with RETURNING, takes one row and gives plain tuples.
    """
    dialect, driver = connection.dialect, connection.connection
    try:
        if statement not in driver.info:
            driver.info[statement] = str(statement.compile(dialect=dialect)), driver.cursor()
        sql, cursor = driver.info[statement]
        if len(rows) != 1:
            return cursor.executemany(sql, rows)
        cursor.execute(sql, *rows)
        return cursor.fetchall() if sql.startswith("SELECT") or "RETURNING" in sql else None
    except dialect.loaded_dbapi.DatabaseError as error:
        connection.invalidate()
        connection.engine.dispose()  # after a restart, no connection is of use
        raise OperationalError(None, None, error) from None
