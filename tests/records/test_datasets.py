"""Data sets by name, from a server on the loopback interface."""

import socket
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from log_views import histories

from whykt.records import WhyktError, read_log
from whykt.records.datasets import DATA_SETS, DataSet, blob_id

FILES = {
    "x_train.csv": b"user_id,item_id,correct\na,q,1\n",
    "x_test.csv": b"user_id,item_id,correct\nb,q,0\n",
}


@pytest.fixture(autouse=True)
def _offline(home, monkeypatch):
    """A toy data set, at a port that refuses connections."""
    blobs = {name: blob_id(content) for name, content in FILES.items()}
    monkeypatch.setitem(DATA_SETS, "toy", DataSet("Toy, by its makers", "toy", blobs))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("WHYKT_DATA_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        yield


@pytest.fixture
def served(_offline, tmp_path, monkeypatch):
    root = tmp_path / "served"
    (root / "toy").mkdir(parents=True)
    for name, content in FILES.items():
        (root / "toy" / name).write_bytes(content)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("WHYKT_DATA_URL", f"http://127.0.0.1:{server.server_port}")
        yield root
        server.shutdown()


def test_a_data_set_downloads_once_with_credit(served, capsys):
    assert histories(read_log("toy")) == {"a": "q+", "b": "q-"}
    told = capsys.readouterr()
    assert ("by its makers" in told.err, "100%" in told.err, told.out) == (True, True, "")
    train, test = read_log("toy:train"), read_log("toy:test")
    assert (list(train.students), list(test.students)) == (["a"], ["b"])
    assert (test.reading.credits, capsys.readouterr().err) == (("Toy, by its makers",), "")


def test_a_damaged_copy_is_replaced(served, home):
    read_log("toy")
    (home / "data/toy/x_test.csv").write_text("user_id,item_id,correct\nb,q,1\n")
    assert histories(read_log("toy"))["b"] == "q-"


@pytest.mark.parametrize("fault", ["hash differs", "not found"])
def test_a_wrong_download_is_not_kept(served, home, fault):
    file = served / "toy/x_train.csv"
    file.write_text("other") if "hash" in fault else file.unlink()
    with pytest.raises(WhyktError, match=fault):
        read_log("toy")
    assert not list((home / "data/toy").iterdir())


def test_with_no_network_files_can_be_put_in_place(home):
    with pytest.raises(WhyktError, match=r"(?s)Put these files in .*x_train\.csv") as caught:
        read_log("toy")
    assert str(home / "data" / "toy") in str(caught.value)
    for name, content in FILES.items():
        (home / "data/toy" / name).write_bytes(content)
    assert len(read_log("toy")) == 2


@pytest.mark.parametrize(
    ("name", "answers"), [("frcsub", 10_720), ("assist09:test", 58_266), ("statics:train", 155_697)]
)
def test_the_hashes_are_those_of_the_real_files(data, served, name, answers):
    data_set = DATA_SETS[folder := name.partition(":")[0]]
    (served / data_set.folder).mkdir(parents=True)
    for file in data_set.files:
        local = file.removeprefix("preprocessed_data_").replace(".csv", ".tsv")
        (served / data_set.folder / file).write_bytes((data / folder / local).read_bytes())
    assert len(read_log(name)) == answers
