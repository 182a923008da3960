import json

import pandas as pd
import pytest
from classes import simulated, wrong_key
from typer.testing import CliRunner

from whykt.cli import app
from whykt.graph import trace
from whykt.models import create, save
from whykt.records import InputError, read_log
from whykt.records.simulate import simulate
from whykt.teaching.advice import recommend

ANSWERS = simulate(students=60, answers=10, exercises=20, concepts=4)


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ANSWERS.to_csv("log.csv", index=False)

    def run(options, log="log.csv --student s1"):
        done = CliRunner().invoke(app, f"recommend {log} {options}", catch_exceptions=False)
        return json.loads(done.stdout) if "--json" in options else " ".join(done.output.split())

    return run


def ids(advice):
    return [each["exercise"] for each in advice["recommendations"]]


@pytest.mark.parametrize("model", ["evidence", "exercise-mean", "model.whykt"])
@pytest.mark.parametrize("size", ["--count 2", "--plan 2"])
def test_each_probability_is_the_one_that_trace_gives(command, model, size):
    save(create("evidence").fit(read_log(simulate(exercises=20, seed=1))), "model.whykt")
    advice = command(f"{size} --model {model} --json")
    traced = [trace(ANSWERS, "s1", e, model=model, store=False).probability for e in ids(advice)]
    assert len(traced) == 2
    assert [each["probability"] for each in advice["recommendations"]] == pytest.approx(traced)


def test_the_command_prints_what_the_function_gives(command):
    advice = recommend(ANSWERS, "s1")
    assert command("--json") == advice.to_dict()
    printed = command("")
    assert all(each.reason[:30] in printed for each in advice.recommendations)
    assert "by the evidence model" in printed


def test_candidates_and_exclusions_come_as_lists_or_files(command, tmp_path):
    (tmp_path / "set.txt").write_text("e1\ne2\n\ne3\n")
    (tmp_path / "set.csv").write_text("exercise,text\ne2,Two\ne4,Four\n")
    advice = command("--candidates set.txt --candidates e4,e5 --exclude set.csv --json")
    assert sorted(ids(advice)) == ["e1", "e3", "e5"]
    assert "stops at 3" in advice["notes"][0]
    frame = pd.DataFrame({"exercise": ["e7"]})
    assert ids(recommend(ANSWERS, "s1", candidates=frame).to_dict()) == ["e7"]


def test_a_plan_takes_its_prerequisites_from_the_links(command, tmp_path):
    (tmp_path / "links.csv").write_text("from,to\nc1,c4\n")
    for links, concepts in [("", {"c4"}), ("--links links.csv", {"c1", "c4"})]:
        advice = command(f"--plan 20 --concepts c4 {links} --json")
        assert {step["concept"] for step in advice["recommendations"]} == concepts


def test_an_exercise_with_a_doubtful_key_is_left_out_unless_it_is_the_only_one():
    frame = simulated(0, 60, spread=2, ease=2, plant=wrong_key)
    advice = recommend(frame, "s0", 30).to_dict()
    assert set(frame["exercise"]) - set(ids(advice)) == {"q4"}
    assert advice["notes"][-1] == "Left out, as the key may be wrong: q4."
    assert ids(recommend(frame, "s0", candidates="q4").to_dict()) == ["q4"]


def test_a_student_may_be_given_by_a_name_that_is_theirs_alone():
    frame = simulated(0, 3)
    frame["name"] = frame["student"].map({"s0": "Sam", "s1": "Sam", "s2": "Ana"})
    assert recommend(frame, "Ana") == recommend(frame, "s2")
    with pytest.raises(InputError, match="'Sam' may be s0 or s1"):
        recommend(frame, "Sam")


def test_one_student_with_no_concepts_is_told_what_to_revisit():
    answers = pd.DataFrame({"student": 7, "exercise": [1, 2, 3], "correct": [1, 0, 1]})
    advice = recommend(answers, 7, 1)
    assert advice.recommendations[0].reason.startswith("To try again: the last attempt (#2) was")
    for note, words in zip(advice.notes, ["revisit", "concept", "no other student"], strict=True):
        assert words in note


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--student nobody", "no student 'nobody'"),
        ("--concepts c9", "no concept 'c9'"),
        ("--exclude bad.txt", "bad.txt, line 2: no exercise 'e99'"),
        ("--candidates e1 --exclude e1", "leave no exercise"),
        ("--now 2026-01-01", "no real times"),
        ("--success 75", "between 0 and 1, as 0.75 does, not 75"),
        ("--success nan --plan 2", "between 0 and 1"),
    ],
)
def test_bad_input_is_named(command, tmp_path, options, message):
    (tmp_path / "bad.txt").write_text("e1\ne99\n")
    with pytest.raises(InputError, match=message):
        command(options)


def test_bad_input_exits_2_with_one_message(whykt, tmp_path):
    (log := tmp_path / "log.csv").write_text("student,exercise,correct,time\nann,1,1,2026-03-01\n")
    message = whykt("recommend --student ann --now soon", log, code=2)
    assert message == "whykt: 'soon' is not a date. Write it as 2026-03-31.\n"


def test_moodle_advice_starts_from_the_lowest_scores(data):
    log = read_log(sorted((data / "exports").glob("moodle_quiz_*.csv")))
    found = recommend(log, "u017@example.com", 2).recommendations
    assert {each.exercise.id for each in found} == {"moodle_quiz_1: Q. 1", "moodle_quiz_2: Q. 2"}
    plan = recommend(log, "u017@example.com", plan=9, concepts="moodle_quiz_2")
    assert [each.exercise.quiz for each in plan.recommendations] == ["moodle_quiz_2"] * 4


def test_the_command_takes_a_target_and_says_what_is_mastered(command, tmp_path):
    aimed = command("--success 0.9 --json")
    assert aimed == recommend(ANSWERS, "s1", success=0.9).to_dict() != command("--json")
    rows = [
        f"ann,{concept}{n},{concept},{int(concept == 'A')}" for concept in "AB" for n in "12345"
    ]
    (tmp_path / "own.csv").write_text("\n".join(["student,exercise,concepts,correct", *rows]))
    assert command("", "own.csv --student ann").endswith("Mastered: A. Ready for: B.")
    assert command("--concepts A", "own.csv --student ann").endswith("It is time to move on.")
