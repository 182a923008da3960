"""Where jobs run."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from typing import TypeVar

from threadpoolctl import threadpool_limits

from ...records.extras import require_extra

T = TypeVar("T")

_FEWEST_FOR_THREADS, _MOST_AT_ONCE = 5_000, 1_000_000  # answers


class Workers:
    """Runs jobs in this process. A job may run twice on a cluster, so it changes nothing."""

    remote = False

    def share(self, value: T) -> T:
        """Mark what many jobs hold. It is sent once, and a worker keeps it from job to job."""
        return value

    def map(self, jobs: Iterable[Callable[[], T]]) -> Iterator[T]:
        """Each job's result, in order."""
        return (job() for job in jobs)

    def fit(self, jobs: Sequence[partial[T]], answers: int) -> Iterator[T]:
        """`map` for jobs that each fit their first argument, on about this many answers.

        Here they run in threads where that is safe, gains time and fits in memory.
        """
        threads = min(os.cpu_count() or 1, _MOST_AT_ONCE // max(answers, 1))
        if self.remote or threads < 2 or answers < _FEWEST_FOR_THREADS:
            yield from self.map(jobs)
            return
        for safe, alike in groupby(jobs, lambda job: vars(type(job.args[0])).get("side_by_side")):
            yield from (partial(_in_threads, threads) if safe else self.map)(alike)


def _in_threads(threads: int, jobs: Iterable[Callable[[], T]]) -> Iterator[T]:
    pool = ThreadPoolExecutor(threads)
    try:
        with threadpool_limits(1):  # each fit sets this limit, and would lift it for the others
            yield from pool.map(lambda job: job(), jobs)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # so that Ctrl-C waits for no fit


@contextmanager
def workers_at(ray: str | None) -> Iterator[Workers]:
    """The Ray cluster at this address; with none, this process."""
    if ray is None:
        yield Workers()
        return
    require_extra("ray", "--ray")
    from .connection import connected
    from .scheduler import Cluster

    with connected(ray):
        cluster = Cluster()
        try:
            yield cluster
        finally:
            cluster.cancel()
