"""The guarantees that only real servers can show: two processes on one database."""

import json
import random
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

import httpx
import pandas as pd
import pytest
from filelock import FileLock
from mock_server import MockServer
from served import ForkedServer, assert_same_state, fresh_database, get, ok, post, row, wait_until

from whykt.records.simulate import simulate


@pytest.fixture(scope="module")
def pair(kind, model_file, tmp_path_factory):
    """They start together on an empty database, so both try to migrate it."""
    with ExitStack() as stack:
        location = stack.enter_context(fresh_database(kind, tmp_path_factory.mktemp("pair")))
        llm = stack.enter_context(MockServer(lambda body: "right"))
        options = ("--model", model_file, "--select", "similar", "--llm", f"openai:mock@{llm.url}")
        options += ("--llm-probability",)
        servers = [stack.push(ForkedServer(*options, WHYKT_DATABASE=location)) for _ in range(2)]
        for server in servers:
            server.__enter__().llm, server.location = llm, location
        yield servers


def test_late_amended_and_concurrent_answers_end_as_the_command_does(
    pair, model_file, whykt, tmp_path
):
    frame = simulate(students=3, answers=30, exercises=12, concepts=4)
    rows = frame.assign(time=1.7e9 + 600 * frame.index).to_dict("records")
    order = random.Random(0).sample(range(len(rows)), len(rows))

    def send(job):
        """Each row goes to both servers at once, under one key."""
        n, server = order[job // 2], pair[job % 2]
        first = rows[n] | {"correct": 1 - rows[n]["correct"]} if n % 5 == 0 else rows[n]
        reply = post(server.client, [first], f"row {n}", course="c", next=first["exercise"])
        other, address = pair[1 - job % 2].client, f"/answers/{reply['ids'][0]}?course=c"
        if n % 5 == 0:
            ok(other.patch(address, json={"correct": rows[n]["correct"]}))
        if n % 7 == 0:
            ok(other.delete(address))
        return reply["repeated"]

    with ThreadPoolExecutor(8) as pool:
        repeated = list(pool.map(send, range(2 * len(rows))))
    assert [a + b for a, b in zip(repeated[::2], repeated[1::2], strict=True)] == [1] * len(rows)
    pd.DataFrame(each for n, each in enumerate(rows) if n % 7).to_csv(tmp_path / "log.csv")
    for student in ("s1", "s2", "s3"):
        command = f"trace {tmp_path}/log.csv --student {student} --next e3 --model {model_file}"
        for server in pair:
            assert_same_state(server.client, json.loads(whykt(f"{command} --json")), course="c")


def test_a_refit_holds_up_no_answer_and_reaches_the_other_server(pair, whykt, tmp_path):
    one, other = (server.client for server in pair)
    rows = simulate(students=10, answers=20, exercises=12, concepts=4).to_dict("records")
    post(one, rows, course="r")
    before = get(other, "/prediction", student="s1", exercise="e3", course="r")
    with ThreadPoolExecutor() as pool:
        refit, fits = pool.submit(one.post, "/fit?course=r"), []
        while not refit.done():
            reply = post((one, other)[len(fits) % 2], [row("late")], course="r", next="e1")
            fits.append(reply["prediction"]["fit"])
            threading.Event().wait(0.05)
    assert fits.count(None) > 5
    assert get(other, "/model", course="r") == ok(refit.result()) != get(other, "/model")
    assert get(other, "/mastery", student="late", course="r")["answers"] == len(fits)
    for name, path in {"log.json": "answers", "ex.json": "exercises", "m": "model/file"}.items():
        (tmp_path / name).write_bytes(other.get(f"/{path}?course=r").content)
    files = f"{tmp_path}/log.json --exercises {tmp_path}/ex.json --model {tmp_path}/m"
    expected = json.loads(whykt(f"trace {files} --student s1 --next e3 --json"))
    assert expected["probability"] != pytest.approx(before["probability"])
    for client in (one, other):
        assert_same_state(client, expected, course="r")
    ok(one.delete("/fit?course=r"))
    assert get(other, "/prediction", student="s1", exercise="e3", course="r") == before


def test_each_step_is_sent_before_the_next_has_run(pair):
    server, release = pair[0], threading.Event()
    server.llm.respond = lambda body: release.wait(60) and "right"
    post(server.client, [row()], course="s")
    with server.client.stream("GET", "/trace?student=ann&course=s") as reply:
        events = (json.loads(line[6:]) for line in reply.iter_lines() if line.startswith("data"))
        assert [next(events)["node"] for _ in range(2)] == ["observe", "analyse"]
        release.set()
        *_, last = events
    assert last["prediction"]["llm_probability"] == 0.75
    assert get(pair[1].client, f"/runs/{last['run']}", course="s")["result"]["student"] == "ann"


def children(server):
    lists = Path(f"/proc/{server.process.pid}/task").glob("*/children")
    return [int(pid) for each in lists for pid in read_if_there(each).split()]


def read_if_there(path):
    with suppress(OSError):
        return path.read_text()
    return ""


def is_running(pid):
    return bool(re.search(r"State:\s+[^ZX\s]", read_if_there(Path(f"/proc/{pid}/status"))))


@pytest.mark.skipif(sys.platform != "linux", reason="it finds the children through /proc")
@pytest.mark.parametrize("how", ["kill", "terminate"])
def test_a_report_and_a_refit_end_with_the_server_and_leave_no_file(how, tmp_path):
    """They wait for the database's lock, so they would never end by themselves."""
    (temporary := tmp_path / "temporary").mkdir()
    with (
        ThreadPoolExecutor() as pool,
        ForkedServer("--database", tmp_path / "db", TMPDIR=str(temporary)) as server,
        FileLock(tmp_path / "db.lock"),
    ):
        post(server.client, [row()])
        asked = pool.submit(server.client.get, "/report"), pool.submit(server.client.post, "/fit")
        wait_until(lambda: len(children(server)) == 2)
        workers = children(server)
        wait_until(lambda: all(len(list(Path(f"/proc/{w}/task").iterdir())) > 1 for w in workers))
        getattr(server.process, how)()
        wait_until(lambda: not any(map(is_running, [server.process.pid, *workers])))
        if how == "terminate":
            assert [each.result().status_code for each in asked] == [503, 503]
        assert "Traceback" not in server.log
    assert list(temporary.iterdir()) == []


def test_an_acknowledged_answer_survives_kill_9(pair):
    """It is last, since it ends both servers."""
    acknowledged, numbers, enough = [], count(), threading.Event()

    def batch(n):
        return [row(student, "e1", response=str(n)) for student in ("ann", "bob")]

    def flood(server):
        with suppress(httpx.TransportError):
            for n in numbers:
                post(server.client, batch(n), f"key {n}", course="k")
                acknowledged.append(n)
                if len(acknowledged) > 60:
                    enough.set()

    with ThreadPoolExecutor(4) as pool:
        floods = [pool.submit(flood, server) for server in pair * 2]
        enough.wait(120)
        for server in pair:
            server.process.kill()
    assert [each.result() for each in floods] == [None] * 4
    assert len(acknowledged) > 60
    with ForkedServer(WHYKT_DATABASE=pair[0].location) as server:

        def stored(student):
            found = get(server.client, "/student", student=student, course="k")["answers"]
            return sorted(int(each["response"]) for each in found)

        assert set(stored("ann")) >= set(acknowledged)
        assert stored("ann") == stored("bob")  # no post is half there
        for n in (sent := range(next(numbers))):
            post(server.client, batch(n), f"key {n}", course="k")
        assert stored("ann") == list(sent)
        assert "ann" not in server.log + pair[0].log
