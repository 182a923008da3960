"""What the models make of facilities and misconceptions."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.metrics import log_loss

from whykt import Tracer, convert, read_log, recommend
from whykt.models import create, follow, from_bytes, to_bytes
from whykt.models.misconceptions import recurring_errors
from whykt.records import Answer, Bank, Exercise, InputError, Queries
from whykt.records.annotations import join_misconceptions, split_misconceptions
from whykt.records.read import read_exercises
from whykt.teaching.plan import Planner
from whykt.teaching.recommender import Recommender
from whykt.teaching.report import render_report

from .helpers import every_answer, nobody

ADDS = "adds or subtracts where one should multiply or divide"


@pytest.fixture(scope="module")
def course():
    """300 students on 40 exercises, and each one's true share right."""
    random = np.random.default_rng(0)
    chance = expit(random.normal(0, 1, (300, 1)) + random.normal(0.8, 1.3, 40))
    student, exercise = np.indices(chance.shape).reshape(2, -1)
    correct = (random.random(chance.shape) < chance).ravel().astype(int)
    frame = pd.DataFrame({"student": student, "exercise": exercise, "correct": correct})
    return read_log(frame.assign(concepts=exercise % 4, time=exercise)), chance.mean(axis=0)


def stated(log, facilities, trust=1.0):
    pairs = zip(log.bank, facilities, strict=True)
    return replace(log, bank=Bank(replace(e, facility=f, facility_trust=trust) for e, f in pairs))


def loss(log, students):
    test = log.of_students(np.arange(200, 300))
    model = create("evidence").fit(log.of_students(np.arange(students)))
    return log_loss(test.correct, model.predict(every_answer(test)))


@pytest.mark.parametrize("trust", [1.0, 0.5, 0.0])
def test_with_no_answers_a_facility_counts_by_its_trust(course, trust):
    log = stated(*course, trust)
    difficulty = create("evidence").factors(every_answer(log.of_students([0])))["difficulty"]
    assert difficulty == pytest.approx(trust * 1.2 * (logit(course[1].clip(0.03, 0.97)) - 1))


def test_true_facilities_help_and_answers_override_false_ones(course):
    log, true = course
    false = np.random.default_rng(0).permutation(true)
    assert loss(stated(log, true), 0) < loss(log, 0) - 0.05
    assert loss(stated(log, false, trust=0), 0) == loss(log, 0)
    assert loss(stated(log, false), 30) < loss(log, 30) + 0.003
    assert loss(stated(log, true, trust=0), 15) < loss(log, 15) - 0.002  # trust has been learnt


def test_a_facility_that_comes_after_the_fit_counts_only_where_answers_were_few(course):
    log, true = course
    model = from_bytes(to_bytes(create("evidence").fit(log.of_students(np.arange(200)))))
    own = log.of_students([299])
    later = model.predict(every_answer(stated(own, 1 - true)))
    assert later == pytest.approx(model.predict(every_answer(own)), abs=0.04)
    follower = follow(model, own)
    easy, hard = (follower.predict(Exercise("new", ("0",), facility=f)) for f in (0.95, 0.2))
    assert easy > hard + 0.4


def test_following_a_student_equals_the_batch_with_facilities(course):
    log = stated(*course, 0.7)
    model, own = create("evidence").fit(log.of_students(np.arange(20))), log.of_students([299])
    follower, online = follow(model, nobody(own)), []
    for answer in own.answers():
        online.append(follower.predict(answer.exercise))
        follower.add(answer.exercise, answer.correct)
    assert online == pytest.approx(model.predict(every_answer(own)).tolist(), abs=1e-9)


def test_a_new_student_starts_on_what_is_easy_and_comes_first():
    rows = [("a", "B", 0.9), ("b", "A", 0.4), ("c", "A;B", 0.95), ("d", "A", 0.85), ("e", "A", 0.6)]
    exercises = pd.DataFrame(rows, columns=["exercise", "concepts", "facility"])
    answers = pd.DataFrame([("x", "e", 1)], columns=["student", "exercise", "correct"])
    for links, first in ((None, "a"), (pd.DataFrame({"from": ["A"], "to": ["B"]}), "d")):
        log = nobody(read_log(answers, exercises.drop(index=2), links=links))
        assert Planner(Recommender(log)).plan(1)[0].exercise.id == first


def choices(responses, options="ABCD"):
    """The key is A, and B comes from the error `adds`."""
    text = "Which? " + " ".join(f"({each}) {each.lower() * 3}" for each in options)
    known = {"text": text, "answer": "A", "misconceptions": (("B", "adds"),)}
    return [
        Answer(n, Exercise(f"q{n}", **known), response == "A", response=response)
        for n, response in enumerate(responses, 1)
    ]


@pytest.mark.parametrize(
    ("responses", "options", "records", "p_value"),
    [
        ("BABB", "ABCD", (1, 3, 4), 1 / 27),
        (["bbb", "b", "B"], "ABCD", (1, 2, 3), 1 / 27),
        ("BCBBB", "ABCD", (1, 3, 4, 5), 11 / 243),
        ("BB", "ABCD", None, None),
        ("BBBBBB", "AB", None, None),  # the only wrong option
        ("BBBAA", "ABCD", None, None),  # outgrown
    ],
)
def test_an_error_is_named_when_it_recurs_beyond_chance(responses, options, records, p_value):
    found = [(e.name, e.records, e.p_value) for e in recurring_errors(choices(responses, options))]
    assert found == ([("adds", records, pytest.approx(p_value))] if records else [])


def test_repeating_one_exercise_names_nothing():
    assert recurring_errors(replace(choices("B")[0], number=n) for n in range(1, 9)) == []


def test_students_who_err_at_random_seldom_get_one_however_weak():
    random, named = np.random.default_rng(0), 0
    errors = [tuple(zip("BCD", map(str, random.permutation(12)), strict=False)) for _ in range(30)]
    bank = [Exercise(f"q{n}", misconceptions=each) for n, each in enumerate(errors)]
    for responses in random.choice(list("BCD"), (300, 30)).tolist():
        answers = (Answer(n, e, False, response=responses[n]) for n, e in enumerate(bank))
        named += bool(recurring_errors(answers))
    assert named < 0.1 * 300


def test_a_misconception_reaches_the_trace_the_recommender_and_the_report():
    trace = Tracer("demo", select="similar", store=False).trace("s1", "3")
    assert [(each.name, each.records) for each in trace.misconceptions] == [(ADDS, (4, 15, 17))]
    assert 'Here it would lead to B ("35").' in trace.explanation
    assert any(ADDS in each.sentence and each.record == 4 for each in trace.interpretations)
    [advice] = recommend("demo", "s1", 1, candidates="3").recommendations
    assert f'the error in #4, #15 and #17: "{ADDS}"' in advice.reason
    report = render_report("demo")
    first = report.findings["misconceptions"][0]
    assert (first["name"], first["students"]["s1"]) == (ADDS, [4, 15, 17])
    assert all(int(student[1:]) % 3 == 1 for student in first["students"])
    assert f"{len(first['students'])} students repeat one error" in report.html


def test_the_choice_model_expects_the_students_error_or_else_the_likeliest_option():
    answers = choices("BBBB")
    target = replace(answers.pop().exercise, likeliest_wrong="C")
    empty = replace(nobody(read_log("demo")), bank=Bank([*(e.exercise for e in answers), target]))
    model = create("evidence", "choice")
    for past, expected in (([], "C"), (answers, "B")):
        log = empty.with_answers("a", past)
        [chances] = model.predict(Queries.at_ends(log, np.array([0]), np.array([3])))
        assert chances[expected] > 1.9 * chances["D"]


def test_annotations_are_read_as_typed_and_survive_conversion(tmp_path):
    cells = {
        "facility": ["0.75", "75 %", "0,75", "", "NA"],
        "misconceptions": [
            "B: adds; C: x",
            "(B) adds, (C) x;",
            "B=adds\nC = x",
            "B：adds;C:x",
            "-",
        ],
    }
    found = read_exercises(pd.DataFrame({"exercise": list("abcde"), **cells}))
    assert [each.facility for each in found] == [0.75, 0.75, 0.75, None, None]
    assert [each.misconceptions for each in found] == [(("B", "adds"), ("C", "x"))] * 4 + [()]
    convert("demo", exercises_out=tmp_path / "e.csv")
    assert read_exercises(tmp_path / "e.csv") == list(read_log("demo").bank)


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("facility", "75"),
        ("facility", "easy"),
        ("misconceptions", "adds"),
        ("misconceptions", "B: a; B: b"),
    ],
)
def test_an_unreadable_annotation_is_refused(column, cell):
    with pytest.raises(InputError, match=f"{column}.*(0.75 or 75%|each option one error)"):
        read_exercises(pd.DataFrame({"exercise": ["a"], column: [cell]}))


words = st.text("ab:=;()1 ", min_size=1).map(str.strip).filter(bool)


@given(st.dictionaries(st.sampled_from(["A", "2:3", "x = 4", "(1, 2)", "a;b"]), words))
def test_a_cell_of_misconceptions_reads_back(pairs):
    assert split_misconceptions(join_misconceptions(pairs.items())) == tuple(pairs.items())
