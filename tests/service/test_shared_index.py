"""Two servers, as on two machines, with the index on one Chroma server."""

import pytest
from cluster.test_chroma_server import chroma  # noqa: F401
from scripted import EXERCISES, small_class
from served import Server, explained, ok, post

from whykt.graph import trace


@pytest.mark.usefixtures("home")
def test_two_servers_retrieve_the_shots_of_the_command(chroma, model_file, tmp_path):  # noqa: F811
    log = small_class({"ann": "110010" * 3, "bob": "011101" * 3})
    options = ("--database", tmp_path / "db", "--model", model_file, "--chroma", chroma)
    one, other = (Server(*options, WHYKT_HOME=str(tmp_path / name)) for name in ("one", "other"))
    with one, other:
        ok(one.client.post("/exercises", json=EXERCISES.to_dict("records")))
        post(other.client, log.to_dict("records"))
        found = [explained(each.client, student="ann", exercise=3)[-1][1] for each in (one, other)]
    settings = {"exercises": EXERCISES, "model": model_file, "chroma": chroma}
    expected = trace(log, "ann", 3, **settings).to_dict()
    assert expected["settings"]["select"] == "retrieval"
    assert [each | {"run": None} for each in found] == [expected | {"run": None}] * 2
    assert list(tmp_path.rglob("chroma.sqlite3")) == []
