"""The Ray driver: the process that is joined to the cluster, and submits tasks to it.

`connection.py` runs this file as a script, unless the caller has joined the cluster already. It
imports nothing of whykt, so that it starts quickly, and it never unpickles a job or a result.
"""

import logging
import os
import pickle
import runpy
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

RETRIES = 3  # of a task whose worker or node is lost
_POLL_SECONDS = 0.5


class RayDriver:
    """Submits tasks to the cluster that this process has joined.

    Arguments and results are plain data, so that the methods can be called through a pipe. A task
    is known by its number, and a shared object by its key.

    Args:
        versions: What `installed.installed` must give on a node for it to run a job.
    """

    def __init__(self, versions: Mapping[str, str]) -> None:
        self._function: Any = ray.remote(max_retries=RETRIES)(_task_function(versions))
        self._numbers = count()
        self._tasks: dict[int, Any] = {}
        self._shared: dict[str, Any] = {}

    def nodes(self) -> list[str]:
        """The ids of the nodes that can run a job."""
        return [n["NodeID"] for n in ray.nodes() if n["Alive"] and n["Resources"].get("CPU")]

    def cpus(self) -> int:
        """How many CPUs the cluster has now."""
        return int(ray.cluster_resources().get("CPU", 0))

    def put(self, key: str, pickled: Any) -> None:
        """Store a shared object on the cluster."""
        self._shared[key] = ray.put(pickled)

    def submit_check(self, node: str) -> int:
        """Start a task that only checks what is installed on this node."""
        on_node = NodeAffinitySchedulingStrategy(node, soft=True)
        function = self._function.options(num_cpus=0, scheduling_strategy=on_node)
        return self._numbered(function.remote(frozenset(), None))

    def submit(self, job: Any, keys: Iterable[str], checked_nodes: frozenset[str]) -> int:
        """Start a pickled job with its shared objects. Any other node is checked first."""
        shared = {key: self._shared[key] for key in keys}
        return self._numbered(self._function.remote(checked_nodes, job, **shared))

    def poll(self, task: int) -> tuple[str, Any]:
        """Wait briefly for a task, so that the caller can still hear Ctrl-C.

        Returns:
            `running` and nothing, `done` and the pickled result, `refused` and how the node
            differs, or `lost` and why Ray gave up.
        """
        try:
            finished, _ = ray.wait([self._tasks[task]], timeout=_POLL_SECONDS)
            if not finished:
                return "running", None
            outcome: Any = ray.get(self._tasks.pop(task))
        except RayError as error:
            cause = str(error).strip().splitlines()[0]
            return "lost", f"Ray gave up on a job ({type(error).__name__}): {cause}"
        return outcome

    def cancel(self) -> None:
        """Stop every task whose result has not been taken."""
        while self._tasks:
            _, reference = self._tasks.popitem()
            with suppress(RayError):
                ray.cancel(reference, force=True)

    def _numbered(self, reference: Any) -> int:
        number = next(self._numbers)
        self._tasks[number] = reference
        return number


def _task_function(versions: Mapping[str, str]) -> Callable[..., tuple[str, Any]]:
    """What a worker runs. It imports whykt only once its node has passed the check."""
    # Ray pickles the code of a function that it can't import, so the check needs no whykt there.
    mismatch = runpy.run_path(str(Path(__file__).with_name("installed.py")))["mismatch"]

    def whykt(checked_nodes: frozenset[str], job: Any, **shared: Any) -> tuple[str, Any]:
        checked = ray.get_runtime_context().get_node_id() in checked_nodes
        if not checked and (difference := mismatch(versions)):
            return "refused", difference
        if job is None:
            return "done", None
        return "done", import_module("whykt.graph.cluster.job").run(job, shared)

    return whykt


def _serve(requests: BinaryIO, replies: BinaryIO) -> None:
    """Join a cluster, then call the driver's methods for the parent until it closes the pipes.

    The first request is the address and the versions, and each later one a method's name and its
    arguments. A reply is an error's message or None, and a result.
    """

    def reply(error: str | None, result: Any = None) -> None:
        pickle.dump((error, result), replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()

    address, versions = pickle.load(requests)
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except Exception as error:  # Ray's errors share no base
        reply(_cause(error))
        return
    driver = RayDriver(versions)
    try:
        reply(None)
        while True:
            method, arguments = pickle.load(requests)
            try:
                result = getattr(driver, method)(*arguments)
            except Exception as error:
                reply(_cause(error))
            else:
                reply(None, result)
    finally:
        with suppress(ConnectionError):  # the cluster has gone, and its tasks with it
            driver.cancel()
        ray.shutdown()


def _cause(error: Exception) -> str:
    """The error's message, without the traceback that Ray puts in some."""
    message = str(error.__cause__ or error).strip() or type(error).__name__
    if "Traceback" in message:
        message = message.rpartition("\n")[2]
    return message.rstrip(".")


def _main() -> None:
    # Ray prints to standard output, which is the pipe for replies. Send that to standard error.
    pipe = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    parent_has_gone = (EOFError, BrokenPipeError, pickle.UnpicklingError)
    with suppress(*parent_has_gone), os.fdopen(pipe, "wb") as replies:
        _serve(sys.stdin.buffer, replies)


if __name__ == "__main__":
    _main()
