"""Posting an answer and getting the next prediction, against an endpoint that commits one row.

python tests/benchmarks/service_speed.py [LOG]

Both servers run in this run, on one database with the same connection settings. PostgreSQL is
included if WHYKT_TEST_POSTGRES_URL is set (`source .ci/postgres`). The model is fitted on LOG,
by default a simulated class. Turns alternate, and figures are medians. A busy machine slows both
sides alike, which flatters the ratio, so that of the servers' CPU times is given too (Linux only).
"""

import itertools
import json
import random
import socket
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from urllib.parse import quote

sys.path.insert(0, str(Path(__file__).parents[1]))

ROUNDS, CYCLES, STUDENTS = 9, 120, 40
CLOCK = itertools.count(1_700_000_000)


def bare(location):
    """FastAPI as its tutorial has it: a model for the body, and a function that commits."""
    import uvicorn
    from fastapi import FastAPI
    from pydantic import BaseModel
    from sqlalchemy import Column, Double, Integer, MetaData, Table, Text

    from whykt.service.database import Database

    class Row(BaseModel):
        student: str
        exercise: str
        correct: int
        time: float

    kinds = {"student": Text, "exercise": Text, "correct": Integer, "time": Double}
    columns = (Column(name, kind) for name, kind in kinds.items())
    table = Table("bare", MetaData(), Column("id", Integer, primary_key=True), *columns)
    app, database, insert = FastAPI(), Database(location), table.insert()
    with database.writing() as connection:
        table.create(connection)

    @app.post("/answers")
    def post(rows: list[Row]) -> dict[str, bool]:
        with database.writing() as connection:
            connection.execute(insert, rows[0].model_dump())
        return {"ok": True}

    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"Serving http://127.0.0.1:{listener.getsockname()[1]},", flush=True)
    config = uvicorn.Config(app, access_log=False, log_level="warning", proxy_headers=False)
    uvicorn.Server(config).run([listener])


class Client:
    """HTTP on a kept socket. A heavier client would add to both sides, and flatter the ratio."""

    def __init__(self, server):
        self._socket = socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2])))
        self._replies = self._socket.makefile("rb")

    def ask(self, line, rows=None, headers=""):
        body = json.dumps(rows) if rows else ""
        headers += (
            f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        )
        self._socket.sendall(f"{line} HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode())
        head = b"".join(iter(self._replies.readline, b"\r\n"))
        reply = self._replies.read(int(head.split(b"content-length: ")[1].split()[0]))
        assert head.startswith(b"HTTP/1.1 200"), reply

    def close(self):
        self._replies.close()
        self._socket.close()


def answer(student, exercises):
    found = {"exercise": random.choice(exercises), "correct": random.getrandbits(1)}
    return {"student": student, "time": next(CLOCK), **found}


def post_only(client, row, _):
    client.ask("POST /answers", [row])


def one_trip(client, row, following):
    client.ask(f"POST /answers?next={following}", [row])


def one_trip_with_key(client, row, following):
    client.ask(f"POST /answers?next={following}", [row], f"Idempotency-Key: {row['time']}\r\n")


def two_trips(client, row, following):
    client.ask("POST /answers", [row])
    client.ask(f"GET /prediction?student={row['student']}&exercise={following}")


def rate(server, cycle, students, exercises, clients=1, cycles=CYCLES):
    """Cycles a second. Each client has students of its own."""

    def work(number):
        client = Client(server)
        for student in itertools.islice(itertools.cycle(students[number::clients]), share):
            cycle(client, answer(student, exercises), quote(random.choice(exercises)))
        client.close()

    share, started = cycles // clients, perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(work, range(clients)))
    return share * clients / (perf_counter() - started)


def enrol(server, students, length, exercises):
    for student in students:
        rows = [answer(student, exercises) for _ in range(length)]
        server.client.post("/answers", json=rows).raise_for_status()


def against_bare(kind, plain, server, exercises):
    students = [f"s{n}" for n in range(STUDENTS)]
    enrol(server, students, 50, exercises)
    rate(server, two_trips, students, exercises), rate(plain, post_only, students, exercises)
    for clients, cycle in itertools.product((1, 4), (one_trip, one_trip_with_key, two_trips)):
        turns = ((plain, post_only), (server, cycle))
        before = plain.cpu_seconds(), server.cpu_seconds()
        pairs = [[rate(*t, students, exercises, clients) for t in turns] for _ in range(ROUNDS)]
        theirs, ours = map(statistics.median, zip(*pairs, strict=True))
        ratio = statistics.median(own / base for base, own in pairs)
        by_cpu = (plain.cpu_seconds() - before[0]) / (server.cpu_seconds() - before[1])
        rates = f"{ours:.0f}/s, bare {theirs:.0f}/s: {ratio:.2f}"
        print(
            f"{kind}, {clients} clients, {cycle.__name__}: {rates}, by CPU {by_cpu:.2f}", flush=True
        )


def by_length(kind, server, exercises):
    """Twenty answers each a round, so that the short histories stay short."""

    def cpu_milliseconds(students, cycles):
        begun = server.cpu_seconds()
        rate(server, two_trips, students, exercises, cycles=cycles)
        return 1e3 * (server.cpu_seconds() - begun) / cycles

    cold, warm = [], []
    for turn in range(ROUNDS):
        pair = [[f"{length}-{turn}"] for length in (50, 5000)]
        for student, length in zip(pair, (50, 5000), strict=True):
            enrol(server, student, length, exercises)
        cold.append([cpu_milliseconds(one, 1) for one in pair])
        warm.append([cpu_milliseconds(one, 20) for one in pair])
    for name, pairs in (("in memory", warm), ("first request", cold)):
        short, long = map(statistics.median, zip(*pairs, strict=True))
        times = f"{short:.2f} ms of CPU at 50, {long:.2f} ms at 5,000"
        print(f"{kind}, {name}: {times}: {long / short:.2f}")


def main(source=None):
    from served import POSTGRES, Server, fresh_database

    from whykt import models
    from whykt.records import read_log
    from whykt.records.simulate import simulate

    random.seed(0)
    log = read_log(source) if source else read_log(simulate(300))
    listed = [{"exercise": each.id, "concepts": each.concepts} for each in log.bank]
    exercises = list(log.bank.codes)
    with TemporaryDirectory() as name:
        models.save(models.create("evidence").fit(log), model := Path(name) / "model.whykt")
        for kind in ("sqlite", "postgres") if POSTGRES else ("sqlite",):
            with (
                fresh_database(kind, Path(name)) as location,
                Server(command=(__file__, "--bare", location)) as plain,
                Server("--database", location, "--model", model) as server,
            ):
                server.client.post("/exercises", json=listed).raise_for_status()
                against_bare(kind, plain, server, exercises)
                by_length(kind, server, exercises)


if __name__ == "__main__":
    bare(sys.argv[2]) if "--bare" in sys.argv else main(*sys.argv[1:])
