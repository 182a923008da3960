"""A replay is the trace of the very prediction that was scored."""

import json
from pathlib import Path

import pandas as pd
import pytest
from mock_server import MockServer, completion

from whykt.eval import compare, evaluate, replay
from whykt.records import InputError

MEAN = {"model": "mean-of-shots", "select": "random", "shots": 3}

pytestmark = pytest.mark.usefixtures("workdir")


def by_miss(frame):
    miss = (frame["p"] - frame["correct"]).abs()
    return frame.loc[miss.sort_values(ascending=False, kind="stable").index]


@pytest.mark.parametrize(
    "options",
    [
        {"seed": 5, "folds": 3, "cohort": 7},
        {"protocol": "paper", "sample": 6, "repeats": 3, "select": "random", "shots": 2},
        {"max_targets": 25, "model": "irt"},
    ],
)
def test_each_rank_has_the_probability_in_the_file(log_file, options):
    scored = by_miss(evaluate(log_file, predictions="p.csv", **options).predictions)
    for rank in (1, 9):
        found, line = replay("p.csv", rank=rank), scored.iloc[rank - 1]
        assert (found.student, found.exercise.id) == (line.student, line.exercise)
        assert found.probability == pytest.approx(line.p, abs=1e-9)
        assert found.claims


@pytest.mark.parametrize(("log", "task"), [("demo", "choice"), ("demo-code", "code")])
def test_other_tasks_are_replayed(log, task):
    options = {"task": task, "select": "recent", "max_targets": 6}
    scored = evaluate(log, predictions="p.csv", **options)
    line, value = scored.predictions.iloc[-1], scored.scored.values[-1]
    found = replay("p.csv", student=line.student, exercise=line.exercise)
    exercise = found.exercise
    assert found.prediction.summary == scored.scored.task.describe(value, exercise)


def test_the_options_for_reading_and_a_test_log_are_kept(halves, whykt):
    for name, half in zip(("train.csv", "test.csv"), halves, strict=True):
        half.rename(columns={"student": "Who, exactly"}).to_csv(name, index=False)
    words = "evaluate train.csv --test test.csv --model exercise-mean --predictions out/p.csv"
    whykt(words, "--columns", "student=Who, exactly")
    worst = by_miss(pd.read_csv("out/p.csv")).iloc[0]
    assert json.loads(whykt("replay out/p.csv --json"))["probability"] == pytest.approx(worst.p)
    assert "exercise-mean" in whykt("compare --config out/p.config.json")


def test_an_llm_is_asked_only_for_the_explanation(log_file):
    def respond(body):
        right = 0.1 + len(body["messages"][-1]["content"]) % 80 / 100
        return completion("right", {"right": right, "wrong": 1 - right})

    with MockServer(respond) as server:
        options = {"llm": f"openai:a@{server.url}", "select": "recent", "max_targets": 8}
        scored = compare(log_file, predictions="p.csv", model="majority", **options).predictions(2)
        server.requests.clear()
        found = replay("p.csv", row=2, rank=2)
    assert found.prediction.llm_probability == pytest.approx(by_miss(scored).iloc[1].p)
    assert server.requests
    assert not any("one word" in body["messages"][-1]["content"] for body in server.requests)


def test_a_frame_is_given_again(answers):
    scored = evaluate(answers, predictions="p.csv", **MEAN).predictions
    with pytest.raises(InputError, match=r"log=\.\.\."):
        replay("p.csv")
    assert replay("p.csv", log=answers).probability == by_miss(scored).iloc[0].p


def test_what_has_changed_since_is_refused(log_file):
    scored = evaluate(log_file, predictions="p.csv", **MEAN).predictions
    scored.assign(p=0.123).to_csv("p.csv", index=False)
    with pytest.raises(InputError, match="doesn't hold the prediction"):
        replay("p.csv")
    pd.read_csv(log_file).iloc[1:].to_csv(log_file, index=False)
    with pytest.raises(InputError, match="records have changed"):
        replay("p.csv")
    Path("p.config.json").unlink()
    with pytest.raises(InputError, match=r"config\.json beside it"):
        replay("p.csv")


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"row": 99}, "from 1 to"),
        ({"row": 3}, "a mean of other rows"),
        ({"student": "nobody"}, "no scored student 'nobody'"),
        ({"rank": 301}, "300 predictions match"),
    ],
)
def test_a_prediction_that_is_not_there_is_refused(log_file, choice, message):
    compare(log_file, predictions="p.csv", folds=2, seed=[1, 2], **MEAN)
    with pytest.raises(InputError, match=message):
        replay("p.csv", **choice)
