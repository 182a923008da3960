"""Connecting to the one cluster that the user names.

`ray.init` publishes its process's command line, where an option may hold a key. It also obeys that
process's environment, changes it, and prints to its standard output. So a child process joins the
cluster, with a command line and an environment that are chosen here.
"""

import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import urlsplit

import grpc
import psutil

from ...records import InputError, WhyktError
from ...utils.hosts import is_loopback_host

if TYPE_CHECKING:
    from .driver import RayDriver

ANSWER_SECONDS = 5  # for a cluster to answer
_EXIT_SECONDS = 10  # for the driver to cancel its tasks and leave
_AUTO = "auto"
_ADDRESS_FORMS = "HOST:PORT, ray://HOST:PORT or auto"


@contextmanager
def connect(address: str, versions: Mapping[str, str]) -> Iterator["RayDriver"]:
    """A driver on the cluster at this address. Its unfinished tasks are cancelled on leaving.

    If the caller has joined the same cluster, that connection is used and left open.

    Args:
        address: `HOST:PORT`, `ray://HOST:PORT` or `auto`.
        versions: What must be installed on a node for it to run a job.

    Raises:
        InputError: The cluster can't be joined, or the caller has joined another.
    """
    loopback = address == _AUTO or is_loopback_host(_answering_host(address))
    if _already_joined(address):
        from .driver import RayDriver

        driver = RayDriver(versions)
        try:
            yield driver
        finally:
            driver.cancel()
        return
    if not address.startswith("ray://") and not _node_runs_here():  # Ray would wait a minute
        raise InputError(
            f"Can't join the Ray cluster at {address}: no Ray node runs on this machine. "
            "Start one, or use ray://HOST:10001."
        )
    with closing(_DriverProcess(driver_environment(loopback))) as process:
        process.join_cluster(address, versions)
        yield cast("RayDriver", process)


def driver_environment(loopback: bool) -> dict[str, str]:
    """This process's environment, less what would make Ray do more than join the named cluster.

    Args:
        loopback: Whether the cluster is reached on this machine.
    """
    environment = dict(os.environ)
    environment.pop("RAY_ADDRESS", None)  # it would take the place of `auto`
    environment.pop("RAY_RUNTIME_ENV_HOOK", None)  # it could upload anything
    environment["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = "0"  # it would upload the working folder
    environment["RAY_USAGE_STATS_ENABLED"] = "0"
    environment["RAY_COLOR_PREFIX"] = "0"
    # Ray doesn't document the next two for this use, so pyproject.toml caps its version.
    environment["RAY_NUM_REDIS_GET_RETRIES"] = "2"  # or a dead cluster is retried for minutes
    if loopback:
        environment["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # or it looks for an outward route
    return environment


class _DriverProcess:
    """Runs `driver.py`, and has the methods of the `RayDriver` in it.

    The child ends when its pipes close, so it doesn't outlive this process.
    """

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._joined = False
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-u", Path(__file__).with_name("driver.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            start_new_session=True,  # Ctrl-C is for this process to handle
        )
        assert self._child.stdin
        assert self._child.stdout
        self._requests, self._replies = self._child.stdin, self._child.stdout

    def join_cluster(self, address: str, versions: Mapping[str, str]) -> None:
        error, _ = self._exchange((address, versions))
        if error is not None:
            raise InputError(f"Can't join the Ray cluster at {address}: {error}.")
        self._joined = True

    def __getattr__(self, method: str) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            error, result = self._exchange((method, arguments))
            if error is not None:
                raise WhyktError(f"Ray failed: {error}.")
            return result

        return call

    def close(self) -> None:
        for pipe in (self._replies, self._requests):
            with suppress(OSError):
                pipe.close()
        try:
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(_EXIT_SECONDS if self._joined else 0)
        finally:
            self._child.kill()
            self._child.wait()

    def _exchange(self, request: tuple[Any, Any]) -> tuple[str | None, Any]:
        if self._requests.closed:
            return "the connection to the cluster is closed", None
        try:
            pickle.dump(request, self._requests, pickle.HIGHEST_PROTOCOL)
            self._requests.flush()
            return pickle.load(self._replies)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.close()
            return f"its driver process ended (exit code {self._child.returncode})", None
        except BaseException:  # after Ctrl-C, the unread reply would be taken for the next one
            self.close()
            raise


def _already_joined(address: str) -> bool:
    """Whether the caller has joined this cluster. Having joined another one is an error."""
    ray = sys.modules.get("ray")
    if ray is None or not ray.is_initialized():
        return False
    if address != _AUTO and address != (current := ray.get_runtime_context().gcs_address):
        raise InputError(
            f"This process is connected to Ray at {current}, not {address}. "
            'Pass ray="auto" to use that cluster, or call ray.shutdown() first.'
        )
    return True


def _node_runs_here() -> bool:
    """Every node has a process that Ray calls the raylet."""
    processes = (each.info for each in psutil.process_iter(["name", "status"]))
    return any(
        each["name"] in ("raylet", "raylet.exe") and each["status"] != psutil.STATUS_ZOMBIE
        for each in processes
    )


def _answering_host(address: str) -> str:
    """The address's host, once it has answered. Ray would retry a wrong address for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"ray://{address}")
        host, port = parts.hostname, parts.port
        valid = parts.scheme == "ray" and address.endswith(parts.netloc) and "@" not in address
    except (ValueError, TypeError):
        raise InputError(f"--ray takes {_ADDRESS_FORMS}.") from None
    if not (valid and host and port):
        raise InputError(f"--ray takes {_ADDRESS_FORMS}, such as 127.0.0.1:6379.")
    try:
        socket.create_connection((host, port), ANSWER_SECONDS).close()
        if os.environ.get("RAY_USE_TLS", "0").lower() not in ("1", "true"):
            with grpc.insecure_channel(parts.netloc, [("grpc.enable_http_proxy", 0)]) as channel:
                grpc.channel_ready_future(channel).result(ANSWER_SECONDS)
    except (OSError, UnicodeError, grpc.FutureTimeoutError) as error:
        cause = getattr(error, "strerror", None) or str(error) or "something else listens there"
        raise InputError(
            f"No Ray cluster answers at {address} ({cause}). Use the address that "
            "`ray start --head` prints."
        ) from error
    return host
