"""The index on a real `chroma run`, on loopback."""

import json
import subprocess
import sys
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import httpx
import numpy as np
import pandas as pd
import pytest
from chroma_server import chroma_run
from mock_server import HANG, MockServer, Response, error
from ray_nodes import free_port
from scripted import truthful

from whykt import models
from whykt.eval import evaluate
from whykt.graph import trace
from whykt.records import Exercise, InputError, WhyktError, read_log
from whykt.records.demo import demo_class
from whykt.records.simulate import simulate
from whykt.retrieval import ExerciseIndex, server
from whykt.retrieval.embedder import Embedder
from whykt.retrieval.server import OnServer

EXERCISES = [Exercise(str(n), text=f"What is {n} + {n}?") for n in range(70)]

# Another process, whose vectors all differ a little from this one's.
OTHER = """
import sys, numpy as np
from whykt.records import Exercise
from whykt.retrieval import ExerciseIndex
from whykt.retrieval.embedder import Embedder

def embed(self, texts):
    print(flush=True), input()
    return np.random.default_rng().random((len(texts), 8))

Embedder.embed = embed
exercises = [Exercise(str(n), text=f"Question {n}") for n in range(20)]
print(ExerciseIndex(sys.argv[1], sys.argv[2]).vectors(exercises).tolist())
"""


@pytest.fixture(scope="module")
def chroma(tmp_path_factory):
    with chroma_run(tmp_path_factory.mktemp("chroma")) as (url, _):
        yield url


@pytest.fixture
def embedder(tmp_path, home, monkeypatch):
    """A folder that stands for a model with a collection of its own. Its vectors are hashes."""

    embedded = []

    def embed(self, texts):
        embedded.extend(texts)
        draws = [np.random.default_rng(zlib.crc32(t.encode())).normal(size=384) for t in texts]
        return draws / np.linalg.norm(draws, axis=1, keepdims=True)

    class Name(str):
        texts = embedded

    (folder := tmp_path / "embedder").mkdir()
    (folder / "config.json").touch()
    monkeypatch.setattr(Embedder, "embed", embed)
    return Name(folder)


def test_the_server_keeps_the_same_vectors_and_each_is_embedded_once(chroma, embedder, home):
    first = ExerciseIndex(embedder, chroma).vectors(EXERCISES[:40])
    served = ExerciseIndex(embedder, chroma).vectors(EXERCISES)
    assert sorted(embedder.texts) == sorted(each.text for each in EXERCISES)
    assert not (home / "index").exists()
    assert served.tobytes() == ExerciseIndex(embedder).vectors(EXERCISES).tobytes()
    assert first.tobytes() == served[:40].tobytes()


def test_two_processes_that_embed_at_once_end_with_the_same_vectors(chroma, embedder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    both = [
        subprocess.Popen([sys.executable, "-c", OTHER, embedder, chroma], **pipes) for _ in "ab"
    ]
    for process in both:  # each has found the collection empty
        process.stdout.readline()
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda each: json.loads(each.communicate("\n")[0]), both)
    assert np.shape(first) == (20, 8)
    assert first == second


def test_threads_may_create_one_collection_at_once(chroma, embedder):
    start = Barrier(6)

    def fetch(_):
        start.wait()
        return ExerciseIndex(embedder, chroma).vectors(EXERCISES).tobytes()

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(fetch, range(6)))) == 1


@pytest.mark.parametrize(
    "command",
    [
        "trace demo --student s1 --select retrieval --model majority --no-store --json",
        "evaluate demo --select retrieval --shots 3 --model mean-of-shots --json",
        "compare demo --select retrieval,recent --model mean-of-shots --predictions p.csv",
    ],
)
def test_commands_use_the_server(chroma, embedder, home, whykt, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{free_port()}")  # loopback takes no proxy
    printed = whykt(f"{command} --embedder {embedder} --chroma {chroma}")
    assert embedder.texts
    assert not (home / "index").exists()
    if "compare" not in command:  # which prints its seconds
        assert printed == whykt(f"{command} --embedder {embedder}")


def test_a_report_uses_the_server_for_an_llms_shots(chroma, embedder, home, whykt, tmp_path):
    with MockServer(truthful) as server:
        whykt(
            f"report demo --select retrieval --model exercise-mean --out {tmp_path}/report.html "
            f"--llm openai:m --base-url {server.url} --embedder {embedder} --chroma {chroma}"
        )
    assert embedder.texts
    assert not (home / "index").exists()


def test_a_model_that_reads_texts_uses_the_server(chroma, embedder, home):
    exercises = [Exercise(each.id, ("sums",), each.text) for each in EXERCISES]
    table = {"exercise": [e.id for e in exercises], "text": [e.text for e in exercises]}
    log = read_log(simulate(30, 30, exercises[:60]), exercises=pd.DataFrame(table))
    options = {"select": "recent", "embedder": embedder, "store": False}
    served = trace(log, log.students[0], "69", chroma=chroma, **options)
    assert EXERCISES[69].text in "".join(embedder.texts)
    assert not (home / "index").exists()
    assert served == trace(log, log.students[0], "69", **options)
    with pytest.raises(WhyktError, match="doesn't answer"):
        trace(log, log.students[0], "69", chroma=f"http://127.0.0.1:{free_port()}", **options)


def test_a_network_from_a_file_reads_new_texts_through_the_server(chroma, embedder, home, tmp_path):
    log, model = demo_class(), models.create("eernn-m")
    model.epochs, model.embedder = 1, OnServer.at(embedder, chroma)
    models.save(
        model.fit(log.regroup(np.arange(4), [2, 2], np.array(["a", "b"], object))), tmp_path / "m"
    )
    known = len(embedder.texts)
    evaluate(log, model=tmp_path / "m", chroma=chroma, max_targets=30)
    assert len(embedder.texts) > known
    assert not (home / "index").exists()
    with zipfile.ZipFile(tmp_path / "m") as file:
        assert chroma.encode() not in file.read("model.json")


def forwarding_to(chroma, failures=0):
    """A mock in front of the real server. It answers 500 to the first requests for vectors."""

    def respond(body):
        nonlocal failures
        if mock.paths[-1].endswith("/get") and (failures := failures - 1) >= 0:
            return Response({"error": "InternalError", "message": "busy"}, 500)
        method, content = ("POST", body) if body else ("GET", None)
        reply = httpx.request(method, chroma + mock.paths[-1], json=content, trust_env=False)
        return Response(reply.content, reply.status_code)

    mock = MockServer(respond)
    return mock


def test_the_server_is_sent_only_hashes_and_vectors(chroma, embedder):
    with forwarding_to(chroma) as mock:
        options = {"select": "retrieval", "shots": 2, "model": "mean-of-shots", "store": False}
        trace(demo_class(), "s1", embedder=embedder, chroma=mock.url.removesuffix("/v1"), **options)
    sent = [body for body in mock.requests if body and "ids" in body]
    assert {path.rpartition("/")[2] for path in mock.paths} >= {"add", "get", "query"}
    assert not any(body.get("documents") or body.get("metadatas") for body in sent)
    assert all(len(bytes.fromhex(key)) == 32 for body in sent for key in body["ids"])


def test_a_passing_internal_error_is_retried_and_a_lasting_one_is_reported(
    chroma, embedder, monkeypatch
):
    monkeypatch.setattr(server, "_FIRST_PAUSE", 0)
    with forwarding_to(chroma, failures=3) as mock:
        assert ExerciseIndex(embedder, mock.url.removesuffix("/v1")).vectors(EXERCISES[:2]).any()
    with forwarding_to(chroma, failures=4) as mock, pytest.raises(WhyktError, match="busy"):
        ExerciseIndex(embedder, mock.url.removesuffix("/v1")).vectors(EXERCISES[:2])


@pytest.mark.parametrize("reply", [HANG, error(503), "hello"])
def test_a_server_that_is_no_use(embedder, monkeypatch, reply):
    monkeypatch.setattr(server, "REPLY_SECONDS", 0.3 if reply is HANG else 30)
    with MockServer(lambda _: reply) as mock, pytest.raises(WhyktError, match="doesn't answer"):
        ExerciseIndex(embedder, mock.url).vectors(EXERCISES)


@pytest.mark.parametrize("url", ["localhost:8000", "http://me:secret@localhost", "http://[", ""])
def test_a_url_that_is_no_use(url):
    with pytest.raises(InputError, match=r"^--chroma takes a URL like [^@]*$"):
        evaluate(demo_class(), chroma=url)
