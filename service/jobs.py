"""Refits and reports. Each runs in a process of its own, so that it holds up no answer."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

from .. import models
from ..records import InputError, Log, WhyktError
from .classroom import Classrooms
from .courses import Courses
from .database import Database
from .errors import Busy, Conflict
from .ledger import Ledger

_REFUSED = 2


class Jobs:
    """One job of each kind at a time."""

    def __init__(self, database: Database) -> None:
        self._url = database.url.render_as_string(hide_password=False)
        self._running = {"refit": Lock(), "report": Lock()}

    def run(self, kind: str, course: str, **options: Any) -> bytes:
        """The file that the job wrote."""
        if not self._running[kind].acquire(blocking=False):
            raise Busy(f"The limit is one {kind} at a time, and another is running.")
        try:
            with TemporaryDirectory(prefix="whykt-") as folder:
                order = {"kind": kind, "url": self._url, "course": course, "options": options}
                return self._run(order, Path(folder))
        finally:
            self._running[kind].release()

    def _run(self, order: dict[str, Any], folder: Path) -> bytes:
        out = folder / "out.html"
        # A report's cached fits go with the folder, so that erasure need not look for them.
        home = {"WHYKT_HOME": str(folder)} if order["kind"] == "report" else {}
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__, out],
            input=json.dumps(order).encode(),  # not as an argument, since it holds the password
            env={**os.environ, **home},
            check=False,
        )
        if done.returncode == _REFUSED:
            raise Conflict(out.read_text(encoding="utf-8"))
        if done.returncode:
            raise WhyktError(f"The {order['kind']} failed. The server's log says why.")
        return out.read_bytes()


class _Unfitted(Courses):
    """A job has no use for the model that is serving."""

    def file(self, name: str) -> None:
        return None


def _refit(log: Log, out: Path, model: str, seed: int, embedder: str) -> None:
    fitted = models.create(model)
    fitted.embedder = embedder
    fitted.fit(log, seed).meta.update(students=len(log.students), answers=len(log))
    models.save(fitted, out)


def _report(log: Log, out: Path, as_json: bool, **options: Any) -> None:
    from ..teaching.report import class_report

    found = class_report(log, out, **options)
    if as_json:
        shown = {name: found[name] for name in found.keys() - {"out", "handouts", "key", "sheet"}}
        out.write_text(json.dumps(shown, sort_keys=True), encoding="utf-8")


def _main(out: Path) -> None:
    order = json.load(sys.stdin)
    if hasattr(os, "nice"):
        os.nice(10)
    database = Database(order["url"])
    courses = _Unfitted(database, models.create("majority"))
    log = Classrooms(database, Ledger(database, courses), courses).read(order["course"]).log
    database.close()
    try:
        {"refit": _refit, "report": _report}[order["kind"]](log, out, **order["options"])
    except InputError as error:
        out.write_text(str(error), encoding="utf-8")
        sys.exit(_REFUSED)
    except KeyboardInterrupt:  # the server's Ctrl-C reaches its children too
        sys.exit(1)


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
