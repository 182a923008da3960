"""Logs with a row an answer."""

import json

import numpy as np
import pandas as pd
import pytest
from log_views import content, histories, notes, tags

from whykt.records import InputError, convert, read_log

HEAD = "student,exercise,correct"


def test_ids_are_text(read):
    log = read(f"{HEAD}\n007,0,1\n7,0,0\nNA,null,1\n0,00,1\n")
    assert histories(log) == {"007": "0+", "7": "0-", "NA": "null+", "0": "00+"}


def test_concepts_are_whole_names(read):
    log = read(f"{HEAD},concepts\na,1,1,C++;10^n (a)\na,2,1,add; addition\na,3,1,a\\;b\n")
    assert tags(log) == {"1": ("C++", "10^n (a)"), "2": ("add", "addition"), "3": ("a;b",)}


def test_ids_that_passed_through_floats(read, refusal):
    assert histories(read(f"{HEAD}\n7.0,1.0,1.0\n8.0,1.1,0.0\n")) == {"7": "1.0+", "8": "1.1-"}
    assert "line 2" in refusal(f"{HEAD}\n1.23457E+11,q,1\n")


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("1", '"0"'), ("TRUE", "false"), ("Yes", "NO"), ("right", "Wrong"), ("Correct", "INCORRECT")],
)
def test_outcome_spellings(read, right, wrong):
    log = read(f"{HEAD}\na,1,{right}\na,2,{wrong}\n")
    assert histories(log) == {"a": "1+ 2-"}
    assert np.isnan(log.score).all()


def test_a_blank_is_unanswered(read):
    log = read(f"{HEAD}\na,1,\na,2,0\nb,1,n/a\n")
    assert histories(log) == {"a": "2-"}
    assert "unanswered questions, which do not count as wrong (2, first at line 2)" in notes(log)


def test_partial_credit_and_the_pass_mark(read):
    text = "student,exercise,score\na,1,0.5\na,2,49%\na,3,3/4\n"
    assert read(text).score.tolist() == [0.5, 0.49, 0.75]
    assert (read(text).correct.tolist(), read(text).reading.pass_mark) == ([1, 0, 1], 0.5)
    assert read(text, pass_mark=0.75).correct.tolist() == [0, 0, 1]


def test_correct_outranks_score_until_a_pass_mark_is_given(read):
    text = f"{HEAD},score\na,1,0,0.8\na,2,,0.9\n"
    assert read(text).correct.tolist() == [0, 1]
    assert read(text, pass_mark=0.6).correct.tolist() == [1, 1]


def test_points_need_a_maximum(read, refusal):
    text = f"{HEAD}\na,1,1\n\na,2,2\n"
    assert "line 4: correct '2' is above 1, with no known maximum" in refusal(text)
    assert read(text, max_score=4).score.tolist() == [0.25, 0.5]
    assert read("student,item,points,max points\na,1,1,4\na,2,3,3\n").score.tolist() == [0.25, 1]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,1,maybe", "line 2: correct 'maybe' is not a mark"),
        ("a,1,-1", "line 2: correct '-1' is below 0"),
        ("a,1,1\n,2,1", "line 3: student '' is blank"),
        ("a,1,0,5", "line 2: 4 cells under 3 headers"),
        ('a,1,1\na,2,"1\nb,1,1', "line 3: a quoted cell is not closed"),
        ('"a\nb",1,1\nc,1,x', "line 4: correct 'x'"),
        ("", "no answers"),
    ],
)
def test_errors_name_the_line_and_the_value(refusal, rows, message):
    assert message in refusal(f"{HEAD}\n{rows}\n")


def test_columns_of_any_name(read, refusal):
    text = "Schüler,Aufgabe,Ergebnis\na,x,1\na,y,0\n"
    assert "--columns student=" in refusal(text)
    columns = {"student": "schüler", "exercise": "Aufgabe", "correct": "Ergebnis"}
    assert histories(read(text, columns=columns)) == {"a": "x+ y-"}
    assert "no column 'Zeit'" in refusal(text, columns=columns | {"time": "Zeit"})


def test_unknown_headers_do_not_pass_for_a_gradebook(refusal):
    assert "--columns exercise=" in refusal("student,Aufgabe,Ergebnis\ns1,x,1\ns1,y,0\n")


def test_with_no_exercises_each_skill_is_one(read):
    log = read("user_id,skill_name,correct\na,add,1\na,add,1\n")
    assert (histories(log), tags(log)) == ({"a": "add+ add+"}, {"add": ("add",)})
    assert "--columns exercise=" in notes(log)


def test_two_columns_of_one_name(refusal):
    assert "two columns are named" in refusal(f"{HEAD},Correct\na,1,1,0\n")


def test_totals_and_repeated_headers_are_set_aside(read):
    log = read(f"{HEAD}\na,1,1\n{HEAD}\nTotal,1,0\nTotal,,17\n")
    assert histories(log) == {"a": "1+", "Total": "1-"}
    assert "(2, first at line 3)" in notes(log)


def test_an_id_outranks_a_name(read):
    log = read("student,student id,exercise,correct\nAnn,1,q,1\nAnn,2,q,0\n")
    assert log.of_students([1]).names == {"1": "Ann", "2": "Ann"}


@pytest.mark.parametrize("clock", ["", ",time"])
def test_a_row_for_each_skill_is_one_answer(read, clock):
    rows = [("q,1,add", 1), ("q,1,sub", 1), ("q,1,add", 2), ("q,1,sub", 2), ("r,0,add", 3)]
    lines = "".join(f"a,{row}{f',{time}' * bool(clock)}\n" for row, time in rows)
    log = read(f"{HEAD},skill{clock}\n{lines}")
    assert histories(log) == {"a": "q+ q+ r-"}
    assert tags(log) == {"q": ("add", "sub"), "r": ("add",)}
    assert "another of its concepts (2)" in notes(log)


def test_only_timed_rows_can_be_duplicates(read):
    timed = read(f"{HEAD},time\na,q,1,5\na,r,1,5\na,q,1,5\na,q,0,5\na,q,1,6\n")
    assert histories(timed) == {"a": "q+ r+ q- q+"}
    assert "exact duplicates of timed answers (1)" in notes(timed)
    constant = read(f"{HEAD},time,skill\na,q,1,0,s\na,q,1,0,s\n")
    assert histories(constant) == {"a": "q+ q+"}
    assert np.isnan(constant.time).all()
    assert len(read(f"{HEAD},time,attempt\na,q,1,5,1\na,q,1,5,2\na,r,1,6,1\n")) == 3


def test_responses_are_graded_by_key(read, refusal, write):
    text, keys = "student,exercise,response\na,1,b\na,2,C\n", "exercise,answer\n1,B\n2,A\n"
    assert histories(read(text, exercises=write(keys, "keys.csv"))) == {"a": "1+ 2-"}
    assert "--exercises" in refusal(text)


def test_each_quiz_has_its_own_first_question(read, write):
    log = read(f"{HEAD},quiz\na,Q1,1,one\na,Q1,0,two\n")
    assert histories(log) == {"a": "one: Q1+ two: Q1-"}
    files = [write(f"{HEAD}\na,Q1,{n}\n", f"quiz{n}.csv") for n in (0, 1)]
    assert histories(read_log(files)) == {"a": "quiz0: Q1- quiz1: Q1+"}
    weeks = read_log([write(f"{HEAD}\na,Q1,{n}\n", f"week{n}.csv") for n in (0, 1)])
    assert "took 'Q1' for the same exercise" in notes(weeks)


def test_a_data_frame_with_floats_bools_lists_and_a_repeated_index():
    frame = pd.DataFrame(
        {
            "User ID": [7.0, 7.0, 8.0, 8.0],
            "item_id": pd.Categorical([2, 1, 1, 2]),
            "is_correct": [True, False, None, 1],
            "skills": [["a;b", "c"], [], None, ["a;b", "c"]],
            "timestamp": pd.to_datetime(["2026-01-02", "2026-01-01"] * 2).tz_localize("CET"),
            "duration": pd.to_timedelta([3, 4, 5, None], unit="s"),
        },
        index=[0, 0, 1, 1],
    )
    before, log = frame.copy(), read_log(frame)
    assert histories(log) == {"7": "1- 2+", "8": "2+"}
    assert tags(log) == {"1": (), "2": ("a;b", "c")}
    assert (log.time[0], log.duration[0]) == (pd.Timestamp("2025-12-31T23:00Z").timestamp(), 4)
    assert content(read_log(frame.set_index("User ID"))) == content(log)
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    "options",
    [
        {"pass_mark": 60},
        {"max_score": 0},
        {"dates": "x"},
        {"encoding": "x"},
        {"columns": {"x": ""}},
    ],
)
def test_bad_options_are_named(read, options):
    with pytest.raises(InputError, match=f"--{next(iter(options)).replace('_', '-')}"):
        read(f"{HEAD}\na,1,1\n", **options)


@pytest.mark.parametrize("first", ["first name", "name"])
def test_a_first_and_a_last_name_are_one(read, first):
    log = read(f"{first},surname,question,correct\nAnn,Lee,q,1\nAnn,Wu,q,0\n")
    assert histories(log) == {"Ann Lee": "q+", "Ann Wu": "q-"}


def test_an_id_that_may_tell_namesakes_apart_is_asked_about(read, refusal):
    text = "id,name,question,correct\n1,Ann,x,1\n1,Ann,y,0\n2,Ann,x,0\n"
    assert "--columns student=id" in refusal(text)
    assert histories(read(text, columns={"student": "id"})) == {"1": "x+ y-", "2": "x-"}
    assert histories(read(text, ignore=["id"])) == {"Ann": "x+ y- x-"}
    assert histories(read(text.replace("1,Ann,y", "3,Ann,y"))) == {"Ann": "x+ y- x-"}


def test_a_grade_beside_correct_is_a_score_only_with_a_maximum(read):
    text = f"{HEAD},grade\na,q,0,1\nb,q,1,8\n"
    assert np.isnan(read(text).score).all()
    assert read(text, max_score=10).score.tolist() == [0.1, 0.8]


@pytest.mark.parametrize("headers", ["answer,correct answer", "response,answer", "choice,key"])
def test_responses_are_graded_by_the_key_beside_them(read, headers):
    log = read(f"student,question,{headers}\na,1,B,B\na,2,C,A\n")
    assert histories(log) == {"a": "1+ 2-"}
    assert (log.answers(0)[1].response, log.bank[1].answer) == ("C", "A")


def test_questions_worth_no_points_are_set_aside(read):
    log = read("student,item,points,max\na,1,2,4\na,2,0,0\n")
    assert histories(log) == {"a": "1+"}
    assert "worth no points (1, line 3)" in notes(log)


@pytest.mark.parametrize("names", [["it's", "a;b", "分数", "x\\y"], [1, 20], [1.5]])
@pytest.mark.parametrize("spelt", [str, json.dumps])
def test_lists_of_concepts_in_a_csv(tmp_path, names, spelt):
    cells = {"student": "a", "exercise": [1, 2], "correct": 1, "skills": [spelt(names), "[]"]}
    pd.DataFrame(cells).to_csv(tmp_path / "log.csv")
    assert tags(read_log(tmp_path / "log.csv")) == {"1": tuple(map(str, names)), "2": ()}


def test_a_concept_that_looks_like_a_list_reads_back(tmp_path):
    frame = pd.DataFrame([{"student": "a", "exercise": 1, "correct": 1, "skills": ["[0, 1]"]}])
    convert(frame, tmp_path / "log.csv")
    assert tags(read_log(tmp_path / "log.csv")) == {"1": ("[0, 1]",)}


def test_a_skill_with_no_name_goes_by_its_id(read):
    log = read(f"{HEAD},skill_id,skill_name\na,1,1,5,add\na,2,1,6,\na,3,1,NA,NA\n")
    assert tags(log) == {"1": ("add",), "2": ("6",), "3": ()}


def test_a_test_column_may_tell_first_questions_apart(read):
    text = f"{HEAD},test\na,Q1,1,one\na,Q1,0,two\n"
    assert "--columns quiz=test" in notes(read(text))
    assert histories(read(text, columns={"quiz": "test"})) == {"a": "one: Q1+ two: Q1-"}


def test_an_email_has_no_letter_case(read):
    assert histories(read("email,item,correct\nA@x.org,1,1\na@x.org,2,0\n")) == {"a@x.org": "1+ 2-"}


def test_a_log_with_another_systems_columns_keeps_its_concepts_and_times(read):
    log = read("order_id,user_id,problem_id,correct,skill,timestamp\n1,a,q,1,add,2026-01-01\n")
    assert (tags(log), log.clock) == ({"q": ("add",)}, "answered")
