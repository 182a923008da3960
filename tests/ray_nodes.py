"""A Ray cluster that listens on loopback and contacts nothing else.

`ray start --head` can't give that. Even with no dashboard and with usage reporting off, its API
server asks the clouds' metadata addresses where it runs, and reports that reporting is off. So the
nodes are started from a process of their own, which is this file, without that server.

Ray has no public way to do that, so every use of its private API in the tests is in this file.
"""

import json
import logging
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager, suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too: loopback, and no search for a route
    "OMP_NUM_THREADS": "1",
}
# A lost node is noticed in about 10 seconds, not in a minute.
_HEALTH_CHECKS = {"health_check_period_ms": 1000, "health_check_initial_delay_ms": 0}
# Starting a worker takes seconds of CPU, so none is started early or stopped for being idle.
_FEW_WORKERS = {
    "enable_worker_prestart": False,
    "prestart_worker_first_driver": False,
    "idle_worker_killing_time_threshold_ms": 600_000,
}
_NO_METRICS = {
    "enable_metrics_collection": False,
    "event_stats": False,
    "memory_monitor_refresh_ms": 0,
    "task_events_report_interval_ms": 0,
}
# Most of a worker's life here is imports, which make no garbage to search for.
_SITECUSTOMIZE = "import gc; gc.set_threshold(200_000)"
# A node's agents for the dashboard and for runtime environments take seconds of CPU to start, and
# whykt uses neither. Each is replaced by a process that only waits for the node to end.
_AGENT_FLAGS = ("--dashboard_agent_command", "--runtime_env_agent_command")
_DASHBOARD_PORTS = ("metrics_agent_port", "metrics_export_port", "dashboard_agent_listen_port")
_IDLE_AGENT = subprocess.list2cmdline([sys.executable, "-S", "-c", "import sys; sys.stdin.read()"])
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
        (site := self.folder / "site").mkdir()
        (site / "sitecustomize.py").write_text(_SITECUSTOMIZE)
        places["PYTHONPATH"] = os.pathsep.join(filter(None, (str(site), os.getenv("PYTHONPATH"))))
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

    def kill(self, node, graceful=False):
        """The cluster learns of it at once only if it is graceful."""
        self._ask(kill=node, graceful=graceful)
        self.ids.remove(node)

    def jobs(self):
        """All that the cluster has published about each job, as text."""
        return self._ask(jobs=True)["jobs"]

    @contextmanager
    def joined(self):
        """Join this process to the cluster, as a user's program may before it calls whykt."""
        import ray
        from ray._private import ray_constants, worker

        # Ray reads these from the environment as it is imported, which may have happened already.
        on_loopback = {"ENABLE_RAY_CLUSTER": False, "RAY_ENABLE_UV_RUN_RUNTIME_ENV": False}
        with (
            patch.dict(os.environ, self.env),
            patch.multiple(ray_constants, **on_loopback),
            patch.object(worker, "print_to_stdstream"),  # it would print into other tests' output
        ):
            with chdir(self.folder):  # Ray puts the working folder first on its workers' path
                ray.init(self.address, log_to_driver=False, logging_level=logging.ERROR)
            try:
                yield
            finally:
                ray.shutdown()

    def processes(self):
        import psutil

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


def _without_agents(start_process, command, *arguments, **options):
    from ray._raylet import persist_port

    flags = dict(word.split("=", 1) for word in command if "=" in word)
    if _AGENT_FLAGS[0] in flags:
        command = [word for word in command if not word.startswith(_AGENT_FLAGS)]
        command += [f"{flag}={_IDLE_AGENT}" for flag in _AGENT_FLAGS]
        for name in _DASHBOARD_PORTS:  # the node waits for these, and -1 means none
            persist_port(flags["--session_dir"], flags["--node_id"], name, -1)
    return start_process(command, *arguments, **options)


def serve():
    from ray._private import services
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

    Node.start_api_server = lambda *_, **__: None
    # Ray Client's proxy would bind every interface to look for a port; its plain server doesn't.
    plain = partial(services.start_ray_client_server, server_type="legacy")
    services.start_ray_client_server = plain
    services.start_ray_process = partial(_without_agents, services.start_ray_process)
    unused = socket.socket()  # holds a port for the idle agent, and never listens
    unused.bind(("127.0.0.1", 0))
    cluster, nodes, port = Cluster(), {}, free_port()
    config = _HEALTH_CHECKS | _FEW_WORKERS | _NO_METRICS
    head = {"no_monitor": True, "ray_client_server_port": port, "_system_config": config}
    try:
        for request in map(json.loads, sys.stdin):
            if "jobs" in request:
                jobs = [repr(job) for job in cluster.global_state.job_table()]
                print(json.dumps({"jobs": jobs}), flush=True)
                continue
            if name := request.get("kill"):
                cluster.remove_node(nodes[name], allow_graceful=request["graceful"])
            else:
                name = f"node{len(nodes) + 1}"
                nodes[name] = cluster.add_node(
                    node_ip_address="127.0.0.1",
                    include_dashboard=False,
                    include_log_monitor=False,
                    resources={"TPU": 0},  # finding one would lead to a metadata request
                    env_vars={"NODE": name, **request["add"]},
                    runtime_env_agent_port=unused.getsockname()[1],
                    **({} if nodes else head),
                )
            reply = {"address": cluster.address, "client": f"ray://127.0.0.1:{port}", "node": name}
            print(json.dumps(reply), flush=True)
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    serve()
