"""A run on two Ray nodes gives what a local run gives, bit for bit."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import threading
import zlib
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mock_server import MockServer, completion

from whykt.eval import compare, evaluate, fit
from whykt.graph import build_graph, clean_runs, list_runs, load_run, trace_all, tracer
from whykt.graph.cluster import installed, workers_at
from whykt.llm import LLMOptions
from whykt.nodes.tasks.code.similarity import codebleu
from whykt.records import InputError, read_log
from whykt.records.demo import demo_class
from whykt.records.demo_programs import demo_programming_class
from whykt.records.simulate import simulate
from whykt.retrieval.embedder import Embedder

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")  # Ray leaves its logs open

LOG = simulate(students=20, answers=12, exercises=15, seed=1)
FEW = LOG[LOG.student.isin(LOG.student.unique()[:5])]


def timeless(value):
    if isinstance(value, dict):
        return {key: timeless(each) for key, each in value.items() if "seconds" not in key}
    return [timeless(each) for each in value] if isinstance(value, list) else value


def same_evaluation(address, *logs, **options):
    options = {"folds": 2} | options
    there = evaluate(*logs, ray=address, **options)
    here = evaluate(*logs, **options)
    assert timeless(there.report) == timeless(here.report)
    pd.testing.assert_frame_equal(there.predictions, here.predictions, check_exact=True)
    return there


def same_traces(address, log, **options):
    there = list(trace_all(log, ray=address, **options))
    assert [each.to_dict() for each in there] == [
        each.to_dict() for each in trace_all(log, **options | {"store": False})
    ]
    return there


def workers_of(marks, what):
    return len(list(marks.glob(f"{what}-*")))


@pytest.fixture(autouse=True)
def _small_jobs(monkeypatch):
    monkeypatch.setattr(tracer, "_TRACES_A_JOB", 3)


@pytest.fixture
def stored(monkeypatch):
    """Every object that is put in the cluster's store."""
    import ray

    values, put = [], ray.put
    monkeypatch.setattr(ray, "put", lambda value: values.append(value.tobytes()) or put(value))
    return values


def test_both_nodes_fit_pick_and_predict_with_code_from_the_users_file(address, own):
    same_evaluation(address, LOG, model="own.py:Streak", select="own.py:misses", shots=3)
    assert [workers_of(own, what) for what in ("fit", "pick", "guess")] == [2, 2, 2]


def test_a_grid_with_random_shots_seeds_and_repeats(address):
    axes = {"select": ["random", "similar"], "shots": 4, "seed": [0, 1], "folds": 2}
    axes |= {"model": ["evidence", "exercise-mean"], "sample": 10, "repeats": 2}
    there, here = compare(LOG, ray=address, **axes), compare(LOG, **axes)
    assert timeless(there.rows) == timeless(here.rows)
    assert there.config == here.config
    pd.testing.assert_frame_equal(there.predictions(), here.predictions(), check_exact=True)


@pytest.mark.parametrize("task", ["choice", "score", "code"])
def test_every_task(address, task):
    random = np.random.default_rng(0)
    wrong = random.choice(list("BCD"), len(LOG))
    log = LOG.assign(response=np.where(LOG.correct, "A", wrong))
    log["score"] = LOG.correct * 0.5 + random.integers(2, size=len(LOG)) * 0.25
    log = demo_programming_class(5) if task == "code" else log.loc[FEW.index]
    same_evaluation(address, log, task=task, select="recent", max_targets=20)
    same_traces(address, log, task=task, select="recent", store=False)


def test_a_task_with_its_own_node(address, own):
    options = {"task": "own.py", "model": "exercise-mean", "select": "random"}
    result = same_evaluation(address, LOG, max_targets=20, **options)
    assert result.predictions.p.between(0.25, 0.75).all()
    assert workers_of(own, "node") == 2


def test_a_changed_graph(address):
    def by_length(state):
        return {"prediction": state["prediction"] | {"value": 1 / (len(state["past"]) + 2)}}

    options = {"graph": build_graph().insert(by_length, after="predict"), "model": "majority"}
    result = same_evaluation(address, LOG, max_targets=20, **options)
    assert result.predictions.p.tolist() == (1 / (result.scored.targets.seen + 2)).tolist()


def test_a_module_that_the_workers_cannot_import(address, own, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    try:
        same_evaluation(address, LOG, model="own:Streak")
    finally:
        del sys.modules["own"]
    assert workers_of(own, "guess") == 2


def test_a_fitted_model_file(address, own):
    others = LOG.assign(student="other " + LOG.student.astype(str))
    fit(others, "model.whykt")
    same_evaluation(address, LOG, model="model.whykt")
    same_traces(address, FEW, model="model.whykt", select="random", shots=4, store=False)


def test_traces_come_from_both_nodes_and_are_stored_here(address, own, home, nodes):
    traces = same_traces(address, LOG, model="exercise-mean", select="own.py:misses", peers=2)
    assert workers_of(own, "pick") == 2
    assert load_run(traces[7].run)["result"] == traces[7].to_dict()
    peer = traces[7].peers[0].student
    fed = [t for t in traces if peer in (t.student, *(each.student for each in t.peers))]
    assert clean_runs(student=peer) == len(fed) > 1
    assert len(list_runs(100)) == 20 - len(fed)
    assert not [*nodes.folder.rglob("*.sqlite*"), *nodes.folder.rglob("*.whykt")]


def test_the_command_traces_a_class_on_the_cluster_that_this_process_has_joined(
    address, own, whykt
):
    FEW.to_csv("log.csv", index=False)
    trace = "trace log.csv --all --model majority --select own.py:misses --no-store --json --out"
    assert json.loads(whykt(f"{trace} there.jsonl --ray auto"))["students"] == 5
    assert workers_of(own, "pick") == 2
    whykt(f"{trace} here.jsonl")
    assert Path("there.jsonl").read_bytes() == Path("here.jsonl").read_bytes()
    assert sys.modules["ray"].is_initialized()


def test_workers_with_no_embedder_retrieve_by_this_machines_vectors(
    address, home, tmp_path, monkeypatch
):
    def embed(_, texts):
        seeds = [zlib.crc32(text.encode()) for text in texts]
        vectors = [np.random.default_rng(seed).normal(size=8) for seed in seeds]
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    monkeypatch.setattr(Embedder, "embed", embed)  # in this process alone: the folder has no model
    (folder := tmp_path / "embedder").mkdir()
    options = {"model": "mean-of-shots", "select": "retrieval", "shots": 3, "embedder": str(folder)}
    log = demo_class().of_students(range(6))
    same_traces(address, log, store=False, **options)
    same_evaluation(address, log, **options)


def test_a_model_that_can_do_without_the_embedder_does_so_there_too(address, caplog):
    exercises = pd.DataFrame({"exercise": [f"e{n}" for n in range(99)], "text": "Add them."})
    train, test = simulate(30, 30, 60), simulate(4, 10, 90, seed=1).assign(student="new")
    assert set(test.exercise) - set(train.exercise)
    same_evaluation(address, train, test, exercises=exercises, embedder="no/such/name")
    assert "Ray's workers get no vectors" in caplog.text


def test_the_log_is_sent_once_however_many_jobs(address, stored):
    log = read_log(LOG)
    assert len(list(trace_all(log, ray=address, model="majority", select="recent", store=False)))
    assert sum(log.exercise.tobytes() in each for each in stored) == 1


def test_one_budget_and_one_cache_here_and_no_key_there(address, home, nodes, stored, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-kept-on-this-machine")
    with MockServer(lambda _: completion("right", {"right": 0.7, "wrong": 0.3})) as server:
        calls = LLMOptions(server.url.replace("//", f"//me:{key}@"), max_calls=7, concurrency=1)
        options = {"llm": "openai:mock", "llm_options": calls, "model": "exercise-mean"}
        options |= {"select": "recent", "max_targets": 10, "folds": 2}
        first = evaluate(LOG, ray=address, **options)
        assert (first["partial"], first["answers"], len(server.requests)) == (True, 7, 7)
        assert load_run(first.predictions.run[0])["steps"]
        there, here = evaluate(LOG, ray=address, **options), evaluate(LOG, **options)
        assert timeless(there.report) == timeless(here.report)
        assert len(server.requests) == 10
    files = [path.read_bytes() for path in nodes.folder.rglob("*") if path.is_file()]
    assert stored
    assert not [each for each in (*stored, *files) if key.encode() in each]


def test_an_error_on_a_worker_is_the_error_of_a_local_run(address):
    def stranger(past, target, k):
        return [os.environ["NODE"]]

    with pytest.raises(InputError, match=r"^The selector stranger returned 'node\d', no past"):
        evaluate(LOG, model="majority", select=stranger, shots=2, folds=2, ray=address)


def test_what_cannot_be_sent_is_refused(address):
    lock = threading.Lock()
    with pytest.raises(InputError, match=r"can't be sent through Ray: .*lock"):
        evaluate(
            LOG, model="majority", select=lambda *_: lock and [], shots=2, folds=2, ray=address
        )


def test_a_worker_computes_the_same_codebleu(address):
    loop = "int f() {{ while (a) {{ {} }} }}"
    pair = loop.format("a = b + c; d = a + b;"), loop.format("int e = a + b; c = e + d;")
    with workers_at(address) as workers:
        assert list(workers.map([partial(codebleu, *pair)])) == [codebleu(*pair)]


@pytest.mark.parametrize(
    ("name", "content", "fault"),
    [
        ("sitecustomize.py", "import sys; sys.modules['whykt'] = None", "can't run whykt"),
        ("whykt-9.9.dist-info/METADATA", "Name: whykt\nVersion: 9.9\n", "has whykt 9.9, and"),
    ],
    ids=["no whykt", "another version"],
)
def test_a_node_without_the_same_whykt_is_refused(
    address, nodes, own, stored, whykt, name, content, fault
):
    LOG.to_csv("log.csv", index=False)
    (path := Path("site", name).resolve()).parent.mkdir(parents=True)
    path.write_text(content)
    node = nodes.add(PYTHONPATH=str(Path("site").resolve()))
    try:
        assert fault in whykt(f"evaluate log.csv --model own.py:Streak --ray {address}", code=2)
    finally:
        nodes.kill(node, graceful=True)
    assert not stored
    assert not list(own.iterdir())


def test_a_node_that_joins_later_is_checked_by_its_first_job(address):
    from whykt.graph.cluster.connection import connect

    with connect(address, {"numpy": "0.1"}) as driver:
        task = driver.submit("a job", [], checked_nodes=frozenset())
        while (outcome := driver.poll(task)) == ("running", None):
            pass
    assert outcome[0] == "refused"
    assert "this machine has 0.1" in outcome[1]


def test_the_hash_of_the_code_covers_every_folder_and_not_how_it_is_installed(tmp_path):
    """In an editable install, the package's own folder is beside its subpackages."""
    for name in ("__init__.py", "graph/__init__.py", "new/__init__.py", "new/inner/deep.py"):
        (path := tmp_path / "wheel/whykt" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("")
    shutil.copytree(tmp_path / "wheel/whykt", source := tmp_path / "source")
    for name in ("whykt", "tests"):
        (source / name).mkdir()
    (source / "__init__.py").rename(source / "whykt/__init__.py")
    (source / "tests/__init__.py").write_text("")

    def code_hash(folder):
        # It finds subpackages as setuptools' editable installs do: one by one, and by name.
        script = f"""
import importlib.machinery, runpy, sys

class Editable:
    def find_spec(name, *_):
        if name in ("whykt.graph", "whykt.new"):
            return importlib.machinery.PathFinder.find_spec(name, ["."])

sys.meta_path.append(Editable)
sys.path.append({sysconfig.get_path("purelib")!r})
print(runpy.run_path({installed.__file__!r})["installed"]()["whykt's code"])
"""
        return subprocess.check_output([sys.executable, "-E", "-S", "-c", script], cwd=folder)

    hashes = [code_hash(tmp_path / "wheel")]
    assert code_hash(source) == hashes[0]
    for name in ("new/inner/deep.py", "whykt/__init__.py"):
        (source / name).write_text("# changed")
        hashes.append(code_hash(source))
    assert len(set(hashes)) == 3


def test_a_connection_to_another_cluster_is_not_used(address, nodes):
    with pytest.raises(InputError, match=f"connected to Ray at {address}, not"):
        evaluate(LOG, model="majority", ray=nodes.client_address)
