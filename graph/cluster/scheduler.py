"""Jobs as Ray tasks. Ray runs a task again elsewhere if its worker or its node is lost."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import count, islice
from typing import TYPE_CHECKING, Any, TypeVar
from uuid import uuid4

from ...records import Bank, InputError, Log, WhyktError
from .embeddings import MissingVectors, WorkerVectors
from .job import JobFailure
from .serialization import Pickled, deserialize, serialize, user_modules_by_value
from .workers import Workers

if TYPE_CHECKING:
    from .driver import RayDriver

T = TypeVar("T")

_JOBS_PER_CPU = 4  # that are submitted and not yet collected


class RayWorkers(Workers):
    """Runs jobs on a Ray cluster. `workers_at` makes one.

    Args:
        driver: The connection to the cluster.

    Raises:
        InputError: A node doesn't have the same whykt and libraries as this machine.
    """

    remote = True

    def __init__(self, driver: "RayDriver") -> None:
        self._driver = driver
        self._keys: dict[int, str] = {}  # of shared objects, by their `id`
        self._shared: dict[str, Any] = {}
        self._stored: dict[str, set[str]] = {}  # on the cluster, each with the keys inside it
        self._vectors = WorkerVectors()
        self._checked_nodes = self._check_nodes()

    def share(self, value: T) -> T:
        if id(value) in self._keys:
            return value
        key = uuid4().hex
        self._keys[id(value)] = key
        self._shared[key] = value
        if isinstance(value, Log):  # every subset of a log refers to these
            for part in filter(None, (value.bank, value.responses, value.names, value.reading)):
                self.share(part)
        if isinstance(value, Bank):
            self._vectors.banks.append(value)
        return value

    def map(self, jobs: Iterable[Callable[[], T]]) -> Iterator[T]:
        jobs = iter(jobs)
        submitted = deque[tuple[Callable[[], T], int]]()
        while True:
            room = _JOBS_PER_CPU * max(self._driver.cpus(), 1) - len(submitted)
            submitted.extend((job, self._submit(job)) for job in islice(jobs, max(room, 0)))
            if not submitted:
                return
            yield self._result(*submitted.popleft())

    def _check_nodes(self) -> frozenset[str]:
        """Check each node before any record is sent. A later one is checked by its jobs."""
        nodes = self._driver.nodes()
        if nodes:
            print(f"Ray: {self._driver.cpus()} CPUs on {len(nodes)} nodes.", file=sys.stderr)
        else:
            print("Ray: waiting for a node with a CPU.", file=sys.stderr)
        for task in [self._driver.submit_check(node) for node in nodes]:
            self._wait(task)
        return frozenset(nodes)

    def _submit(self, job: Callable[[], Any]) -> int:
        vectors = self.share(self._vectors.vectors)
        with user_modules_by_value():
            pickled, keys = serialize((job, vectors), self._keys)
            keys = self._store(keys)
        return self._driver.submit(pickled, keys, self._checked_nodes)

    def _store(self, keys: set[str]) -> set[str]:
        """Put these shared objects and those inside them on the cluster, once. Gives all keys."""
        needed = set(keys)
        for key in keys:
            if key not in self._stored:
                pickled, inner_keys = serialize(self._shared[key], self._keys)
                self._driver.put(key, pickled)
                self._stored[key] = inner_keys
            needed |= self._store(self._stored[key])
        return needed

    def _result(self, job: Callable[[], T], task: int) -> T:
        """The job's result. It is submitted again for as long as it comes back for vectors."""
        misses = count(1)
        while isinstance(result := deserialize(self._wait(task), self._shared.get), JobFailure):
            if not isinstance(result.error, MissingVectors):
                raise result.error
            self._vectors.add(result.error, next(misses))
            task = self._submit(job)
        return result

    def _wait(self, task: int) -> Pickled:
        while True:
            match self._driver.poll(task):
                case "done", pickled:
                    return pickled
                case "refused", message:
                    raise InputError(message)
                case "lost", message:
                    raise WhyktError(message)
