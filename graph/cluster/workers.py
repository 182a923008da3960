"""The interface for running jobs, and running them in this process."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

T = TypeVar("T")

_FEWEST_FOR_THREADS = 5_000  # answers in a fit; below this, threads gain no time
_MOST_AT_ONCE = 1_000_000  # answers in all the fits that are in memory together


class Workers:
    """Runs jobs in this process. `workers_at` gives one that runs them on a cluster.

    A job is a function with no arguments. On a cluster it is pickled and may run twice, so it must
    change nothing.

    Attributes:
        remote: Whether jobs run in other processes.

    Example:
        >>> list(Workers().map(partial(pow, 2, n) for n in range(3)))
        [1, 2, 4]
    """

    remote = False

    def share(self, value: T) -> T:
        """Mark an object that many jobs hold, and return it.

        Args:
            value: It is sent to a cluster once, and a worker keeps it from job to job. Later
                changes to it are not sent.
        """
        return value

    def map(self, jobs: Iterable[Callable[[], T]]) -> Iterator[T]:
        """Each job's result, in order. A job's error is raised when its turn comes.

        Args:
            jobs: They are taken a few at a time, as the results are read.
        """
        return (job() for job in jobs)

    def fit(self, jobs: Sequence[partial[T]], answers: int) -> Iterator[T]:
        """`map` for jobs that each fit a model.

        In this process they run in threads where that is safe, gains time and fits in memory.

        Args:
            jobs: Each has the model as its first argument.
            answers: About how many answers each model is fitted on.
        """
        threads = min(os.cpu_count() or 1, _MOST_AT_ONCE // max(answers, 1))
        if self.remote or threads < 2 or answers < _FEWEST_FOR_THREADS:
            yield from self.map(jobs)
            return
        for thread_safe, group in groupby(jobs, _is_thread_safe):
            if thread_safe:
                yield from _in_threads(group, threads)
            else:
                yield from self.map(group)


def _is_thread_safe(job: partial[Any]) -> bool:
    """The model's own class must say so: a subclass may have added code that isn't."""
    return bool(vars(type(job.args[0])).get("side_by_side"))


def _in_threads(jobs: Iterable[Callable[[], T]], threads: int) -> Iterator[T]:
    pool = ThreadPoolExecutor(threads)
    try:
        with threadpool_limits(1):  # each fit sets this limit, and would lift it for the others
            yield from pool.map(lambda job: job(), jobs)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # so that Ctrl-C waits for no fit
