"""Refits and reports. Each runs in a child process, so that it holds up no answer.

The child reads the course from the database and sends its result through a pipe. It ends with the
server: see `worker`.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from threading import Lock
from typing import Any, Generic, NamedTuple, TypeVar

from .. import models
from ..records import InputError, WhyktError
from .answer_store import read_histories, student_numbers
from .course_store import read_catalog
from .database import Database
from .errors import STORAGE_ERRORS, BusyError, ConflictError, log_storage_error
from .history import as_log

MOST_JOBS = 8  # of one kind, running or waiting
_FAILED, _REFUSED = 3, 4  # a worker's exit codes, with a message in place of the result
_WORKER = f"{__package__}.worker"
_STOPPING = "The server is stopping. Try again."

Result = TypeVar("Result")


class _QueuedJob(NamedTuple):
    key: Hashable
    version: Hashable
    future: Future[Any]


class JobQueue(Generic[Result]):
    """Runs the jobs of one kind in turn. Requests for the same result share a job.

    Args:
        kind: "refit" or "report".
        database: The one that the jobs read.
    """

    def __init__(self, kind: str, database: Database) -> None:
        self._kind = kind
        self._url = database.url.render_as_string(hide_password=False)
        self._executor = ThreadPoolExecutor(1)
        self._lock = Lock()
        self._jobs: list[_QueuedJob] = []
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = False

    def submit(
        self, course: str, version: Hashable, finish: Callable[[bytes], Result], **options: Any
    ) -> Future[Result]:
        """Queue a job, or join one whose result will be as recent.

        Args:
            course: The course to work on.
            version: A value that changes whenever the course's records do.
            finish: Turns the child's output into the result, in the server's process.
            options: The job's own arguments, as JSON values.

        Raises:
            BusyError: Too many other jobs are waiting.
        """
        key = (course, json.dumps(options))
        with self._lock:
            if self._stopped:
                raise WhyktError(_STOPPING)
            self._jobs = [job for job in self._jobs if not job.future.done()]
            for job in self._jobs:
                has_started = job.future.running() or job.future.done()
                if job.key == key and (job.version == version or not has_started):
                    return job.future
            if len(self._jobs) >= MOST_JOBS:
                raise BusyError(f"The limit is {MOST_JOBS} {self._kind}s running or waiting.")
            request = {"kind": self._kind, "url": self._url, "course": course, "options": options}
            future = self._executor.submit(lambda: finish(self._run(request)))
            self._jobs.append(_QueuedJob(key, version, future))
            return future

    def stop(self) -> None:
        """End the running job now. It and those that wait fail with a message."""
        with self._lock:
            self._stopped = True
            if self._process:
                self._process.kill()
            self._executor.shutdown(wait=False)

    def _run(self, request: dict[str, Any]) -> bytes:
        exit_code, output = self._run_in_child(request)
        if exit_code == 0:
            return output
        if exit_code == _REFUSED:
            raise ConflictError(output.decode())
        if exit_code == _FAILED:
            raise WhyktError(output.decode())
        if self._stopped:
            raise WhyktError(_STOPPING)
        raise WhyktError(f"The {self._kind} failed (exit code {exit_code}). See the server's log.")

    def _run_in_child(self, request: dict[str, Any]) -> tuple[int, bytes]:
        environment = dict(os.environ)
        if self._kind == "report":
            # No folder can be made under a file, so no fit is cached out of erasure's reach.
            environment["WHYKT_HOME"] = __file__
        with self._lock:
            if self._stopped:
                raise WhyktError(_STOPPING)
            self._process = process = subprocess.Popen(
                [sys.executable, "-P", "-m", _WORKER],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=environment,
            )
        assert process.stdin
        assert process.stdout
        # The request is no argument, since it holds the password. Closing the input ends the child.
        with suppress(OSError), process:  # a child that was killed has closed its pipes
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
            output = process.stdout.read()
            return process.wait(), output
        return process.wait() or 1, b""


def perform(kind: str, url: str, course: str, options: dict[str, Any]) -> tuple[int, bytes]:
    """The child's part of a job. Returns its exit code and its output."""
    job = {"refit": _refit, "report": _report}[kind]
    try:
        with closing(Database(url)) as database:
            try:
                return 0, job(database, course, **options)
            except InputError as error:
                return _REFUSED, str(error).encode()
    except WhyktError as error:
        return _FAILED, str(error).encode()
    except STORAGE_ERRORS as error:
        return _FAILED, log_storage_error(error).encode()


def _refit(database: Database, course: str, model: str, seed: int, embedder: str) -> bytes:
    histories = read_histories(database, course)
    log = as_log(course, histories, read_catalog(database, course).bank)
    fitted = models.create(model)
    fitted.embedder = embedder
    fitted.fit(log, seed).meta.update(students=len(log.students), answers=len(log))
    return models.to_bytes(fitted)


def _report(database: Database, course: str, hide_names: bool, now: str | None, seed: int) -> bytes:
    from ..teaching.report import render_report

    histories, numbers = read_histories(database, course), None
    if hide_names:
        numbers = student_numbers(database, course)
        # A student who was erased just now has no number.
        histories = {student: own for student, own in histories.items() if student in numbers}
    if not histories:
        raise InputError(f"Course {course!r} has no answers.")
    catalog = read_catalog(database, course)
    log = as_log(course, histories, catalog.bank)
    avoid = [*catalog.retired, *catalog.unconfirmed(log)]
    report = render_report(
        log, title=f"Class report: {course}", numbers=numbers, now=now, avoid=avoid, seed=seed
    )
    findings = {name: value for name, value in report.findings.items() if name != "sheet"}
    return json.dumps({"html": report.html, "json": json.dumps(findings, sort_keys=True)}).encode()
