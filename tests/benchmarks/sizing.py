"""The service's unit costs in space, and in CPU time as a course grows. Linux only.

python tests/benchmarks/sizing.py [STUDENTS]

PostgreSQL is included if WHYKT_TEST_POSTGRES_URL is set (`source .ci/postgres`). Times are the CPU
time of the server and its jobs, which other work on the machine disturbs less than waiting time.
They leave out PostgreSQL's own.
"""

import itertools
import os
import re
import statistics
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1]))

from served import POSTGRES, Server, explained, fresh_database, get, ok, post, row

from whykt.records.simulate import simulate
from whykt.service.database import Database

ANSWERS, SAMPLE = 100, 200
CLOCK = itertools.count(1_750_000_000)
SIZE = {
    "sqlite": "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
    "postgresql": "SELECT pg_database_size(current_database())",
}


def memory(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) * 1024


def cpu_seconds_of_jobs(server):
    """Of the server's children that have ended: `cutime` and `cstime` in proc(5)."""
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def milliseconds(server, work, students):
    def timed(student):
        begun = server.cpu_seconds()
        work(student)
        return server.cpu_seconds() - begun

    return f"{1000 * statistics.median(map(timed, students)):.1f} ms"


def costs(kind, location, log):
    def stored():
        with Database(location).writing() as connection:
            return connection.exec_driver_sql(SIZE[kind]).scalar()

    def answer(student, key=None):
        post(client, [row(student, time=next(CLOCK))], key, next="e2")

    with Server("--database", location) as server:
        client, empty, begun = server.client, stored(), server.cpu_seconds()
        for start in range(0, len(log), 20_000):
            post(client, log[start : start + 20_000].to_dict("records"))
        yield "bulk answers a second", f"{len(log) / (server.cpu_seconds() - begun):,.0f}"
        yield "bytes an answer", f"{(stored() - empty) / len(log):.0f}"
        students = log["student"].unique()[:SAMPLE]
        ok(client.post("/fit"))
        yield "refit", f"{cpu_seconds_of_jobs(server):.1f} s"
        yield "a student's first answer and prediction", milliseconds(server, answer, students)
        yield "their next", milliseconds(server, answer, students)
        before = stored()
        for student, n in ((student, n) for n in range(10) for student in students):
            answer(student, f"{student}-{n}")
        yield "bytes an answer with a key", f"{(stored() - before) / len(students) / 10:.0f}"
        begun = server.cpu_seconds()
        get(client, "/recommendations", student=students[0])
        yield "reading the class", f"{server.cpu_seconds() - begun:.1f} s"
        advice = milliseconds(
            server, lambda each: get(client, "/recommendations", student=each), students
        )
        yield "next exercises", advice
        before = stored()
        yield (
            "a trace",
            milliseconds(server, lambda each: explained(client, student=each), students),
        )
        yield "bytes a stored trace", f"{(stored() - before) / len(students):,.0f}"
        yield "the process", f"{memory(server) / 2**20:,.0f} MiB"


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 2000
    answers = simulate(count, ANSWERS, 900, 70, seed=7)
    answers["time"] = 1.7e9 + answers.index
    for name in ("sqlite", "postgresql")[: 1 + bool(POSTGRES)]:
        with TemporaryDirectory() as folder, fresh_database(name, Path(folder)) as place:
            for what, cost in costs(name, place, answers):
                print(f"{name}, {count:,} students: {what}: {cost}", flush=True)
