"""Joining a cluster from a child process, and commands on one where something goes wrong."""

import json
import os
import signal
import sys
import time
from pathlib import Path

import pytest
from mock_server import MockServer
from ray_nodes import free_port

from whykt.graph.cluster import workers_at
from whykt.records import InputError, WhyktError
from whykt.records.simulate import simulate

psutil = pytest.importorskip("psutil")
connection = pytest.importorskip("whykt.graph.cluster.connection")

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")

EVALUATE = "evaluate log.csv --model own.py:Streak --folds 2 --json"


@pytest.fixture(autouse=True)
def _log(own):
    simulate(students=60, answers=6, exercises=10).to_csv("log.csv", index=False)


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


def driver_of(pid):
    """The child through which this process has joined a cluster."""
    children = psutil.Process(pid).children()
    [driver] = [each for each in children if "driver.py" in "".join(each.cmdline())]
    return driver


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_losing_a_node_half_way_changes_nothing(nodes, own, command, whykt):
    key = "sk-on-the-command-line"
    more = f"--ray {nodes.address} --base-url http://me:{key}@127.0.0.1:{free_port()}"
    process = command(f"{EVALUATE} --predictions there.csv {more}")
    held(own, "guess", victim := nodes.ids[1], process)
    nodes.kill(victim)
    try:
        printed, said = process.communicate(timeout=300)
    finally:
        nodes.add()
    assert process.returncode == 0, said
    assert json.loads(printed) == json.loads(whykt(f"{EVALUATE} --predictions here.csv"))
    assert Path("there.csv").read_bytes() == Path("here.csv").read_bytes()

    jobs = nodes.jobs()
    assert any("driver.py" in job for job in jobs)
    assert key not in repr(jobs)
    files = (path for path in nodes.folder.rglob("*") if path.is_file())
    assert not [path for path in files if key.encode() in path.read_bytes()]


def test_a_worker_killed_half_way_through_ray_client(nodes, own, command, whykt):
    process = command(f"{EVALUATE} --predictions there.csv --ray {nodes.client_address}")
    os.kill(held(own, "guess", nodes.ids[0], process), signal.SIGKILL)
    (own / f"hold-guess-{nodes.ids[0]}").unlink()
    printed, said = process.communicate(timeout=300)
    assert process.returncode == 0, said
    assert json.loads(printed) == json.loads(whykt(f"{EVALUATE} --predictions here.csv"))
    assert Path("there.csv").read_bytes() == Path("here.csv").read_bytes()


def test_ctrl_c_stops_the_workers_and_writes_nothing(nodes, own, command):
    process = command(f"{EVALUATE} --predictions out.csv --ray {nodes.address}")
    worker = held(own, "fit", nodes.ids[0], process)
    driver = driver_of(process.pid)
    process.send_signal(signal.SIGINT)
    printed, said = process.communicate(timeout=60)
    assert (process.returncode, printed, "Traceback" in said) == (130, "", False)
    assert not list(Path().glob("*out.csv"))
    assert has_ended(driver)
    wait_for(lambda: worker not in [each.pid for each in nodes.processes()])


def test_joining_neither_obeys_nor_changes_this_process(nodes, monkeypatch):
    monkeypatch.setenv("RAY_TMPDIR", str(nodes.folder))  # where `auto` finds this test's cluster
    assert (nodes.folder / "ray/ray_current_cluster").read_text() == nodes.address
    monkeypatch.setenv("RAY_ADDRESS", f"127.0.0.1:{free_port()}")
    monkeypatch.setenv("RAY_RUNTIME_ENV_HOOK", "no_such_module.hook")

    def state():
        return dict(os.environ), signal.getsignal(signal.SIGTERM), sys.excepthook

    before = state()
    with connection.connect("auto", {}) as driver:
        assert driver.cpus() == 2
        assert state() == before
        driver_of(os.getpid()).kill()
        with pytest.raises(WhyktError, match="its driver process ended"):
            driver.cpus()


def test_the_driver_reports_no_usage_uploads_nothing_and_seeks_no_route(monkeypatch):
    route = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
    switches = ["RAY_USAGE_STATS_ENABLED", "RAY_ENABLE_UV_RUN_RUNTIME_ENV", route]
    for name in switches:
        monkeypatch.setenv(name, "1")
    here, elsewhere = (connection.driver_environment(loopback) for loopback in (True, False))
    assert [here[name] for name in switches] == ["0", "0", "0"]
    assert [elsewhere[name] for name in switches] == ["0", "0", "1"]


def test_a_machine_with_no_node_is_told_so(nodes, monkeypatch):
    monkeypatch.setattr(psutil, "process_iter", lambda _: [])
    with pytest.raises(InputError, match="no Ray node runs on this"), workers_at(nodes.address):
        pass


def test_a_wrong_address(whykt, monkeypatch):
    monkeypatch.setattr(connection, "ANSWER_SECONDS", 0.5)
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
        whykt("compare log.csv --model majority --folds 2 --out table")
        config = json.loads(Path("table/config.json").read_text())
        config["options"]["ray"] = place
        Path("theirs.json").write_text(json.dumps(config))
        assert "can't name a server" in whykt("compare --config theirs.json", code=2)
    assert not visits


def test_the_extra_is_named_if_it_is_missing(whykt, monkeypatch):
    monkeypatch.setattr("whykt.utils.extras.find_spec", lambda _: None)
    assert 'pip install "whykt[ray]"' in whykt(f"{EVALUATE} --ray 127.0.0.1:1", code=2)
