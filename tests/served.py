"""Fresh databases and real `whykt serve` processes, for the service's tests and benchmark."""

import json
import multiprocessing
import os
import re
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import httpx
from sqlalchemy import make_url

POSTGRES = os.environ.get("WHYKT_TEST_POSTGRES_URL")  # `source .ci/postgres` sets it
SERVE = ("serve", "--port", "0")


@contextmanager
def fresh_database(kind, folder):
    """The location of an empty database."""
    if kind == "sqlite":
        yield str(folder / "service.sqlite")
        return
    import psycopg

    name = f"test_{secrets.token_hex(6)}"
    with psycopg.connect(POSTGRES, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield make_url(POSTGRES).set(database=name).render_as_string(hide_password=False)
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


class Server:
    """`whykt serve` in a new interpreter. It starts at once; entering it waits until it listens."""

    def __init__(self, *options, command=("-m", "whykt.cli", *SERVE), **variables):
        self._folder = TemporaryDirectory()
        self._log_file = Path(self._folder.name, "log")
        self._log_file.touch()
        self.process = self._start([*command], [*map(str, options)], os.environ | variables)
        self.client = httpx.Client(timeout=300, trust_env=False)

    def _start(self, command, options, environment):
        with self._log_file.open("a") as log:
            words = [sys.executable, *command, *options]
            return subprocess.Popen(words, stdout=log, stderr=log, env=environment)

    @property
    def log(self):
        return self._log_file.read_text()

    def cpu_seconds(self):
        """Linux only."""
        return time.clock_gettime(~self.process.pid << 3 | 2)  # the id of a process's CPU clock

    def has_ended(self):
        return self.process.poll() is not None

    def __enter__(self):
        try:
            wait_until(lambda: "Serving " in self.log or self.has_ended())
            found = re.search(r"Serving (\S+),", self.log)
            assert found, f"The server didn't start:\n{self.log}"
        except BaseException:
            self.__exit__()
            raise
        self.url = self.client.base_url = found[1]
        return self

    def __exit__(self, *_):
        self.client.close()
        self.process.kill()
        wait_until(self.has_ended)
        if "Traceback" in self.log:
            print(self.log, file=sys.stderr)
        self._folder.cleanup()


class ForkedServer(Server):
    """The same, forked from a process that has done the imports, which saves seconds.

    `prepare` is a function of an importable module, and is called in the server before it starts.
    """

    def __init__(self, *options, prepare=None, **variables):
        self._prepare = prepare
        super().__init__(*options, **variables)

    def _start(self, command, options, environment):
        context = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
        context.set_forkserver_preload(["server_preload"])
        process = context.Process(
            target=_serve, args=(options, environment, self._log_file, self._prepare)
        )
        folders = [str(Path(__file__).with_name("service")), os.environ.get("PYTHONPATH")]
        with patch.dict(os.environ, PYTHONPATH=os.pathsep.join(filter(None, folders))):
            process.start()  # the first start launches the process that forks
        return process

    def has_ended(self):
        return not self.process.is_alive()


def _serve(options, environment, log_file, prepare):
    from whykt.cli import main

    with log_file.open("a") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    os.environ.clear()
    os.environ.update(environment)
    if prepare:
        prepare()
    sys.argv = ["whykt", *SERVE, *options]
    main()


def embed_by_hash():
    """Give this process an embedder that needs no model."""
    import numpy as np

    from whykt.retrieval.embedder import Embedder

    def embed(_, texts):
        vectors = np.array([list(sha256(text.encode()).digest()) for text in texts], np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    Embedder.identity, Embedder.embed = "hashes", embed


def wait_until(condition):
    for _ in range(15_000):
        if found := condition():
            return found
        time.sleep(0.02)
    raise AssertionError("It did not happen.")


def ok(reply):
    assert reply.status_code == 200, reply.text
    return reply.json()


def get(client, path, **params):
    return ok(client.get(path, params=params))


def post(client, rows, key=None, **params):
    headers = {"Idempotency-Key": key} if key else {}
    return ok(client.post("/answers", json=rows, params=params, headers=headers))


def row(student="ann", exercise="e1", correct=1, **more):
    return {"student": student, "exercise": exercise, "correct": correct, **more}


def explained(client, **params):
    """The events of an explanation, as pairs of a name and data."""
    reply = client.get("/trace", params=params)
    assert reply.headers["content-type"].startswith("text/event-stream"), reply.text
    events = re.findall(r"event: (\w+)\ndata: (.*)\n\n", reply.text)
    return [(name, json.loads(data)) for name, data in events]


def assert_same_state(client, trace, **params):
    """The service's prediction and mastery are those of a batch trace's JSON."""
    params["student"] = trace["student"]
    found = get(client, "/prediction", exercise=trace["exercise"], **params)
    assert abs(found["probability"] - trace["probability"]) < 1e-9
    ours = {each["concept"]: each for each in get(client, "/mastery", **params)["knowledge_state"]}
    theirs = {each["concept"]: each for each in trace["knowledge_state"] if each["mastery"]}
    assert ours.keys() == theirs.keys()
    for concept, each in theirs.items():
        assert ours[concept]["level"] == each["level"]
        assert ours[concept]["answers"] == len(each["right"] + each["wrong"])
        assert abs(ours[concept]["mastery"] - each["mastery"]) < 1e-9
