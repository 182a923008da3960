"""Fresh databases and real `whykt serve` processes, for the service's tests and benchmark."""

import json
import os
import re
import secrets
import subprocess
import sys
from contextlib import contextmanager
from tempfile import TemporaryFile
from time import sleep

import httpx
from sqlalchemy import make_url

POSTGRES = os.environ.get("WHYKT_TEST_POSTGRES_URL")  # `source .ci/postgres` sets it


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
    """It starts at once. Entering it waits until it listens."""

    def __init__(self, *options, command=("-m", "whykt.cli", "serve", "--port", "0"), **variables):
        self._log = TemporaryFile("a+")  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, *map(str, (*command, *options))],
            stdout=self._log,
            stderr=self._log,
            env=os.environ | variables,
        )
        self.client = httpx.Client(timeout=300, trust_env=False)

    @property
    def log(self):
        self._log.seek(0)
        return self._log.read()

    def __enter__(self):
        for _ in range(6000):
            if found := re.search(r"Serving (\S+),", self.log):
                self.url = self.client.base_url = found[1]
                return self
            if self.process.poll() is not None:
                break
            sleep(0.05)
        log = self.log
        self.__exit__()
        raise AssertionError(f"The server didn't start:\n{log}")

    def __exit__(self, *_):
        self.client.close()
        self.process.kill()
        self.process.wait()
        self._log.close()


def wait_until(condition):
    for _ in range(15_000):
        if found := condition():
            return found
        sleep(0.02)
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
