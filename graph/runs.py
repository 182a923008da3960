"""Stored runs: one SQLite file, with each run's result and steps as compressed JSON."""

import json
import secrets
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from ..utils.errors import InputError, WhyktError, unknown
from ..utils.home import data_folder

FORMAT = 1

_TABLE = """CREATE TABLE IF NOT EXISTS runs (
    id TEXT UNIQUE, time TEXT, student TEXT, exercise TEXT, probability REAL,
    settings TEXT, body BLOB
)"""
_PEERS = "CREATE TABLE IF NOT EXISTS peers (run TEXT, student TEXT)"
_SUMMARY = "id, time, student, exercise, probability, settings"


# Keeps a run's body with the students whose records it shows, the traced one first. It returns
# the run's id, or None if it wasn't kept.
RunStore = Callable[[dict[str, Any], Sequence[str]], str | None]


class NoSuchRun(InputError):
    pass


def run_body(
    result: dict[str, Any], steps: Sequence[Any], edges: Sequence[tuple[str, str]]
) -> dict[str, Any]:
    """What is stored of a `Trace`: its `to_dict()`, its steps and its graph's edges."""
    plain_steps = [vars(step) | {"calls": list(map(vars, step.calls))} for step in steps]
    return {"result": result, "steps": plain_steps, "edges": list(edges)}


def save_run(body: dict[str, Any], students: Sequence[str]) -> str:
    """The default `RunStore`, which `whykt inspect` reads."""
    run, now = secrets.token_hex(6), datetime.now(UTC).isoformat(timespec="seconds")
    result, packed = body["result"], zlib.compress(json.dumps(body).encode(), 1)
    about = (result["student"], result["exercise"], result["probability"])
    with _database() as database:
        row = (run, now, *about, json.dumps(result["settings"]), packed)
        database.executemany("INSERT INTO peers VALUES (?, ?)", [(run, s) for s in students[1:]])
        database.execute("INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    return run


def list_runs(limit: int = 20, student: str | None = None) -> list[dict[str, Any]]:
    """Summaries of the latest runs, newest first."""
    query = f"SELECT {_SUMMARY} FROM runs WHERE student = coalesce(?, student) ORDER BY rowid DESC"
    with _database() as database:
        return [_summary(row) for row in database.execute(f"{query} LIMIT ?", (student, limit))]


def load_run(run: str, student: str | None = None) -> dict[str, Any]:
    """A whole run, by its id, the start of its id, or `last`. With `student`, one of theirs."""
    prefix = "" if run == "last" else run
    query = (
        f"SELECT {_SUMMARY}, body FROM runs WHERE substr(id, 1, length(:prefix)) = :prefix "
        "AND student = coalesce(:student, student) ORDER BY rowid DESC LIMIT 2"
    )
    with _database() as database:
        rows = database.execute(query, {"prefix": prefix, "student": student}).fetchall()
    check_one_run(len(rows), run, student)
    try:
        return _summary(rows[0]) | json.loads(zlib.decompress(rows[0]["body"]))
    except (zlib.error, ValueError, TypeError) as error:
        raise WhyktError(f"The stored run {rows[0]['id']} is damaged. Trace it again.") from error


def check_one_run(count: int, run: str, student: str | None) -> None:
    """Refuse a name that matched no run, or several."""
    if not count:
        whose = "" if student is None else f" of student {student!r}"
        raise NoSuchRun(f"No stored run {run!r}{whose}. `whykt inspect` lists them.")
    if count > 1 and run != "last":
        raise InputError(f"Several runs start with {run!r}. Give more of the id.")


def steps_of(run: dict[str, Any], node: str) -> list[dict[str, Any]]:
    """A run's steps of one node, by the node's name or the step's number."""
    steps = [s for n, s in enumerate(run["steps"], 1) if node in (s["node"], str(n))]
    if not steps:
        raise unknown("node", node, dict.fromkeys(step["node"] for step in run["steps"]), run["id"])
    return steps


def delete_runs(older_than: float | None = None, student: str | None = None) -> int:
    """Delete stored runs, and return how many. A student's include those where they are a peer."""
    before = "~"
    if older_than is not None:
        age = timedelta(days=min(older_than, 36_500))
        before = (datetime.now(UTC) - age).isoformat(timespec="seconds")
    with _database() as database:
        involves_student = (
            "student = coalesce(:id, student) OR id IN (SELECT run FROM peers WHERE student = :id)"
        )
        query = f"DELETE FROM runs WHERE time <= :before AND ({involves_student})"
        count = database.execute(query, {"before": before, "id": student}).rowcount
        database.execute("DELETE FROM peers WHERE run NOT IN (SELECT id FROM runs)")
        database.execute("VACUUM")  # leaves no erased record in the file
    return count


def _summary(row: sqlite3.Row) -> dict[str, Any]:
    summary = {name: row[name] for name in _SUMMARY.split(", ")}
    return summary | {"settings": json.loads(row["settings"])}


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    path = data_folder("runs") / "runs.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as database:
            database.row_factory = sqlite3.Row
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT:
                raise WhyktError(f"{path}: written by a newer whykt. Upgrade whykt.")
            if not version:
                database.execute(_TABLE)
                database.execute(f"PRAGMA user_version = {FORMAT}")
            database.execute(_PEERS)
            yield database
    except sqlite3.DatabaseError as error:
        raise WhyktError(
            f"{path}: {error}. Move that file away, or set WHYKT_HOME to another folder."
        ) from error
