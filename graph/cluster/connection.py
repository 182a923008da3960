"""Connecting to the one cluster that the user names, quickly and quietly."""

import logging
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import grpc
import ray
from ray._private import ray_constants, services, utils, worker

from ...records import InputError
from ...records.hosts import is_loopback_host

SECONDS = 5  # for a cluster to answer
_HERE = "auto"
_FORMS = "HOST:PORT, ray://HOST:PORT or auto"
_NO_NODE = "no Ray node runs on this machine. Start one, or use ray://HOST:10001"


@contextmanager
def connected(address: str) -> Iterator[None]:
    """A connection that the caller has made to the same cluster is used, and left open."""
    host = "localhost" if address == _HERE else _answering_host(address)
    if ray.is_initialized():
        if address != _HERE and address != (current := ray.get_runtime_context().gcs_address):
            raise InputError(
                f"This process is connected to Ray at {current}, not {address}. "
                'Pass ray="auto" to use that cluster, or call ray.shutdown() first.'
            )
        yield
        return
    with patch.object(worker, "print_to_stdstream", _to_stderr, create=True):
        try:
            _init(address, is_loopback_host(host))
            yield
        finally:
            ray.shutdown()


def _init(address: str, loopback: bool) -> None:
    """Ray has no public option for any of these."""
    constants = {
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": False,  # it would upload the working folder
        "NUM_REDIS_GET_RETRIES": 2,
        **({"ENABLE_RAY_CLUSTER": False} if loopback else {}),  # else it looks for an outward route
    }
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0"))
        for name in ("RAY_ADDRESS", "RAY_RUNTIME_ENV_HOOK"):
            os.environ.pop(name, None)
        stack.enter_context(patch.multiple(ray_constants, create=True, **constants))
        # Ray publishes the command line, where --base-url or --extra may hold a key.
        stack.enter_context(patch.object(utils, "get_entrypoint_name", lambda: "whykt"))
        try:
            if "://" not in address and not services.find_node_ids():
                raise ConnectionError(_NO_NODE)  # Ray would wait a minute for one
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except Exception as error:  # its errors share no base
            said = str(error.__cause__ or error).strip()
            cause = (said.rpartition("\n")[2] if "Traceback" in said else said).rstrip(".")
            raise InputError(f"Can't join the Ray cluster at {address}: {cause}.") from error


def _answering_host(address: str) -> str:
    """Ray itself would retry a wrong address for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"ray://{address}")
        host, port = parts.hostname, parts.port
        valid = parts.scheme == "ray" and address.endswith(parts.netloc) and "@" not in address
    except (ValueError, TypeError):
        raise InputError(f"--ray takes {_FORMS}.") from None
    if not (valid and host and port):
        raise InputError(f"--ray takes {_FORMS}, such as 127.0.0.1:6379.")
    try:
        socket.create_connection((host, port), SECONDS).close()
        if os.environ.get("RAY_USE_TLS", "0").lower() not in ("1", "true"):
            with grpc.insecure_channel(parts.netloc, [("grpc.enable_http_proxy", 0)]) as channel:
                grpc.channel_ready_future(channel).result(SECONDS)
    except (OSError, UnicodeError, grpc.FutureTimeoutError) as error:
        cause = getattr(error, "strerror", None) or str(error) or "something else listens there"
        raise InputError(
            f"No Ray cluster answers at {address} ({cause}). Use the address that "
            "`ray start --head` prints."
        ) from error
    return host


def _to_stderr(data: dict[str, Any], *_: Any, **__: Any) -> None:
    """Ray tells of a lost worker on standard output, which is for results."""
    for line in data["lines"]:
        print(f"Ray: {line.strip().partition('. ')[0]}", file=sys.stderr)
