"""The three commands, as a user runs them."""

import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from mock_server import MockServer, completion

from whykt.llm import server as server_module
from whykt.nodes.tasks.metrics import METRICS

HEAVY = ("langgraph", "chromadb", "torch", "matplotlib", "sklearn", "sentence_transformers")


def test_another_process_gives_the_same_bytes_and_loads_nothing_heavy(whykt, log_file, tmp_path):
    words = ["evaluate", log_file, "--json", "--select", "random", "--shots", "3", "--sample", "25"]
    words += ["--predictions", tmp_path / "p.csv"]
    report, predictions = whykt(*words), (tmp_path / "p.csv").read_bytes()
    (tmp_path / "p.csv").unlink()
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "whykt.cli", *words],
        env=os.environ | {"PYTHONHASHSEED": "random"},
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert loaded & {"pandas", *HEAVY} == {"pandas"}
    assert (done.stdout, (tmp_path / "p.csv").read_bytes()) == (report, predictions)
    assert predictions.startswith(b"student,exercise,correct,p,number,fold,shots\n")
    assert all(isinstance(json.loads(report)[name], float) for name in METRICS)


def test_fit_then_evaluate(whykt, halves, tmp_path):
    train, test, model = (tmp_path / name for name in ("train.csv", "test.csv", "m.whykt"))
    halves[0].to_csv(train, index=False)
    halves[1].to_csv(test, index=False)
    assert "50 answers of 5 students" in whykt("fit", train, "--out", model, "--cohort", 5)
    fresh = json.loads(whykt("evaluate", train, "--test", test, "--cohort", 5, "--json"))
    shown = whykt("evaluate", train, "--test", test, "--model", model)
    assert f"{fresh['auc']:.3f} [" in shown
    assert all(name in shown for name in ("majority", "exercise-mean", "mean-of-shots"))
    assert json.loads(whykt("fit", train, "--out", model, "--cohort", 0, "--json"))["students"] == 0


def test_a_config_file_reruns_the_table_and_notices_other_records(whykt, log_file, monkeypatch):
    def timeless(rows):
        return [row | {"seconds": 0} for row in rows]

    monkeypatch.chdir(log_file.parent)
    grid = "--select first,random --shots 2,all --cohort 0,all --model mean-of-shots --seed 3,4"
    rows = json.loads(
        whykt("compare", "log.csv", *grid.split(), "--against", 2, "--out", "out", "--json")
    )
    assert pd.read_csv("out/table.csv")["f1"].tolist() == pytest.approx([r["f1"] for r in rows])
    monkeypatch.chdir("out")
    assert timeless(json.loads(whykt("compare", "--config", "config.json", "--json"))) == timeless(
        rows
    )
    assert "differ" not in whykt.errors
    pd.read_csv(log_file).iloc[1:].to_csv(log_file, index=False)
    assert "log loss" in whykt("compare", "--config", "config.json", "--metric", "log_loss")
    assert "records differ" in whykt.errors


def test_an_llm_run_opens_in_inspect_and_leaves_no_secret_behind(whykt, log_file, home, tmp_path):
    with MockServer(lambda body: "right") as server:
        url = server.url.replace("//", "//me:hunter2@")
        words = ["--llm", f"none,openai:a@{url},openai:b", "--base-url", url, "--max-targets", 2]
        words += ["--extra", '{"token": "hunter2"}', "--temperature", "0,1", "--folds", 2]
        shown = whykt("compare", log_file, *words, "--out", tmp_path / "out")
        assert "LLM alone" in whykt(
            "fit", log_file, "--out", tmp_path / "m", *words[2:6], "--llm", "openai:b"
        )
    assert "hunter2" not in shown
    assert not any(b"hunter2" in path.read_bytes() for path in (tmp_path / "out").iterdir())
    runs = pd.read_csv(tmp_path / "out" / "predictions.csv", dtype=str).dropna(subset="run")
    assert runs["run"].nunique() == 8
    assert runs["student"].iloc[0] in whykt("inspect", runs["run"].iloc[0])


@pytest.mark.parametrize("command", ["evaluate", "compare", "fit"])
def test_nothing_is_spent_on_a_dry_run_or_unasked(whykt, log_file, command, monkeypatch, tmp_path):
    monkeypatch.setattr(server_module, "is_loopback", lambda url: False)
    monkeypatch.setattr("whykt.graph.estimate._LARGE_CALLS", 100)
    with MockServer(lambda body: completion("right", {"right": 0.7, "wrong": 0.3})) as server:
        words = [command, log_file, "--llm", f"openai:m@{server.url}", "--model", "majority"]
        words += ["--out", tmp_path / "m"] * (command == "fit")
        assert json.loads(whykt(*words, "--dry-run", "--json"))["calls"] == 300
        whykt(*words, code=2)
        assert "300 calls" in whykt.errors
        assert not server.requests
        assert not (tmp_path / "m").exists()
        assert "partial" in whykt(*words, "--yes", "--max-calls", 1).lower()
        assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("evaluate --protocol last", "no protocol 'last'"),
        ("evaluate --cohort -1", "cohort must be"),
        ("evaluate --folds 1", "folds must be"),
        ("evaluate --model oracle", "no model 'oracle'"),
        ("evaluate --select best", "no selector 'best'"),
        ("evaluate --recipe paper", "needs an LLM"),
        ("evaluate --test gone.csv", "gone.csv"),
        ("evaluate --predictions log.csv", "this is an input file"),
        ("compare --shots 4,few", "'few' is not a whole number"),
        ("compare --select first,,random", "'' is not a name"),
        ("compare --select first,retrieval", "Retrieval needs"),
        ("compare --against 9", "from 1 to 4"),
        ("compare --metric speed", "no metric 'speed'"),
        ("compare --paper --shots 4", "--paper sets --shots"),
        ("compare --config log.csv", "not a config file"),
        ("compare --out log.csv", "can't be written"),
        ("compare --protocol next,paper --export-splits s", "one protocol"),
        ("fit --out .", "this is a folder"),
        ("fit --out m --recipe direct", "nothing to fit"),
    ],
)
def test_bad_input_exits_2_before_any_fit(whykt, log_file, monkeypatch, words, message):
    monkeypatch.chdir(log_file.parent)
    monkeypatch.setattr("whykt.models.Predictor.fit", lambda *_: pytest.fail("it was fitted"))
    assert message in whykt(words, "log.csv", code=2)
