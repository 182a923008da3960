"""What the report flags, on simulated classes whose truth is known."""

import classes
import numpy as np
import pandas as pd
import pytest
from classes import labels, reviewed, simulated


@pytest.mark.parametrize("shape", [{}, {"quizzes": 2, "questions": 6, "ease": 2.5, "marks": 4}])
def test_identical_students_are_rarely_labelled(shape):
    flagged = [any(labels(reviewed(simulated(seed, **shape))).values()) for seed in range(40)]
    assert sum(flagged) <= 2


def test_students_who_differ_are_told_apart():
    assert reviewed(simulated(0, spread=1)).tells_apart


@pytest.mark.parametrize("spread", [0, 0.8])
def test_a_stuck_student_is_found_first(spread):
    assert (
        reviewed(simulated(1, spread=spread, plant=classes.stuck_student)).stuck[0].student == "s0"
    )


def test_a_student_may_be_stuck_on_one_topic():
    def plant(frame):
        own = frame.student == "s0"
        frame.loc[own, "log_odds"] = np.where(frame.concepts[own] == "A", -5, 5)

    (found,) = reviewed(simulated(0, ease=1.5, plant=plant)).stuck
    assert (found.student, found.topic, found.answers) == ("s0", "A", 10)


def test_someone_who_retakes_alone_is_held_against_the_class_and_not_themselves():
    frame = simulated(0, quizzes=1)
    frame["correct"] = (frame.student != "s0").astype(int)
    retakes = [frame[frame.student == "s0"].assign(time=2e9 + n * 86_400) for n in range(3)]
    (found,) = reviewed(pd.concat([frame, *retakes])).stuck
    assert (found.student, found.score, found.usual) == ("s0", 0, pytest.approx(29 / 30))
    assert found.answers == 10


def test_a_retake_replaces_the_score_in_flags_and_in_the_change():
    frame = simulated(0, quizzes=2)
    frame["correct"] = (frame.student != "s0").astype(int)
    assert [each.student for each in reviewed(frame).stuck] == ["s0"]
    retake = frame[frame.student == "s0"].assign(correct=1, time=frame["time"] + 86_400)
    found = reviewed(pd.concat([frame, retake]))
    assert (found.stuck, found.change.overall.before, found.change.overall.after) == ([], 1, 1)


def test_someone_who_has_caught_up_is_improving_and_no_longer_stuck():
    def plant(frame):
        own = frame.student == "s0"
        frame.loc[own, "log_odds"] = np.where(frame.quiz[own] == "Quiz 3", 9, -9)

    found = reviewed(simulated(0, ease=1.5, plant=plant))
    assert [(each.student, each.score) for each in found.improving] == [("s0", 1)]
    assert [each for each in found.stuck if not each.topic] == []


def test_a_slipping_student_is_found():
    reviews = (reviewed(simulated(n, spread=1, plant=classes.slipping_student)) for n in range(10))
    assert sum([each.student for each in found.slipping] == ["s0"] for found in reviews) >= 8


def test_a_harder_quiz_is_a_change_for_the_class_and_nobody_slipping():
    def plant(frame):
        frame.loc[frame.quiz == "Quiz 3", "log_odds"] -= 2.5

    frame = simulated(0, spread=1, plant=plant)
    found = reviewed(frame[(frame.student != "s5") | (frame.quiz != "Quiz 3")])
    change = found.change
    assert (change.earlier, change.later, change.absent) == ("Quiz 2", "Quiz 3", ["s5"])
    assert change.overall.clear
    assert change.overall.after < change.overall.before - 0.2
    assert found.slipping == []


def test_with_no_quizzes_weeks_are_compared():
    change = reviewed(simulated(0).drop(columns=["quiz", "sitting"])).change
    assert (change.earlier, change.later) == ("the week of 20 Nov 2023", "the week of 27 Nov 2023")


def test_the_end_of_one_test_is_not_later_than_its_start():
    def plant(frame):
        frame.loc[frame.student == "s0", "log_odds"] = [9] * 14 + [-9] * 14

    test = simulated(0, quizzes=1, questions=28, spread=1, plant=plant)
    untimed = test.drop(columns=["quiz", "sitting", "time"])
    assert reviewed(test).slipping == reviewed(untimed).slipping == []
    assert reviewed(untimed.assign(time=1.7e9 + 600 * test.index)).slipping[0].student == "s0"


def test_those_with_the_same_gap_are_grouped():
    (group,) = reviewed(simulated(0, ease=1.5, plant=classes.shared_gap)).groups
    assert (group.topic, sorted(group.students)) == ("B", [f"s{n}" for n in range(6)])


def test_a_hard_topic_is_to_be_retaught():
    found = reviewed(simulated(0, ease=1.3, plant=classes.hard_topic))
    assert [each.topic for each in found.topics if each.reteach] == ["C"]


def test_reteaching_goes_by_score_though_everyone_passed():
    frame = simulated(0).assign(correct=1)
    found = reviewed(frame.assign(score=np.where(frame.concepts == "A", 0.52, 0.9)))
    assert [each.topic for each in found.topics if each.reteach] == ["A"]


def test_the_moodle_quizzes_support_no_labels(data):
    found = reviewed([data / "exports" / f"moodle_quiz_{n}.csv" for n in (1, 2)])
    assert not any(labels(found).values())
    assert found.change.overall.students == 26
