import numpy as np
import pandas as pd
import pytest
from classes import practice, reviewed, simulated, wrong_key

from whykt import read_log
from whykt.teaching.classwork import latest_attempts


def results(frame):
    return {each.exercise: each for each in reviewed(frame).exercises}


def test_discrimination_is_the_correlation_with_the_other_scores():
    frame = simulated(0, spread=1)
    marks = frame.pivot_table("correct", "student", "exercise")
    found = results(frame)["q7"]
    assert found.discrimination == pytest.approx(marks["q7"].corr(marks.sum(axis=1) - marks["q7"]))
    assert (found.students, found.score) == (30, pytest.approx(marks["q7"].mean()))


@pytest.mark.parametrize("shape", [{"students": 8, "spread": 2}, {"spread": 0}])
def test_discrimination_is_unknown_with_few_or_identical_students(shape):
    assert {each.discrimination for each in results(simulated(0, **shape)).values()} == {None}


def test_scores_go_by_latest_attempts_and_discrimination_by_first():
    frame = simulated(0, spread=1).assign(response="B")
    again = frame.assign(correct=1, time=frame["time"] + 1e7)
    before, after = results(frame)["q0"], results(pd.concat([frame, again]))["q0"]
    assert (after.score, after.wrong_options) == (1, [])
    assert before.wrong_options
    assert after.first_score == pytest.approx(frame["correct"][frame.exercise == "q0"].mean())
    assert after.discrimination == pytest.approx(before.discrimination)


def test_a_wrong_key_is_flagged_and_no_sound_one():
    found = results(simulated(0, students=150, spread=1.3, plant=wrong_key))
    assert [name for name, each in found.items() if each.wrong_key] == ["q4"]


def test_a_class_that_agrees_against_the_key_casts_doubt_on_it():
    frame = simulated(0).assign(response="")
    for exercise, responses in (("q0", ["B"] * 30), ("q1", ["B"] * 16 + ["C"] * 12 + ["D"] * 2)):
        frame.loc[frame.exercise == exercise, "correct"] = 0
        frame.loc[frame.exercise == exercise, "response"] = responses
    found = results(frame)
    assert (found["q0"].wrong_key, found["q1"].wrong_key) == (True, False)
    assert found["q1"].wrong_options == [("B", 16), ("C", 12)]


@pytest.mark.parametrize(
    ("students", "dud", "flagged"), [(4000, 3, ["q3"]), (4000, None, []), (30, 3, [])]
)
def test_an_exercise_that_teaches_nothing_is_flagged_given_enough_students(students, dud, flagged):
    found = results(practice(0, students, dud))
    assert [name for name, each in found.items() if each.no_improvement] == flagged


def test_difficulty_goes_by_score():
    frame = simulated(0).assign(correct=1, score=np.tile([0.5, 0.7], 450))
    assert results(frame)["q0"].score == pytest.approx(0.5)


def test_retrying_until_right_does_not_score_but_coming_back_later_does():
    rows = [("a", 0, "09:00"), ("a", 1, "09:01"), ("b", 0, "09:05"), ("b", 1, "15:00")]
    frame = pd.DataFrame(rows, columns=["exercise", "correct", "time"])
    log = read_log(frame.assign(student="ann", time="2026-03-02 " + frame["time"]))
    assert latest_attempts(log).tolist() == [True, False, False, True]
