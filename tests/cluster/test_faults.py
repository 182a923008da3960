"""The commands, as processes, on a cluster where something goes wrong."""

import json
import os
import signal
import time
from pathlib import Path

import pytest
from mock_server import MockServer
from ray_nodes import free_port

from whykt.records.simulate import simulate

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")

EVALUATE = "evaluate log.csv --model own.py:Streak --json"


@pytest.fixture(autouse=True)
def _log(own):
    simulate(students=120, answers=6, exercises=10).to_csv("log.csv", index=False)


def wait_for(condition, process=None):
    for _ in range(3000):
        if condition():
            return
        assert process is None or process.poll() is None, process.communicate()
        time.sleep(0.1)
    pytest.fail("It never happened.")


def held(marks, what, node, process):
    """Stops a node's worker inside a job, and gives the worker's process id."""
    (marks / f"hold-{what}-{node}").touch()
    mark = marks / f"{what}-{node}"
    wait_for(lambda: mark.exists() and mark.read_text(), process)
    return int(mark.read_text())


def test_losing_a_node_half_way_changes_nothing(nodes, own, command, whykt):
    key = "sk-on-the-command-line"
    elsewhere = {"RAY_ADDRESS": f"127.0.0.1:{free_port()}"}
    more = f"--ray {nodes.address} --base-url http://me:{key}@127.0.0.1:{free_port()}"
    process = command(f"{EVALUATE} --predictions there.csv {more}", **elsewhere)
    held(own, "guess", victim := nodes.ids[1], process)
    nodes.kill(victim)
    nodes.add()
    printed, said = process.communicate(timeout=300)
    assert process.returncode == 0, said
    assert json.loads(printed) == json.loads(whykt(f"{EVALUATE} --predictions here.csv"))
    assert Path("there.csv").read_bytes() == Path("here.csv").read_bytes()

    import ray

    from whykt.graph.cluster.connection import connected

    with connected(nodes.address):
        jobs = ray._private.state.jobs()
    assert "whykt" in [job["Entrypoint"] for job in jobs]
    assert key not in repr(jobs)
    files = (path for path in nodes.folder.rglob("*") if path.is_file())
    assert not [path for path in files if key.encode() in path.read_bytes()]


def test_a_worker_killed_half_way_through_a_class_by_ray_client(nodes, own, command, whykt):
    trace = "trace log.csv --all --model majority --select own.py:misses --no-store --json --out"
    process = command(f"{trace} there.jsonl --ray {nodes.client_address}")
    os.kill(held(own, "pick", nodes.ids[0], process), signal.SIGKILL)
    (own / f"hold-pick-{nodes.ids[0]}").unlink()
    printed, said = process.communicate(timeout=300)
    assert process.returncode == 0, said
    assert json.loads(printed)["students"] == 120
    whykt(f"{trace} here.jsonl")
    assert Path("there.jsonl").read_bytes() == Path("here.jsonl").read_bytes()


def test_ctrl_c_stops_the_workers_and_writes_nothing(nodes, own, command):
    process = command(f"{EVALUATE} --predictions out.csv --ray {nodes.address}")
    worker = held(own, "fit", nodes.ids[0], process)
    process.send_signal(signal.SIGINT)
    printed, said = process.communicate(timeout=60)
    assert (process.returncode, printed, "Traceback" in said) == (130, "", False)
    assert not list(Path().glob("*out.csv"))
    wait_for(lambda: worker not in [each.pid for each in nodes.processes()])


@pytest.mark.parametrize(
    ("name", "content", "fault"),
    [
        ("sitecustomize.py", "import sys; sys.modules['whykt'] = None", "can't run whykt"),
        ("whykt-9.9.dist-info/METADATA", "Name: whykt\nVersion: 9.9\n", "has whykt 9.9, and"),
    ],
)
def test_a_node_without_the_same_whykt_is_refused(nodes, own, whykt, name, content, fault):
    (path := Path("site", name).resolve()).parent.mkdir(parents=True)
    path.write_text(content)
    node = nodes.add(PYTHONPATH=str(Path("site").resolve()))
    try:
        assert fault in whykt(f"{EVALUATE} --ray {nodes.address}", code=2)
    finally:
        nodes.kill(node)
    assert not list(own.iterdir())


def test_a_wrong_address(whykt, monkeypatch):
    connection = pytest.importorskip("whykt.graph.cluster.connection")
    monkeypatch.setattr(connection, "SECONDS", 0.5)
    assert "(Connection refused)" in whykt(f"{EVALUATE} --ray 127.0.0.1:{free_port()}", code=2)
    with MockServer(str) as server:
        server.RequestHandlerClass = lambda *_: None
        said = whykt(f"compare log.csv --ray 127.0.0.1:{server.server_port}", code=2)
    assert "something else listens there" in said
    for wrong in ("local", "127.0.0.1", "http://127.0.0.1:1", "127.0.0.1:x", "me:pw@127.0.0.1:1"):
        assert "--ray takes HOST:PORT" in whykt(f"{EVALUATE} --ray {wrong}", code=2)


def test_only_the_option_names_a_cluster(whykt, monkeypatch):
    with MockServer(str) as server:
        visits = []
        server.RequestHandlerClass = lambda *visit: visits.append(visit)
        monkeypatch.setenv("RAY_ADDRESS", place := f"127.0.0.1:{server.server_port}")
        whykt("compare log.csv --model majority --out table")
        config = json.loads(Path("table/config.json").read_text())
        config["options"]["ray"] = place
        Path("theirs.json").write_text(json.dumps(config))
        assert "can't name a server" in whykt("compare --config theirs.json", code=2)
    assert not visits


def test_the_extra_is_named_if_it_is_missing(whykt, monkeypatch):
    monkeypatch.setattr("whykt.records.extras.find_spec", lambda _: None)
    assert 'pip install "whykt[ray]"' in whykt(f"{EVALUATE} --ray 127.0.0.1:1", code=2)
