"""Running jobs in this process or on a Ray cluster. Ray loads only if an address is given.

| File | Runs in | Its job |
|---|---|---|
| `workers` | The caller | The interface, and jobs without a cluster. |
| `scheduler` | The caller | Sends jobs, and gives their results in order. |
| `connection` | The caller | Checks the address, and starts the driver's process. |
| `driver` | A child process | Makes the calls to Ray. |
| `job` | A worker | Runs one job. |
| `serialization`, `embeddings`, `installed` | Both ends | Pickles, vectors and versions. |
"""

from collections.abc import Iterator
from contextlib import contextmanager

from ...utils.extras import require_extra
from .workers import Workers

__all__ = ["Workers", "workers_at"]


@contextmanager
def workers_at(address: str | None) -> Iterator[Workers]:
    """The workers of a Ray cluster. Jobs that are unfinished on leaving are cancelled.

    Args:
        address: `HOST:PORT`, `ray://HOST:PORT` or `auto`. With None, jobs run in this process.

    Raises:
        InputError: The cluster can't be joined, or a node has another whykt.

    Example:
        >>> from functools import partial
        >>> with workers_at(None) as workers:
        ...     list(workers.map([partial(sum, workers.share([1, 2]))]))
        [3]
    """
    if address is None:
        yield Workers()
        return
    require_extra("ray", "--ray")
    from .connection import connect
    from .installed import installed
    from .scheduler import RayWorkers

    with connect(address, installed()) as driver:
        yield RayWorkers(driver)
