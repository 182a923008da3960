"""`whykt quiz`: what it picks, and the information that it goes by."""

import json

import numpy as np
import pandas as pd
import pytest

from whykt import InputError, quiz, read_log
from whykt.models import KnowledgeFilter
from whykt.models.mastery.ratings import Rating
from whykt.teaching.information import ExpectedInformation

BANK = pd.DataFrame(
    [(f"{topic}{n}", topic) for topic in "ABC" for n in range(12)], columns=["exercise", "concepts"]
)


def course():
    """Ten students show that they can do A. Half can do B, and half can't. Nobody has met C."""
    rows = [
        (f"s{student}", f"{topic}{n}", int(topic == "A" or student < 5), n)
        for student in range(10)
        for n in range(8)
        for topic in "AB"
    ]
    return read_log(pd.DataFrame(rows, columns=["student", "exercise", "correct", "time"]), BANK)


def test_diagnosis_goes_to_the_unknown_topic_and_says_so():
    questions = quiz(course(), 2).questions
    assert [each.concept for each in questions] == ["C", "C"]  # a level takes two answers
    assert questions[0].exercise != questions[1].exercise
    assert '"C" is still uncertain for 10 of 10' in questions[0].reason
    assert "It is new to them" in questions[0].reason


def test_practice_goes_to_the_groups_own_gap():
    weak = [f"s{n}" for n in range(5, 10)]
    found = quiz(course(), 3, goal="practise", students=weak, concepts="A,B")
    assert [(each.concept, each.students, each.answered) for each in found.questions] == [
        ("B", 5, 0)
    ] * 3


def test_a_corrected_level_moves_the_quiz():
    strong = [f"s{n}" for n in range(5)]
    for topic in "AB":
        ratings = {student: [Rating(topic, "fail")] for student in (*strong, "s9")}
        options = {"goal": "practise", "students": strong, "concepts": "A,B", "ratings": ratings}
        [question] = quiz(course(), 1, **options).questions
        assert (question.concept, question.students) == (topic, 5)
        assert question.probability < 0.7


def test_the_information_of_a_question_is_the_expected_fall_in_variance():
    log, filter = course(), KnowledgeFilter()
    history, code = log.of_students([0]), log.bank.codes["C0"]
    skills = filter.skills(history)[log.bank.concept_codes["C"]]
    mastery = filter.model.concept_curves(np.array([0]))[0]
    right = filter.model.exercise_curves(log.bank, np.array([code]))[0]

    def variance(weights):
        return np.average((mastery - np.average(mastery, weights=weights)) ** 2, weights=weights)

    after = sum(skills @ given * variance(skills * given) for given in (right, 1 - right))
    found = ExpectedInformation(filter.model, [history], filter.skills(history)[None])
    assert found.by_exercise()[code] == pytest.approx(variance(skills) - after, rel=1e-4)


def test_the_command_stops_when_the_bank_runs_out(whykt):
    found = json.loads(whykt("quiz demo --count 5 --candidates 3,7 --student s1 --json"))
    assert sorted(each["exercise"] for each in found["questions"]) == ["3", "7"]
    assert (found["students"], "stops at 2" in found["notes"][0]) == (1, True)
    assert "Percentages" in whykt("quiz demo --count 1 --concepts Percentages")


@pytest.mark.parametrize(
    "options",
    [{"count": 0}, {"count": 201}, {"goal": "fun"}, {"students": []}, {"students": ["x"]}],
)
def test_bad_requests_are_refused(options):
    with pytest.raises(InputError):
        quiz(course(), **options)
