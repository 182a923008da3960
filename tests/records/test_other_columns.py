"""A log's other columns on each answer, and exercises whose rows disagree."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from log_views import content, notes

from whykt.records import Queries, convert, read_log

DIALOGUE = """
    student,exercise,correct,time,Tutor turn,hints,Student says
    bo,q2,0,5,Why?,2,=3
    al,q1,1,2,Go on,,half
    bo,q1,1,1,Start,0,
    al,q2,,3,Unanswered,1,
    bo,q1,1,1,Start again,0,
    Total,,1,,,,
    al,q3,0,9, Last ,1,'=1+1
"""


def cells(log):
    return {
        student: [answer.columns for answer in log.answers(code)]
        for code, student in enumerate(log.students)
    }


def test_each_answer_has_the_cells_of_its_row(read):
    assert cells(read(DIALOGUE)) == {
        "bo": [
            {"Tutor turn": "Start", "hints": "0"},
            {"Tutor turn": "Why?", "hints": "2", "Student says": "=3"},
        ],
        "al": [
            {"Tutor turn": "Go on", "Student says": "half"},
            {"Tutor turn": "Last", "hints": "1", "Student says": "=1+1"},
        ],
    }


def test_ignored_columns_are_left_out_and_none_changes_the_digest(read):
    log, bare = read(DIALOGUE), read(DIALOGUE, ignore=["tutor turn", "hints", "Student says"])
    assert cells(bare) == {"bo": [{}, {}], "al": [{}, {}]}
    assert log.digest() == bare.digest() == bare.digest(other_columns=True)
    edited = read(DIALOGUE.replace("half", "third"))
    assert log.digest(other_columns=True) != edited.digest(other_columns=True)


def test_answers_are_hashable_and_differ_by_their_columns(read):
    first, edited = (read(text).answers(1)[0] for text in (DIALOGUE, DIALOGUE.replace("half", "x")))
    assert len({first, edited, pickle.loads(pickle.dumps(first))}) == 2


ROW = st.fixed_dictionaries(
    {
        "student": st.sampled_from("abc"),
        "exercise": st.sampled_from("qr"),
        "correct": st.sampled_from([0, 1, 1, None]),
        "max": st.sampled_from([1, 1, 1, 0]),
        "time": st.integers(1, 3),
    }
)


@given(files=st.lists(st.lists(ROW, max_size=8), min_size=1, max_size=3), seed=st.integers(0, 99))
def test_cells_stay_with_their_rows(files, seed):
    """Each row repeats itself in a note, except in the second file, which has no such column."""
    frames = []
    for number, rows in enumerate(files):
        anchor = {"student": "a", "exercise": "q", "correct": 1, "max": 1, "time": 4}
        frame = pd.DataFrame([*rows, anchor, anchor | {"time": 5}]).astype({"correct": "Int64"})
        frame["exercise"] += str(number)
        note = [f"{r.student} {r.exercise} {r.correct} {r.time}" for r in frame.itertuples()]
        frames.append(frame if number == 1 else frame.assign(note=note))
    log = read_log(frames)
    some = log.of_students(np.random.default_rng(seed).integers(len(log.students), size=3))
    for each in (log, some, pickle.loads(pickle.dumps(some))):
        for code, student in enumerate(each.students):
            for a in each.answers(code):
                note = f"{student} {a.exercise.id} {a.correct:d} {a.time:.0f}"
                assert a.columns == ({} if a.exercise.id.endswith("1") else {"note": note})


@pytest.mark.parametrize("copies", [1, 5], ids=["distinct cells", "repeating cells"])
def test_a_query_carries_nothing_of_its_own_row_or_later_ones(copies):
    says = ["EARLIER", "TARGET", "LATER"] * copies
    log = read_log(pd.DataFrame({"student": "a", "exercise": "q", "correct": 1, "says": says}))
    queries = Queries.at_rows(log, np.array([1]))
    sent = pickle.dumps((queries.past(0), queries.target(0)))
    assert [word.encode() in sent for word in says[:3]] == [True, False, False]
    assert pickle.loads(pickle.dumps(Queries.at_rows(log, np.array([0])).past(0))).answers() == []


def test_columns_that_identify_the_student_are_left_out():
    private = (
        "name,First name,Surname,E-mail,parent_email,StudentNumber,SIS Login ID,Phone,IP address,"
        "Date of birth,Student's name,user_name,id,Preferred name,姓名,Guardian full name"
    )
    others = ["student_utterance", "Problem Name", "zip_task", "hint_id", "School"]
    row = {"student_id": "a", "exercise": "q", "correct": 1, "Contact": "al@example.com"}
    log = read_log(pd.DataFrame([row | dict.fromkeys(private.split(",") + others, "x")]))
    assert list(log.answers()[0].columns) == others


def test_values_of_any_type_are_text_and_outlive_the_frame():
    frame = pd.DataFrame({"student": "a", "exercise": "q", "correct": 1, "hints": [2.0, np.nan]})
    frame = frame.assign(turns=[[{"says": "Hi"}], None], seen=[True, False])
    log = read_log(frame)
    frame.loc[0, "hints"] = 7
    first = {"hints": "2", "turns": '[{"says": "Hi"}]', "seen": "True"}
    assert cells(log) == {"a": [first, {"seen": "False"}]}


def test_two_columns_with_one_header_are_both_kept(read):
    log = read("student,exercise,correct,note,note\na,q,1,x,y\n")
    assert cells(log) == {"a": [{"note": "x", "note (2)": "y"}]}


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".jsonl"])
def test_they_survive_convert_even_under_headers_that_have_roles(read, tmp_path, suffix):
    text = "order_id,user_id,problem_id,correct,score,max,says\n2,a,q,1,high,9,=1\n1,a,r,0,,,007\n"
    log = read(text)
    assert cells(log) == {"a": [{"says": "007"}, {"score": "high", "max": "9", "says": "=1"}]}
    convert(log, out := tmp_path / f"out{suffix}")
    assert content(read_log(out)) == content(log)
    assert "says" not in read_log(out, ignore=["says"]).answers()[1].columns


def test_rows_that_disagree_on_a_text_or_key_are_reported(read):
    log = read("""
        student,exercise,text,response,key
        a,q1,1 + 1,B,B
        a,q2,2 + 2,A,A
        b,q1,1  + 1,B,b
        b,q2,2 + 3,C,C
        c,q2,,C,C
    """)
    assert [(note.what, note.count, note.place) for note in log.reading.notes] == [
        (
            "exercise 'q2' has conflicting texts: kept '2 + 2' from another row, not '2 + 3'",
            1,
            "line 5",
        ),
        ("exercise 'q2' has conflicting keys: kept 'A' from another row, not 'C'", 1, "line 5"),
    ]
    assert (log.bank[1].text, log.bank[1].answer) == ("2 + 2", "A")


def test_files_that_disagree_on_a_text_are_reported(write):
    opening = "A long opening that both of the texts share, and then "
    first = write(f'student,exercise,correct,text\na,q,1,"{opening}one"\n', "first.csv")
    second = write(f'student,exercise,correct,text\nb,q,1,"{opening}two"\n', "second.csv")
    (note,) = read_log([first, second]).reading.notes
    assert note.source == str(second)
    assert all(part in note.what for part in ("'q'", f"then one' from {first}", "then two'"))
    log = read_log(first, exercises=write("exercise,text\nq,Listed\n", "exercises.csv"))
    assert log.bank[0].text == "Listed"
    assert "conflicting texts: kept 'Listed'" in notes(log)
