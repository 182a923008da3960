"""The explanation with no LLM: influences, points, what-ifs and languages."""

import json
import re
import string

import pandas as pd
import pytest
from catalogues import catalogue, source_messages
from scripted import EXERCISES, Scripted, small_class

from whykt import Tracer, fit
from whykt.eval.explanations import measure_explanations
from whykt.records import InputError
from whykt.records.simulate import simulate

QUICK = {"select": "recent", "store": False}
CLASS = simulate(students=30, answers=20, exercises=12, concepts=3).astype({"exercise": str})
OWN = CLASS[CLASS["student"] == CLASS["student"].iloc[0]].assign(student="new")
TARGET = OWN["exercise"].iloc[0]


def traced(own, model, **request):
    tracer = Tracer(pd.concat([CLASS, own]), model=model, **QUICK)
    return tracer.trace("new", TARGET, **request)


@pytest.fixture(scope="module", params=["evidence", "bkt", "irt"])
def model(request):
    return fit(CLASS, model=request.param).model


def test_an_influence_is_what_deleting_the_answer_from_the_log_does(model):
    whole = traced(OWN, model)
    assert whole.influences
    for each in whole.influences[:4]:
        without = traced(OWN.drop(OWN.index[each.record - 1]), model)
        assert each.effect == pytest.approx(whole.probability - without.probability, abs=1e-6)
    assert f"#{whole.influences[0].record} (" in whole.explanation


def test_the_influences_of_a_mean_are_those_worked_by_hand():
    result = Tracer(small_class(), model="mean-of-shots", **QUICK).trace("pupil-a", at=4)
    effects = {each.record: each.effect for each in result.influences}
    assert result.influences[0].record == 3  # the one wrong answer, among two right ones
    assert effects[3] < 0 < effects[1] == pytest.approx(effects[2])


def test_supposing_an_answer_is_the_same_as_giving_it(model):
    other = OWN.iloc[[3]].assign(correct=0)
    supposed = traced(OWN, model, suppose=[f"{other['exercise'].iloc[0]}=wrong"])
    assert supposed.probability == pytest.approx(traced(pd.concat([OWN, other]), model).probability)
    assert "This supposes" in supposed.note


def test_the_exercise_that_would_help_gives_the_chance_that_is_named(whykt):
    command = "trace demo --student s1 --next 5 --select recent --json"
    best = json.loads(whykt(command))["prediction"]["what_if"]
    after = json.loads(whykt(f"{command} --suppose {best['exercise']}=right"))
    assert after["probability"] == pytest.approx(best["probability"])


@pytest.mark.parametrize("text", ["3", "3=maybe", "=right", "99=right"])
def test_a_bad_supposed_answer_is_refused(text):
    with pytest.raises(InputError):
        Tracer(small_class(), **QUICK).trace("pupil-a", "1", suppose=[text])


def test_the_points_in_the_sentences_add_up_to_the_chance_shown():
    tracer = Tracer("demo", **QUICK)
    for student in range(1, 13):
        result = tracer.trace(f"s{student}", str(student))
        shown, usual = map(int, re.findall(r"(\d+)%", result.claims[0].sentence))
        added = sum(map(int, re.findall(r"adds (\d+) point", result.explanation)))
        taken = sum(map(int, re.findall(r"takes (\d+) points? off", result.explanation)))
        assert usual + added - taken == shown == round(100 * result.probability)
        points = sum(each.points for each in result.prediction.factors)
        assert points == pytest.approx(100 * result.probability)


def test_a_verdict_against_the_levels_is_accounted_for():
    """Everyone gets the easy exercise right, and this student nothing else."""
    rows = [
        (f"s{n}", f"e{e}", int(e == 0 or (n > 0 and (n + e) % 2)), "Sums")
        for n in range(30)
        for e in range(9)
        if (n, e) != (0, 0)
    ]
    frame = pd.DataFrame(rows, columns=["student", "exercise", "correct", "concepts"])
    result = Tracer(frame, model="irt", **QUICK).trace("s0", "e0")
    assert (result.knowledge_state[0].level, result.prediction.verdict) == ("fail", "right")
    assert 'The level on "Sums" is fail, yet a right answer is likely: ' in result.explanation


def test_the_first_screen_holds_the_answer(whykt):
    command = "trace demo --student s1 --next 5 --select recent"
    short, full = whykt(command), whykt(f"{command} --full")
    assert len(short.splitlines()) <= 24
    assert "a sign of a gap" not in short
    assert "a sign of a gap" in " ".join(full.split())


@pytest.mark.parametrize("code", ["es", "zh"])
def test_a_catalogue_has_every_sentence_with_its_placeholders(code):
    def names(texts):
        texts = [texts] if isinstance(texts, str) else texts
        return {part[1] for text in texts for part in string.Formatter().parse(text) if part[1]}

    translated = catalogue(code)
    for message in filter(lambda each: each.id, source_messages()):
        found = translated.get(message.id[0] if message.pluralizable else message.id)
        assert found, message.id
        assert all(found.string if found.pluralizable else [found.string]), message.id
        assert names(found.string) | {"count"} == names(message.id) | {"count"}, message.id


@pytest.mark.parametrize(
    ("log", "task", "exercise"),
    [("demo", "right-or-wrong", "5"), ("demo", "choice", "5"), ("demo-code", "score", "digits")],
)
def test_in_chinese_no_english_is_left_outside_quotations(log, task, exercise):
    result = Tracer(log, task=task, language="Chinese", **QUICK).trace("s1", exercise)
    rest = re.sub(r'"[^"]*"|“[^”]*”', "", result.explanation)
    assert set(re.findall(r"[a-z]{3,}", rest)) <= {each.exercise.id for each in result.shots} | {
        exercise,
        getattr(result.prediction.what_if, "exercise", None),
    }


def test_the_cited_records_are_the_strongest_by_the_deletion_test():
    found = measure_explanations("demo", 10, **QUICK)["faithfulness"]
    assert found["ratio"] >= 0.9
    assert found["cites_the_strongest"] == 1


def test_an_explanation_that_cites_nothing_is_not_faithful():
    options = {"exercises": EXERCISES, "llm": Scripted(), "recipe": "direct", **QUICK}
    found = measure_explanations(small_class(), 6, **options)["faithfulness"]
    assert found["explanations"] > 0
    assert (found["cited_move"], found["cites_the_strongest"]) == (0, 0)
