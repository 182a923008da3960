"""Two servers, as on two machines, with the index on one Chroma server."""

import pytest
from chroma_server import chroma_run
from scripted import EXERCISES, small_class
from served import ForkedServer, embed_by_hash, explained, ok, post

from whykt.graph import trace
from whykt.retrieval.embedder import Embedder


@pytest.fixture
def chroma(tmp_path_factory):
    with chroma_run(tmp_path_factory.mktemp("chroma")) as (url, _):
        yield url


@pytest.mark.usefixtures("home")
def test_two_servers_retrieve_the_shots_of_the_command(chroma, model_file, tmp_path, monkeypatch):
    log = small_class({"ann": "110010" * 3, "bob": "011101" * 3})
    options = ("--database", tmp_path / "db", "--model", model_file, "--chroma", chroma)
    one, other = (
        ForkedServer(*options, prepare=embed_by_hash, WHYKT_HOME=str(tmp_path / name))
        for name in ("one", "other")
    )
    with one, other:
        ok(one.client.post("/exercises", json=EXERCISES.to_dict("records")))
        post(other.client, log.to_dict("records"))
        found = [explained(each.client, student="ann", exercise=3)[-1][1] for each in (one, other)]
    monkeypatch.setattr(Embedder, "identity", "hashes")
    monkeypatch.delattr(Embedder, "embed")  # so the vectors can only be those that a server stored
    settings = {"exercises": EXERCISES, "model": model_file, "chroma": chroma}
    expected = trace(log, "ann", 3, **settings).to_dict()
    assert expected["settings"]["select"] == "retrieval"
    assert [each | {"run": None} for each in found] == [expected | {"run": None}] * 2
    assert list(tmp_path.rglob("chroma.sqlite3")) == []
