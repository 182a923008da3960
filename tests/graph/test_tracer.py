import asyncio
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from scripted import EXERCISES, Scripted, small_class

from whykt.graph import Step, Trace, Tracer, held_out, trace, trace_all, write_traces
from whykt.llm import BudgetSpent
from whykt.records import InputError
from whykt.records.simulate import simulate

NODES = ["observe", "analyse", "interpret", "predict", "explain", "check"]
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def tracer():
    return Tracer(small_class(), EXERCISES, select="similar", store=False)


def test_the_state_cites_the_records_behind_each_concept(tracer):
    states = {each.concept: each for each in tracer.trace("pupil-a", "7").knowledge_state}
    assert {name: (s.right, s.wrong) for name, s in states.items()} == {
        "Square roots": ((), ()),
        "Adding": ((1, 2), (3, 6)),
        "Carrying tens": ((), (3, 4)),
        "Long division": ((5,), (6,)),
    }
    assert (states["Square roots"].level, states["Square roots"].mastery) == ("unknown", None)
    assert states["Carrying tens"].level == "fail"
    low, high = states["Adding"].interval
    assert low < states["Adding"].mastery < high


def test_the_explanation_can_be_checked_against_the_log(tracer):
    explanation = tracer.trace("pupil-a", at=6).explanation
    assert "3 of 5 right in all (60%, against 60% for others on the same)" in explanation
    assert "#3 (exercise 3, wrong, -" in explanation
    assert "2 of 3 other students (67%) got it right" in explanation


def test_the_factors_add_up_to_the_probability(tracer):
    result = tracer.trace("pupil-c", "3")
    effects = [factor.effect for factor in result.prediction.factors]
    assert sum(effects) == pytest.approx(logit(result.probability))


def test_a_predictor_without_factors_gets_tallies_and_no_points():
    result = trace(small_class(), "pupil-a", "7", exercises=EXERCISES, model="exercise-mean")
    assert result.prediction.factors is None
    assert "The student has 3 of 6 right in all" in result.explanation
    assert "points" not in result.explanation


def test_a_better_record_gives_a_better_chance(tracer):
    assert tracer.trace("pupil-b", "7").probability > tracer.trace("pupil-c", "7").probability


def test_sync_async_and_streaming_calls_agree(tracer):
    async def streamed():
        return [item async for item in tracer.astream("pupil-a", "3")]

    expected = tracer.trace("pupil-a", "3")
    assert asyncio.run(tracer.atrace("pupil-a", "3")) == expected
    for *steps, last in (tracer.stream("pupil-a", "3"), asyncio.run(streamed())):
        assert [step.node for step in steps if isinstance(step, Step)] == NODES
        assert isinstance(last, Trace)
        assert last == expected


def test_a_wrong_answer_after_a_run_of_right_ones_is_a_slip_that_leaves_mastery():
    frame = pd.DataFrame({"student": "s", "exercise": list("abcdefghi"), "concepts": "Adding"})
    result = trace(frame.assign(correct=[1] * 8 + [0]), "s", "a", select="recent")
    assert result.interpretations[-1].cause == "slip"
    assert result.knowledge_state[0].level == "good"
    result = trace(frame.assign(correct=[0] * 8 + [1]), "s", "a", select="recent")
    assert [each.cause for each in result.interpretations[-2:]] == ["gap", "guess"]


def test_a_wrong_response_shows_its_misconception(tracer):
    readings = {each.record: each for each in tracer.trace("pupil-a", "7").interpretations}
    assert readings[3].misconception == 'answered A ("35") where the key is B ("45")'
    assert 1 not in readings  # it was right, as expected


def test_one_student_with_no_concepts_is_enough():
    frame = pd.DataFrame({"student": "s", "exercise": ["q1", "q2"], "correct": [1, 0]})
    result = trace(frame, "s", "q2")
    assert [state.concept for state in result.knowledge_state] == ["q2", "q1"]
    assert (result.settings["mode"], result.settings["select"]) == ("scant", "similar")
    assert "(#2, wrong), so this predicts a new attempt" in result.note
    assert trace(frame, "s", at=1).shots == []


@pytest.mark.parametrize(
    ("outcomes", "chosen", "why"),
    [
        ({"me": "11", "you": "1111"}, "3", "classmates often did it after exercise 2"),
        ({"me": "111111", "you": "11"}, "7", "new to the student"),
    ],
)
def test_an_exercise_is_chosen_with_a_reason(outcomes, chosen, why):
    result = trace(small_class(outcomes), "me", exercises=EXERCISES, select="recent")
    assert result.exercise.id == chosen
    assert why in result.note


def test_with_nothing_new_the_latest_exercise_still_wrong_is_chosen():
    result = trace(small_class({"me": "0101011"}), "me")  # 1 was put right at #7
    assert result.exercise.id == "5"


def test_tracing_a_small_class_equals_tracing_each_student():
    settings = {"exercises": EXERCISES, "select": "recent", "store": False}
    together = list(trace_all(small_class(), **settings))
    assert together == [trace(small_class(), f"pupil-{n}", **settings) for n in "abcd"]


def test_a_spent_budget_keeps_the_finished_traces(tmp_path):
    def spend(prompt):
        if len(chat.prompts) > 2:
            raise BudgetSpent("no more calls")

    chat = Scripted(reply=spend)
    traces = trace_all(small_class(), exercises=EXERCISES, select="recent", llm=chat)
    summary = write_traces(traces, tmp_path / "out.jsonl")
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert [json.loads(line)["student"] for line in lines] == ["pupil-a", "pupil-b"]
    assert (summary["students"], summary["stopped"]) == (2, "no more calls")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: t.trace("nobody", "1"), "no student 'nobody'"),
        (lambda t: t.trace("pupil-a", "99"), "no exercise '99'"),
        (lambda t: t.trace("pupil-a", at=7), "answers 1 to 6"),
        (lambda t: t.trace("pupil-a", at=0), "from 1 up"),
        (lambda t: t.trace("pupil-a", "1", at=2), "Name either"),
    ],
)
def test_a_bad_request_is_named(tracer, call, message):
    with pytest.raises(InputError, match=message):
        call(tracer)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"recipe": "paper"}, "needs an LLM"),
        ({"recipe": "best"}, "no recipe 'best'"),
        ({"mode": "moderate"}, "needs exercise text"),
        ({"select": "retrieval"}, "only ids"),
        ({"select": "nearest"}, "no selector 'nearest'"),
        ({"shots": -1}, "shots must be"),
        ({"seed": "1"}, "seed must be"),
        ({"shots": 4.5}, "shots must be"),
        ({"shot": 3}, "no option 'shot'"),
        ({"model": "missing.whykt"}, "missing.whykt"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        Tracer(small_class(), **settings)


def test_a_limit_on_shots_is_said_wherever_it_hides_an_answer():
    result = trace(
        small_class(), "pupil-a", "4", exercises=EXERCISES, select="recent", shots=np.int64(2)
    )
    assert "Only 2 of the student's 6 earlier answers" in result.note
    assert "1 of 2 right in the answers shown" in result.explanation
    assert "0 of 1" not in result.interpretations[-1].sentence
    assert "1 of 1 earlier answers shown" in result.interpretations[-1].sentence


def test_a_single_trace_shows_what_the_budget_paid_for():
    def spend(prompt):
        if len(chat.prompts) > 1:
            raise BudgetSpent("no more calls")

    chat = Scripted(reply=spend)
    options = {"select": "recent", "llm": chat, "llm_probability": True}
    result = trace(small_class(), "pupil-a", "4", exercises=EXERCISES, **options)
    assert result.failures == ["explain: no more calls"]
    assert result.prediction.llm_probability is not None


def test_a_kept_fit_gives_the_same_trace_and_is_never_stale(home, monkeypatch):
    monkeypatch.setattr(held_out, "WORTH_KEEPING", 100)
    frame = simulate(students=60, answers=10)
    cold, warm = (trace(frame, "s1", "e1") for _ in range(2))
    model, filter = (home / "fits").iterdir()
    assert cold == warm
    for kept in (model, filter):
        kept.write_bytes(b"damaged")
    assert trace(frame, "s1", "e1") == cold
    flipped = frame.assign(correct=frame.correct.where(frame.student == "s1", 1 - frame.correct))
    assert trace(flipped, "s1", "e1").probability != cold.probability
    assert len(list((home / "fits").iterdir())) == 4
