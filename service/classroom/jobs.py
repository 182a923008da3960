"""Work that may take long. It runs in a thread, and the page shows its progress meanwhile."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from threading import Lock, Semaphore, Thread
from typing import Any, TypeVar

from ...utils.progress import Stage, watched

PATIENCE = 3  # seconds before a page shows progress in place of the result
_AT_ONCE = 2
_KEPT_RESULTS = 12

T = TypeVar("T")


class StillWorking(Exception):
    """The result isn't ready, and asking again later will give it."""

    def __init__(self, stage: Stage) -> None:
        super().__init__(stage.description)
        self.stage = stage


@dataclass
class _Job:
    future: Future[Any] = field(default_factory=Future)
    stage: Stage = field(default_factory=Stage)


class Jobs:
    """The latest results, each for one revision of one class."""

    def __init__(self) -> None:
        self._jobs: dict[tuple[str, int, Hashable], _Job] = {}
        self._lock, self._slots = Lock(), Semaphore(_AT_ONCE)

    def result(self, id: str, revision: int, key: Hashable, work: Callable[[], T]) -> T:
        """What `work` gives. It runs once for each `key`, unless it fails.

        Raises:
            StillWorking: It hasn't finished within `PATIENCE`.
        """
        name = id, revision, key
        with self._lock:
            job = self._jobs.pop(name, None) or self._started(work)
            self._drop_old(id, revision)
            self._jobs[name] = job
        if not wait([job.future], PATIENCE).done or job.future.cancelled():
            raise StillWorking(job.stage)
        if job.future.exception():
            with self._lock:
                self._jobs.pop(name, None)
        return job.future.result()

    def forget(self, id: str) -> None:
        """Drop a class's results, and wait until nothing more is being worked out from it."""
        with self._lock:
            own = [self._jobs.pop(name) for name in list(self._jobs) if name[0] == id]
        wait([job.future for job in own if not job.future.cancel()])

    def _started(self, work: Callable[[], Any]) -> _Job:
        job = _Job()

        def run() -> None:
            with self._slots, watched(job.stage):
                if job.future.set_running_or_notify_cancel():
                    try:
                        job.future.set_result(work())
                    except Exception as error:
                        job.future.set_exception(error)

        Thread(target=run, daemon=True).start()  # unlike a pool's, it doesn't hold up Ctrl-C
        return job

    def _drop_old(self, id: str, revision: int) -> None:
        """One that is running stays, so that `forget` can wait for it."""
        for place, (name, job) in enumerate(reversed(list(self._jobs.items())), 1):
            outdated = name[0] == id and name[1] < revision
            if (outdated or place >= _KEPT_RESULTS) and (job.future.done() or job.future.cancel()):
                del self._jobs[name]
