"""The choice task in traces and evaluations. A scripted LLM tests plumbing only."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from choosers import EXERCISES, LURES, choosers
from scripted import Scripted

from whykt import models
from whykt.eval import evaluate
from whykt.graph import Tracer
from whykt.graph.state import plain
from whykt.models.choice.options import OTHER, Chances
from whykt.nodes.tasks import load_task
from whykt.records import Answer, Exercise, InputError, read_log
from whykt.records.demo import demo_class

TASK = load_task("choice")
ITEM = Exercise("x", text="Pick. (A) one (B) two (C) three", answer="A")
VALUE = {"A": 0.5, "B": 0.2, "C": 0.3}
HOLDER = pd.DataFrame(
    {"student": "h", "exercise": list(LURES), "correct": 0, "response": list(LURES.values())}
)


@pytest.fixture(scope="module")
def model():
    return models.create("evidence", "choice").fit(
        read_log(choosers(200, 0.3), exercises=EXERCISES)
    )


def holder_trace(model, **settings):
    tracer = Tracer(HOLDER, EXERCISES, task="choice", model=model, select="recent", **settings)
    return tracer.trace("h", at=6)


@pytest.mark.parametrize(
    ("value", "response", "expected"),
    [
        (VALUE, "A", (0.5, 1)),
        (VALUE, "B", (0.2, 0, 0)),
        (VALUE, "C", (0.3, 0, 1)),
        (VALUE, "D", (1e-4, 0, 0)),
        ({"A": 0.2, "B": 0.4, "C": 0.4}, "B", (0.4, 0.5, 0.5)),
        ({"A": 0.36, OTHER: 0.64}, "D", (0.02, 0, 0)),
        (None, "B", (0.25, 0, 0)),
    ],
)
def test_scores_go_by_the_option_and_not_the_mark(value, response, expected):
    scores = TASK.score(value, Answer(1, ITEM, True, response=response))
    assert list(scores.values()) == pytest.approx([-math.log(expected[0]), *expected[1:]])


def test_a_missing_response_is_not_scored():
    assert TASK.score(VALUE, Answer(1, ITEM, False)) == {}


@pytest.mark.parametrize(
    ("value", "exercise", "words"),
    [
        (VALUE, ITEM, 'the key, A ("one"), at 50%. The likeliest wrong option is C ("three"), at'),
        ({"A": 0.1, "B": 0.6, "C": 0.3}, ITEM, 'B ("two"), at 60%, ahead of the key, A ("one")'),
        ({"A": 0.6, "B": 0.2, "C": 0.2}, ITEM, 'are B ("two") and C ("three"), at 20% each'),
        (VALUE, Exercise("x"), "option is A, at 50%. The key is not known."),
        (Chances.of(["no", "yes"], [0.3, 0.7], "yes"), Exercise("x"), 'the key, "yes", at 70%'),
        ({OTHER: 1.0}, Exercise("x"), "No option of this exercise is known yet"),
    ],
)
def test_the_summary(value, exercise, words):
    assert words in TASK.describe(value, exercise)


def test_blending_is_a_geometric_mean():
    mixed = TASK.blend({"A": 0.8, "B": 0.1, "C": 0.1}, {"A": 0.2, "B": 0.4, "C": 0.4}, 0.5)
    assert mixed == pytest.approx({"A": 0.5, "B": 0.25, "C": 0.25})


@pytest.mark.parametrize("options", ["", "--cohort 0", "--shots 3 --select recent"])
@pytest.mark.parametrize("texts", [True, False])
def test_the_predictions_file_gives_the_scores(whykt, tmp_path, texts, options):
    frame = choosers(15, 0.3)
    frame.loc[frame.index % 17 == 0, "response"] = None
    frame.loc[20, ["response", "correct"]] = "Z", 0
    frame.to_csv(tmp_path / "log.csv", index=False)
    EXERCISES.to_csv(tmp_path / "exercises.csv", index=False)
    options += f" --exercises {tmp_path}/exercises.csv" * texts
    out = f"--folds 2 --json --predictions {tmp_path}/p.csv"
    scores = json.loads(whykt(f"evaluate {tmp_path}/log.csv --task choice {out} {options}"))
    table = pd.read_csv(tmp_path / "p.csv")
    assert np.allclose(table.filter(like="p_").sum(axis=1), 1)
    rows = table.dropna(subset="response").to_dict("records")
    p = [row[f"p_{row['response']}"] or row.get(f"p_{OTHER}", 0) / 32 for row in rows]
    assert scores["log_loss"] == pytest.approx(-np.log(np.maximum(p, 1e-4)).mean())


def test_a_log_with_no_responses_is_refused():
    with pytest.raises(InputError, match="needs a `response` column"):
        evaluate(choosers(5).drop(columns="response"), task="choice")


def test_a_model_must_give_probabilities():
    class Counts(models.Stepwise):
        name, outcome = "counts", "choice"

        def guess(self, past, target):
            return {"A": 3, "B": 1}

    with pytest.raises(InputError, match="sum to 1"):
        holder_trace(Counts())


def test_a_trace_names_the_misconception_with_its_records(model):
    trace = holder_trace(model)
    assert trace.prediction.probability == trace.prediction.value["B"]
    text = trace.to_dict()["explanation"]
    assert 'a misconception about "Fractions" that leads to A ("apple5")' in text
    assert any(f"In #{n + 1} they chose {LURES[f'e{n}']} (" in text for n in range(5))


def test_students_whose_wrong_choices_are_random_show_none():
    tracer = Tracer(demo_class(), task="choice", select="recent", store=False)
    for student in ("s2", "s3", "s5"):
        text = tracer.trace(student, "4").to_dict()["explanation"]
        assert "no misconception" in text or "nothing points to a misconception" in text


def test_letters_are_asked_for_as_labels_and_the_model_gives_no_hint(model):
    chat = Scripted()
    trace = holder_trace(model, llm=chat, mode="scant", llm_probability=True)
    [prompt] = [each for each in chat.prompts if each.labels]
    assert prompt.labels == tuple("ABCD")
    assert "%" not in prompt.user
    assert f'wrong, responded "{LURES["e0"]}"' in prompt.user
    assert sum(trace.prediction.llm_value.values()) == pytest.approx(1)


@pytest.mark.parametrize("recipe", ["paper", "direct"])
def test_worded_options_are_asked_for_in_a_form(recipe):
    frame = choosers(10).replace({"response": {"A": "ant", "B": "bee", "C": "cat", "D": "dog"}})
    tracer = Tracer(frame, task="choice", llm=Scripted(), recipe=recipe, select="recent", shots=2)
    value = tracer.trace("s0-0", at=6).prediction.value
    assert max(value, key=value.get) == "ant"
    assert (value["ant"], sum(value.values()), value.key) == pytest.approx((0.35, 1, "bee"))


@pytest.mark.parametrize("recipe", ["grounded", "paper", "direct"])
@pytest.mark.parametrize("exercises", [EXERCISES, None])
def test_the_future_changes_no_byte(recipe, exercises):
    def everything_said(changed_from):
        frame, chat = choosers(8, 0.5), Scripted()
        frame.loc[changed_from - 1 : 11, ["response", "correct"]] = "Z", 0
        settings = {"llm": chat, "recipe": recipe, "select": "recent", "store": False}
        trace = Tracer(frame, exercises, task="choice", **settings).trace("h0-0", at=6)
        return json.dumps([plain(chat.prompts), trace.to_dict()])

    assert everything_said(6) == everything_said(13) != everything_said(5)


def test_on_dbe_kt22_it_beats_the_option_frequencies(data):
    train, test, exercises = (
        data / "dbe-kt22" / f"{n}.csv" for n in ("train", "test", "exercises")
    )
    own, usual = (
        evaluate(train, test, exercises=exercises, task="choice", model=name, cohort=300).to_dict()
        for name in ("evidence", "option-frequency")
    )
    assert own["log_loss"] < 0.96 * usual["log_loss"]
    assert own["wrong_option_accuracy"] > usual["wrong_option_accuracy"]
