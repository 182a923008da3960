"""What release 0.1.0 stored opens, whole. tests/released/README.md describes the samples."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

from whykt import models
from whykt.eval import replay
from whykt.eval.ratings import tally
from whykt.graph import clean_runs, list_runs, load_run
from whykt.graph.state import plain
from whykt.records import Queries, read_log
from whykt.service import create_app

RELEASED = Path(__file__).with_name("released")


def stored(name):
    return json.loads((RELEASED / name).read_text(encoding="utf-8"))


def assert_holds(now, then, tolerance=1e-6):
    """Every value of `then` is in `now`, which may have gained keys."""
    if isinstance(then, dict):
        for key in then:
            assert_holds(now[key], then[key], tolerance)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair, tolerance)
    else:
        assert now == (pytest.approx(then, abs=tolerance) if isinstance(then, float) else then)


@pytest.fixture
def copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "released"))


@pytest.fixture(scope="module")
def logs():
    answers = read_log(
        RELEASED / "log.csv", exercises=RELEASED / "exercises.csv", links=RELEASED / "links.csv"
    )
    return answers, read_log(RELEASED / "programs.csv", exercises=RELEASED / "problems.csv")


@pytest.mark.parametrize("file", stored("models.json"))
def test_a_model_predicts_as_it_did(file, logs):
    then, model = stored("models.json")[file], models.load(RELEASED / "models" / f"{file}.whykt")
    queries = Queries.at_rows(logs[model.outcome == "code"], np.arange(len(then["predictions"])))
    now = {"name": model.name, "outcome": model.outcome, "meta": model.meta}
    now["predictions"] = plain(list(model.predict(queries)))
    if "okt" in file:  # a generator's words depend on the machine's precision
        for each in then["predictions"]:
            del each["code"], each["origin"]
    # The evidence model has lost some features, which an old file's trees take as missing.
    assert_holds(now, then, tolerance=0.04 if "evidence" in file else 1e-4)


def test_a_released_model_gains_a_mastery_filter_and_is_saved_whole(logs, tmp_path):
    model = models.load(RELEASED / "models/evidence.whykt")
    queries = Queries.at_rows(logs[0], np.arange(len(logs[0])))
    models.save(model, tmp_path / "again")
    again = models.load(tmp_path / "again")
    assert again.predict(queries).tolist() == model.predict(queries).tolist()
    assert again.knowledge_filter().state(logs[0]).equals(model.knowledge_filter().state(logs[0]))


def test_runs_open_whole_and_can_be_erased(copy, home, whykt):
    (home / "runs").mkdir(parents=True)
    shutil.copy("runs.sqlite", home / "runs")
    runs = stored("runs.json")
    assert [run["id"] for run in list_runs()] == [run["id"] for run in runs]
    for then in runs:
        run = load_run(then["id"])
        assert (run["student"], run["probability"]) == (then["student"], then["probability"])
        assert run["result"]["explanation"] == then["explanation"]
        assert [step["node"] for step in run["steps"]] == then["nodes"]
        assert sum(len(step["calls"]) for step in run["steps"]) == then["calls"]
        assert "observe" in whykt("inspect", then["id"])
        assert "shots" in whykt("inspect --node observe", then["id"])
        whykt("inspect --out run.html", then["id"])
        assert f"Student {then['student']}," in Path("run.html").read_text(encoding="utf-8")
    whykt("trace log.csv --student t9 --select recent")
    assert "t9" in whykt("inspect last", runs[0]["id"])
    [peer] = runs[-1]["peers"]
    assert clean_runs(student=peer) >= 1
    assert runs[-1]["id"] not in [run["id"] for run in list_runs()]


def test_the_services_database_opens_whole(copy):
    then = stored("service.json")
    with TestClient(create_app("service.sqlite"), base_url="http://127.0.0.1") as client:
        for route, reply in then["replies"].items():
            tolerance = 0.01 if route.startswith("/prediction") else 1e-6  # as for its model file
            assert_holds(client.get(route).json(), reply, tolerance)
        key = {"Idempotency-Key": "first"}
        repeat = client.post("/answers?course=maths", json=then["posted"], headers=key).json()
        assert_holds(repeat, then["reply"] | {"repeated": True})
        assert client.delete("/student?course=maths&student=t1").is_success
        assert "t1" not in {row["student"] for row in client.get("/answers?course=maths").json()}


def test_an_evaluation_keeps_every_field(copy, whykt):
    then = stored("evaluation.json")
    del then["provenance"]["versions"], then["notes"]
    now = whykt("evaluate log.csv --exercises exercises.csv --model irt --json")
    assert_holds(json.loads(now), then, tolerance=1e-4)


def test_a_comparison_replays_and_runs_again_in_its_folder(copy, whykt):
    scored, table = (pd.read_csv(f"comparison/{name}.csv") for name in ("predictions", "table"))
    trace = replay("comparison", row=2)
    own = scored.query("row == 2 and student == @trace.student")
    assert np.isclose(own["p"], trace.probability, atol=1e-5).any()
    whykt("compare --config comparison/config.json --out comparison")
    assert "records differ" not in whykt.errors
    now = pd.read_csv("comparison/table.csv")
    assert now["model"].tolist() == table["model"].tolist()
    assert now["auc"].tolist() == pytest.approx(table["auc"].tolist(), abs=1e-6)


def test_a_study_tallies_as_it_did(copy):
    assert_holds(tally("pairs.key.json", ["rated.csv"]), stored("tally.json"))
