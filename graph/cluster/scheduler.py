"""Jobs as Ray tasks. Ray runs a task again elsewhere if its worker or its node is lost."""

import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar
from uuid import uuid4

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ...records import Bank, InputError, Log, WhyktError
from . import installed
from .embeddings import Library
from .job import Failure, WantsVectors
from .serialization import Parcel, by_value, own_modules, pack, unpack
from .workers import Workers

T = TypeVar("T")

RETRIES = 3
_AHEAD = 4  # jobs in flight for each CPU


@dataclass
class _Sent:
    job: Callable[[], Any]
    result: Any  # a Ray reference
    misses: int = 0  # how often it has come back for vectors


class Cluster(Workers):
    remote = True

    def __init__(self) -> None:
        self._keys: dict[int, str] = {}
        self._shared: dict[str, Any] = {}
        self._stored: dict[str, tuple[Any, set[str]]] = {}
        self._running: set[Any] = set()
        self._library = Library()
        self._task: Any = ray.remote(max_retries=RETRIES)(_entry(installed.installed()))
        self._checked: frozenset[str] = frozenset()
        self._check_nodes()

    def share(self, value: T) -> T:
        if id(value) in self._keys:
            return value
        self._keys[id(value)] = key = uuid4().hex
        self._shared[key] = value
        if isinstance(value, Log):  # every part of a log refers to these
            for part in filter(None, (value.bank, value.responses, value.names, value.reading)):
                self.share(part)
        if isinstance(value, Bank):
            self._library.banks.append(value)
        return value

    def map(self, jobs: Iterable[Callable[[], T]]) -> Iterator[T]:
        jobs, waiting = iter(jobs), deque[_Sent]()
        while True:
            room = _AHEAD * max(_cpus(), 1) - len(waiting)
            waiting.extend(_Sent(job, self._send(job)) for job in islice(jobs, max(room, 0)))
            if not waiting:
                return
            yield self._result(waiting.popleft())

    def cancel(self) -> None:
        for result in self._running:
            with suppress(RayError):
                ray.cancel(result, force=True)

    def _check_nodes(self) -> None:
        """Before any record is sent. A node that joins later is checked by its jobs."""
        nodes = [n["NodeID"] for n in ray.nodes() if n["Alive"] and n["Resources"].get("CPU")]
        said = f"{_cpus()} CPUs on {len(nodes)} nodes" if nodes else "waiting for a node with a CPU"
        print(f"Ray: {said}.", file=sys.stderr)
        pins = (NodeAffinitySchedulingStrategy(node, soft=True) for node in nodes)
        tasks = (self._task.options(num_cpus=0, scheduling_strategy=pin) for pin in pins)
        for result in [task.remote(self._checked, None) for task in tasks]:
            self._get(result)
        self._checked = frozenset(nodes)

    def _send(self, job: Callable[[], Any]) -> Any:
        with by_value(own_modules()):
            parcel, holds = pack((job, self.share(self._library.lent)), self._keys)
            shared = self._references(holds)
        self._running.add(result := self._task.remote(self._checked, parcel, **shared))
        return result

    def _references(self, keys: Iterable[str]) -> dict[str, Any]:
        """For these shared objects and those that they hold. Each is stored once."""
        found = {}
        for key in keys:
            if key not in self._stored:
                parcel, holds = pack(self._shared[key], self._keys)
                self._stored[key] = ray.put(parcel), holds
            reference, holds = self._stored[key]
            found |= {key: reference, **self._references(holds)}
        return found

    def _result(self, sent: _Sent) -> Any:
        while isinstance(result := unpack(self._get(sent.result), self._shared.get), Failure):
            if not isinstance(result.error, WantsVectors):
                raise result.error
            sent.misses += 1
            self._library.lend(*result.error.args, misses=sent.misses)
            sent.result = self._send(sent.job)
        return result

    def _get(self, result: Any) -> Parcel:
        try:
            while not ray.wait([result], timeout=1)[0]:  # wakes, so that Ctrl-C is heard
                pass
            outcome: Any = ray.get(result)
        except RayError as error:
            cause = str(error).strip().splitlines()[0]
            raise WhyktError(f"Ray gave up on a job ({type(error).__name__}): {cause}") from error
        self._running.discard(result)
        if isinstance(outcome, str):
            raise InputError(outcome)
        return outcome


def _cpus() -> int:
    return int(ray.cluster_resources().get("CPU", 0))


def _entry(wanted: dict[str, str]) -> Callable[..., Any]:
    """The task. It is packed whole and touches whykt only once the node has passed its check."""
    with by_value([installed]):
        check = pack(installed.mismatch, {})[0].tobytes()
    module = f"{__package__}.job"

    def whykt(checked: frozenset[str], job: Any, **shared: Any) -> Any:
        from importlib import import_module

        known = ray.get_runtime_context().get_node_id() in checked
        if not known and (fault := pickle.loads(check)(wanted)):
            return fault
        return None if job is None else import_module(module).run(job, shared)

    return whykt
