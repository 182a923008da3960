"""A Ray cluster that listens on loopback and contacts nothing else.

`ray start --head` can't give that. Even with no dashboard and with usage reporting off, its API
server asks the clouds' metadata addresses where it runs, and reports that reporting is off. So the
nodes are started from a process of their own, which is this file, without that server.
"""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too: loopback, and no search for a route
    "OMP_NUM_THREADS": "1",
}
_WORKERS = ("ray::IDLE", "ray::whykt")
_OURS = ("WHYKT_", "HF_", "XDG_", "SENTENCE_", "RAY_", "OPENAI_")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Nodes:
    """Workers get an empty home and working folder, so they have no embedder and no user's file."""

    def __init__(self, count=2):
        self.folder = Path(tempfile.mkdtemp(prefix="ray"))  # short, for its Unix sockets
        self.env = QUIET | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(16)}
        kept = {name: value for name, value in os.environ.items() if not name.startswith(_OURS)}
        places = dict.fromkeys(("HOME", "RAY_TMPDIR", "TMPDIR"), str(self.folder))
        self.process = subprocess.Popen(
            [sys.executable, __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=kept | places | self.env | {"HF_HUB_OFFLINE": "1"},
            cwd=self.folder,
            text=True,
            start_new_session=True,
        )
        self.ids = []
        for _ in range(count):
            self.add()

    def add(self, **env):
        """A node with one CPU. Its workers have its name in NODE."""
        reply = self._ask(add=env)
        self.address, self.client_address = reply["address"], reply["client"]
        self.ids.append(reply["node"])
        return reply["node"]

    def kill(self, node):
        self._ask(kill=node)
        self.ids.remove(node)

    def processes(self):
        import ray  # noqa: F401  (it brings psutil)
        import psutil  # isort: skip

        head = psutil.Process(self.process.pid)
        return [head, *head.children(recursive=True)]

    def workers(self):
        """The processes that run jobs."""
        titles = {each: "".join(each.cmdline()[:1]) for each in self.processes() if _alive(each)}
        return [each for each, title in titles.items() if title.startswith(_WORKERS)]

    def close(self):
        started = self.processes()
        self.process.communicate(timeout=60)
        for each in started:
            with suppress(Exception):
                each.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _ask(self, **request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return json.loads(next(line for line in self.process.stdout if line.startswith("{")))


def _alive(process):
    return process.is_running() and process.status() != "zombie"


def serve():
    from ray._private import services
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

    Node.start_api_server = lambda *_, **__: None
    # Ray Client's proxy would bind every interface to look for a port; its plain server doesn't.
    plain = partial(services.start_ray_client_server, server_type="legacy")
    services.start_ray_client_server = plain
    cluster, nodes, port = Cluster(), {}, free_port()
    # A lost node is noticed in about 10 seconds, not in a minute.
    health = {"health_check_period_ms": 1000, "health_check_initial_delay_ms": 0}
    head = {"no_monitor": True, "ray_client_server_port": port, "_system_config": health}
    try:
        for request in map(json.loads, sys.stdin):
            if name := request.get("kill"):
                cluster.remove_node(nodes[name], allow_graceful=False)
            else:
                name = f"node{len(nodes) + 1}"
                nodes[name] = cluster.add_node(
                    node_ip_address="127.0.0.1",
                    include_dashboard=False,
                    include_log_monitor=False,
                    resources={"TPU": 0},  # finding one would lead to a metadata request
                    env_vars={"NODE": name, **request["add"]},
                    **({} if nodes else head),
                )
            reply = {"address": cluster.address, "client": f"ray://127.0.0.1:{port}", "node": name}
            print(json.dumps(reply), flush=True)
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    serve()
