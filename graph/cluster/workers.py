"""Where jobs run."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from ...records.extras import require_extra

T = TypeVar("T")


class Workers:
    """Runs jobs in this process. A job may run twice on a cluster, so it changes nothing."""

    remote = False

    def share(self, value: T) -> T:
        """Mark what many jobs hold. It is sent once, and a worker keeps it from job to job."""
        return value

    def map(self, jobs: Iterable[Callable[[], T]]) -> Iterator[T]:
        """Each job's result, in order."""
        return (job() for job in jobs)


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
