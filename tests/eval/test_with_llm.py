"""Evaluation through the graph. Scripted models test the plumbing; none of this is a result."""

import hashlib
import json

import numpy as np
import pandas as pd
import pytest
from mock_server import MockServer, completion, error
from scripted import Scripted, small_class

from whykt import models
from whykt.eval import Design, compare, evaluate, fit
from whykt.eval.fitting import learn_weight
from whykt.eval.predictions import Predictions
from whykt.eval.split import Targets
from whykt.graph import load_run
from whykt.llm import LLMOptions, Reply, ServerDown
from whykt.models.blend import blend, llm_weight
from whykt.nodes import export_prompts
from whykt.nodes.tasks import RightOrWrong
from whykt.nodes.tasks.metrics import metrics
from whykt.records import InputError, read_log
from whykt.records.simulate import simulate

pytestmark = pytest.mark.usefixtures("home")


def by_prompt(body):
    right = (hashlib.sha256(json.dumps(body["messages"]).encode()).digest()[0] + 1) / 258
    return completion("right", {"right": right, "wrong": 1 - right})


def test_a_blend_shows_both_of_its_parts_and_each_prediction_is_a_stored_run(halves):
    result = evaluate(*halves, llm=(chat := Scripted()), max_targets=12)
    assert (result["calls"], len(chat.prompts), result["prompt_tokens"]) == (12, 12, 120)
    assert result["served"] == ["scripted-1"]
    assert result["log_loss"] == pytest.approx(result["alone"]["model"]["log_loss"])
    assert result["log_loss"] != pytest.approx(result["alone"]["llm"]["log_loss"])
    for row in result.predictions.itertuples():
        stored = load_run(row.run)
        assert (stored["student"], stored["probability"]) == (row.student, row.p)
        assert stored["result"]["prediction"]["llm_probability"] == row.p_llm


@pytest.mark.parametrize("recipe", ["grounded", "paper", "direct"])
def test_failures_are_counted_and_scored(halves, recipe):
    chat = Scripted(reply=lambda prompt: "I would rather not say.")
    result = compare(*halves, llm=chat, recipe=recipe, shots=1, max_targets=5, store=False)
    own = next(row for row in result.rows if row["model"] == "llm")
    assert (own["answers"], own["failed"], own["accuracy"], own["mae"]) == (5, 5, 0, 0.5)
    assert result.rows[0]["failed"] == 5
    assert result.sheet().cells[0]["failed"] == "5"
    assert any("wrong verdict" in note for note in result.notes)


def test_llms_recipes_and_prompt_sets_are_axes(halves, tmp_path):
    export_prompts(tmp_path / "terse")
    (tmp_path / "terse" / "system.txt").write_text("Be terse.")
    axes = {"recipe": ["grounded", "direct"], "prompts": [None, tmp_path / "terse"]}
    result = compare(*halves, llm=[None, chat := Scripted()], max_targets=3, **axes)
    blends = [("evidence", "grounded"), ("llm", "grounded")] * 2
    shown = [(row["model"], row["recipe"]) for row in result.rows if row["kind"] != "baseline"]
    assert shown == [("evidence", None), *blends, *[("llm", "direct")] * 2]
    assert sum(prompt.system == "Be terse." for prompt in chat.prompts) == 6
    assert {row["shots"] for row in result.rows if row["model"] == "mean-of-shots"} == {None, 8}


def test_one_budget_covers_every_endpoint_and_a_rerun_goes_on(halves):
    with MockServer(by_prompt) as one, MockServer(by_prompt) as two:

        def run(**calls):
            llms = [f"openai:m@{one.url}", f"openai:m@{two.url}", f"openai:n@{two.url}"]
            options = LLMOptions(concurrency=1, **calls)
            return compare(*halves, llm=llms, llm_options=options, protocol="paper", max_targets=6)

        stopped = run(max_calls=8)
        assert (len(one.requests), len(two.requests)) == (6, 2)
        progress = [(row["answers"], row["partial"]) for row in stopped.rows[1:6:2]]
        assert progress == [(6, False), (2, True), (0, True)]
        assert stopped.rows[2]["difference"] in (0, None)  # on the two that both have
        assert "limit of 8 calls" in " ".join(stopped.notes)
        assert "not run" in stopped.sheet().text()
        json.dumps(stopped.rows, allow_nan=False)
        resumed = run(max_calls=10)
        assert (len(one.requests), len(two.requests)) == (6, 12)
        fresh = run(cache=False)
    assert resumed.frame().drop(columns="seconds").equals(fresh.frame().drop(columns="seconds"))


def test_a_partial_evaluation_scores_the_baselines_on_what_is_done(halves):
    with MockServer(by_prompt) as server:
        options = {"llm": f"openai:m@{server.url}", "llm_options": LLMOptions(max_calls=5)}
        result = evaluate(*halves, **options, model="exercise-mean")
    assert result["partial"]
    assert result["answers"] == len(result.predictions) < result["targets"]
    assert result["mae"] == pytest.approx(result["baselines"]["exercise-mean"]["mae"])


def test_a_server_that_is_down_fails_the_run(halves):
    with MockServer(lambda body: error(401)) as server, pytest.raises(ServerDown):
        evaluate(*halves, llm=f"openai:m@{server.url}")


@pytest.mark.parametrize(("temperature", "calls"), [(0, 2), (0.7, 4)])
def test_a_repeat_asks_again_only_if_the_reply_could_differ(temperature, calls):
    logs = small_class(), small_class({"x": "101101"})
    with MockServer(by_prompt) as server:
        llm = f"openai:m@{server.url}"
        evaluate(*logs, llm=llm, protocol="paper", repeats=2, temperature=temperature)
    assert len(server.requests) == calls


def test_the_estimate_comes_before_any_call_and_matches_the_run(halves):
    chat, told = Scripted(), []
    chat.remote = True
    result = compare(
        *halves,
        llm=chat,
        recipe=["direct", "paper"],
        shots=2,
        protocol="paper",
        max_targets=4,
        approve=lambda estimate, remote: told.append((estimate.calls, remote, len(chat.prompts))),
    )
    assert told == [(sum(row["calls"] for row in result.rows), True, 0)]


def test_the_papers_exhibits(answers, tmp_path):
    small = {"sample": 1, "repeats": 1, "max_targets": 1, "recipe": "direct"}
    result = compare(answers, paper=True, llm=Scripted(), out=tmp_path, **small)
    table1, table2, figure4, figure7 = (each.pick(result.rows) for each in result.exhibits)
    assert {(row["shots"], row["cohort"]) for row in table1} == {(None, None), (16, 0)}
    assert [row["shots"] for row in table2 if row["llm"]] == [4, 8, 16]
    assert [row["mode"] for row in figure4 if row["llm"]] == ["scant"]
    assert [row["select"] for row in figure7 if row["llm"]][:2] == ["first", "random"]
    files = {"table1.tex", "table2.md", "figure4.png", "figure7.png", "shots.png"}
    assert files <= {path.name for path in tmp_path.iterdir()}
    assert load_run(pd.read_csv(tmp_path / "predictions.csv", dtype=str)["run"].dropna().iloc[0])
    assert "too small" in (tmp_path / "table2.md").read_text()
    assert "llm" in result.config["omitted"]


class Informed(Scripted):
    """Reads the student's record from the prompt, of which `exercise-mean` knows nothing."""

    def ask(self, prompt):
        shots = [line for line in prompt.user.splitlines() if line.startswith("#")]
        right = (sum("right" in line for line in shots) + 1) / (len(shots) + 2)
        return Reply("right", "informed", {"right": right, "wrong": 1 - right})


@pytest.mark.parametrize(
    ("chat", "model", "weights", "gains"),
    [
        (Scripted(), "evidence", (0, 0.05), (-0.002, 0.002)),
        (Informed(), "exercise-mean", (0.1, 1), (0.01, 1)),
    ],
    ids=["noise", "informed"],
)
def test_an_llm_gets_the_weight_that_it_earns(chat, model, weights, gains, tmp_path):
    log = simulate(students=80, answers=15, exercises=20, concepts=2)
    train, test, path = log.iloc[:900], log.iloc[900:], tmp_path / "m.whykt"
    fitted = fit(train, path, llm=chat, model=model, max_targets=150, store=False)
    weight = llm_weight(models.load(path), chat.name)
    assert weights[0] <= weight == fitted.report["blend"]["weight"] <= weights[1]
    result = evaluate(train, test, model=path, llm=chat, max_targets=80, store=False)
    assert gains[0] <= result["auc"] - result["alone"]["model"]["auc"] <= gains[1]


def weight_for(correct, own, llm, student):
    order = np.argsort(student, kind="stable")
    log = read_log(pd.DataFrame({"student": student, "exercise": "e", "correct": correct}))
    targets, done = Targets.draw(log, Design(), 0), np.ones(len(log), bool)
    return learn_weight(*(Predictions(RightOrWrong(), targets, p[order], done) for p in (own, llm)))


def test_noise_costs_next_to_nothing_whatever_the_sample():
    random = np.random.default_rng(0)
    own, noise = random.beta(3, 2, 40_000), random.random(40_000)
    correct = (random.random(40_000) < own).astype(int)
    parts = np.arange(40_000).reshape(40, -1)
    worst = max(weight_for(correct[n], own[n], noise[n], n // 10) for n in parts)
    assert metrics(correct, own)["auc"] - metrics(correct, blend(own, noise, worst))["auc"] < 0.002
    assert weight_for(correct, own, own, np.arange(40_000) % 50) == 0
    assert weight_for(correct, own, own * np.nan, np.arange(40_000) % 50) == 0


def test_a_weight_needs_students_to_hold_out():
    with pytest.raises(InputError, match="takes 5 students"):
        fit(small_class(), llm=Scripted())
