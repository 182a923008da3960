"""A run on two Ray nodes gives what a local run gives, bit for bit."""

import os
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mock_server import MockServer, completion

from whykt.eval import compare, evaluate, fit
from whykt.graph import clean_runs, list_runs, load_run, trace_all, whole_class
from whykt.llm import LLMOptions
from whykt.records import InputError, read_log
from whykt.records.demo import demo_class
from whykt.records.demo_programs import demo_programming_class
from whykt.records.simulate import simulate

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")  # Ray leaves its logs open

LOG = simulate(students=60, answers=12, exercises=15, seed=1)


def timeless(value):
    if isinstance(value, dict):
        return {key: timeless(each) for key, each in value.items() if "seconds" not in key}
    return [timeless(each) for each in value] if isinstance(value, list) else value


def same_evaluation(address, *logs, **options):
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
    axes |= {"model": ["evidence", "exercise-mean"], "sample": 30, "repeats": 2}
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
    log = demo_programming_class(5) if task == "code" else log[log.student.isin(log.student[:60])]
    same_evaluation(address, log, task=task, folds=2, select="recent", max_targets=20)
    same_traces(address, log, task=task, select="recent", store=False)


def test_a_task_with_its_own_node(address, own):
    options = {"task": "own.py", "model": "exercise-mean", "select": "random", "folds": 2}
    result = same_evaluation(address, LOG, max_targets=60, **options)
    assert result.predictions.p.between(0.25, 0.75).all()
    assert workers_of(own, "node") == 2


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
    same_traces(address, LOG, model="model.whykt", select="random", shots=4, store=False)


def test_traces_come_from_both_nodes_and_are_stored_here(address, own, home, nodes):
    traces = same_traces(address, LOG, model="exercise-mean", select="own.py:misses", peers=2)
    assert workers_of(own, "pick") == 2
    assert load_run(traces[7].run)["result"] == traces[7].to_dict()
    peer = traces[7].peers[0].student
    fed = [t for t in traces if peer in (t.student, *(each.student for each in t.peers))]
    assert clean_runs(student=peer) == len(fed) > 1
    assert len(list_runs(100)) == 60 - len(fed)
    assert not [*nodes.folder.rglob("*.sqlite*"), *nodes.folder.rglob("*.whykt")]


def test_workers_with_no_embedder_retrieve_by_this_machines_vectors(address, home):
    options = {"model": "mean-of-shots", "select": "retrieval", "shots": 3}
    same_traces(address, demo_class().of_students(range(6)), store=False, **options)
    same_evaluation(address, demo_class(), **options)


def test_a_model_that_can_do_without_the_embedder_does_so_there_too(address, caplog):
    exercises = pd.DataFrame({"exercise": [f"e{n}" for n in range(99)], "text": "Add them."})
    train, test = simulate(30, 30, 60), simulate(4, 10, 90, seed=1).assign(student="new")
    assert set(test.exercise) - set(train.exercise)
    same_evaluation(address, train, test, exercises=exercises, embedder="no/such/name")
    assert "Ray's workers get no vectors" in caplog.text


def test_the_log_is_sent_once_however_many_jobs(address, stored, monkeypatch):
    monkeypatch.setattr(whole_class, "STUDENTS_AT_ONCE", 5)
    log = read_log(LOG)
    assert len(list(trace_all(log, ray=address, model="majority", select="recent", store=False)))
    assert sum(log.exercise.tobytes() in each for each in stored) == 1


def test_one_budget_and_one_cache_here_and_no_key_there(address, home, nodes, stored, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-kept-on-this-machine")
    with MockServer(lambda _: completion("right", {"right": 0.7, "wrong": 0.3})) as server:
        calls = LLMOptions(server.url.replace("//", f"//me:{key}@"), max_calls=7, concurrency=1)
        options = {"llm": "openai:mock", "llm_options": calls, "model": "exercise-mean"}
        options |= {"select": "recent", "max_targets": 10}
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
        evaluate(LOG, model="majority", select=stranger, shots=2, ray=address)


def test_what_cannot_be_sent_is_refused(address):
    lock = threading.Lock()
    with pytest.raises(InputError, match=r"can't be sent through Ray: .*lock"):
        evaluate(LOG, model="majority", select=lambda *_: lock and [], shots=2, ray=address)


def test_a_connection_to_another_cluster_is_not_used(address, nodes):
    with pytest.raises(InputError, match=f"connected to Ray at {address}, not"):
        evaluate(LOG, model="majority", ray=nodes.client_address)
