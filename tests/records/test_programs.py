import gzip
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from log_views import content, histories, tags

from whykt.records import InputError, TestCase, Verdicts, convert, read_log
from whykt.records.demo_programs import demo_programming_class

FORMATS = ["csv", "tsv", "csv.gz", "jsonl", "parquet", "xlsx"]


def lines(*rows):
    return "\n".join(map(json.dumps, rows))


def submission(year, problem, attempt, tests, code="x"):
    return {
        "student_id": "a",
        "year": year,
        "problem_id": problem,
        "attempt": attempt,
        "compile_error": not tests,
        "tests": tests,
        "correct": int(set(tests.values()) == {"Accepted"}),
        "code": code,
    }


def test_cpack_is_ordered_by_year_lab_exercise_and_attempt(write):
    half = {"t1": "Accepted", "t0": "Wrong Answer"}
    rows = [
        submission("year-10", "lab1/ex1", 1, {"t0": "Accepted"}, " é\r\n"),
        submission("year-2", "lab2/ex1", 1, half, ""),
        submission("year-2", "lab1/ex1", 10, half),
        submission("year-2", "lab1/ex1", 9, {}),
    ]
    path = write(lines(*rows), "set/submissions.jsonl")
    problem = {"problem_id": "lab1/ex1", "title": "Echo", "prompt": "Say it."}
    problem |= {
        "lab_intro": "# Lab 01 - Text; IO\n\nMore",
        "tests": [{"name": "t0", "output": "a\n"}],
    }
    write(lines(problem), "set/problems.jsonl")
    log = read_log(path.parent)
    assert [(a.exercise.id, a.score, a.correct, a.response) for a in log.answers()] == [
        ("lab1/ex1", 0, False, "x"),
        ("lab1/ex1", 0.5, False, "x"),
        ("lab2/ex1", 0.5, False, ""),
        ("lab1/ex1", 1, True, " é\r\n"),
    ]
    partly = Verdicts(True, (("t1", "passed"), ("t0", "Wrong Answer")))
    assert log.verdicts.tolist()[:2] == [Verdicts(False), partly]
    assert tags(log) == {"lab1/ex1": ("Text; IO",), "lab2/ex1": ("lab2",)}
    assert (log.bank[0].text, log.bank[0].tests) == (
        "Echo\n\nSay it.",
        (TestCase("t0", "", "a\n"),),
    )
    assert tags(read_log(path))["lab1/ex1"] == ("lab1",)


def test_the_real_cpack_is_read_exactly_and_converts_to_the_same_log(data, tmp_path):
    folder = data / "cpack-ipas"
    with gzip.open(folder / "submissions.jsonl.gz") as file:
        rows = list(map(json.loads, file))
    log = read_log(folder)
    assert (len(log.students), len(log), len(log.bank)) == (203, 7433, 25)
    assert [log.responses[code] for code in log.response] == [row["code"] for row in rows]
    assert log.correct.tolist() == [row["correct"] for row in rows]
    assert log.score == pytest.approx([row["passed"] / (row["total"] or 1) for row in rows])
    assert sum(not each.compiled for each in log.verdicts) == 1846
    convert(log, tmp_path / "log.csv", exercises_out=tmp_path / "exercises.csv")
    assert read_log(tmp_path).digest() == log.digest()


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_programming_class_converts_to_the_same_log(suffix, tmp_path):
    log = demo_programming_class(4)
    answers, exercises = tmp_path / f"log.{suffix}", tmp_path / f"exercises.{suffix}"
    convert(log, answers, exercises_out=exercises)
    assert read_log(answers, exercises=exercises).digest() == log.digest()


PIECES = [*" \t\r\n,;\"'=-@+a1\\|\xa0\u200b\ufeff\0１", "e\u0301", "\r\n", "NA", "_x000D_"]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=6).map("".join), min_size=1, max_size=4))
@settings(max_examples=20)
@example([f"{piece}a{piece}" for piece in PIECES] + PIECES)
@example([" a", "b\nc", "'=1", "=1", "-1", "1.0", ""])
def test_any_program_is_kept_letter_for_letter(programs):
    frame = pd.DataFrame({"student": "a", "exercise": "e", "response": programs})
    log = read_log(frame.assign(tests='{"t": "passed"}'))
    assert [answer.response for answer in log.answers()] == programs
    with tempfile.TemporaryDirectory() as folder:
        for suffix in ("csv", "tsv", "jsonl", "parquet"):
            convert(log, path := Path(folder) / f"log.{suffix}")
            assert content(read_log(path)) == content(log), suffix


def test_verdicts_grade_a_log_that_has_no_marks():
    tests = [{"a": True, "b": False}, {"b": "OK", "c": "Accepted"}, "Compile Error", {}]
    frame = pd.DataFrame({"student": "s", "exercise": "e", "code": list("wxyz"), "tests": tests})
    log = read_log(frame)
    assert [(a.response, a.score, a.correct) for a in log.answers()] == [
        ("w", 0.5, False),
        ("x", 1, True),
        ("y", 0, False),
    ]
    assert log.verdicts[0].tests == (("a", "passed"), ("b", "failed"))
    assert read_log(frame, pass_mark=0.5).correct.tolist() == [1, 1, 0]
    assert read_log(frame.assign(score=[None, 9, None, 2], max=10)).score.tolist() == [
        0.5,
        0.9,
        0,
        0.2,
    ]


def test_programs_join_other_answers_and_follow_their_rows(write):
    programs = write(
        'student,exercise,time,response,tests\nb,p,3," x ","{""t"": 1}"\na,p,4,,compile error'
    )
    quiz = write("student,exercise,time,response,correct\na,q,1, B ,1\nb,q,5,,0", "quiz.csv")
    log = read_log([programs, quiz])
    assert histories(log) == {"b": "p+ q-", "a": "q+ p-"}
    assert [(a.response, a.verdicts) for a in log.of_students([1]).answers()] == [
        ("B", None),
        ("", Verdicts(False)),
    ]
    assert [a.response for a in log.answers(0)] == [" x ", None]


def test_a_count_of_tests_is_no_verdict(read):
    log = read("student,exercise,correct,tests\na,q,1,5\na,r,0,3")
    assert log.verdicts is None
    assert log.reading.files[0].unused == ("tests",)


@pytest.mark.parametrize("cell", ["{t: 1}", '{"t": {"u": 1}}', "3", '{"t":' * 3000])
def test_unreadable_verdicts_are_refused_with_their_row(cell):
    frame = pd.DataFrame({"student": "s", "exercise": "e", "correct": 1, "tests": ["{}", cell]})
    with pytest.raises(InputError, match=r"row 2: tests .* is neither 'compile error'"):
        read_log(frame)


def test_unreadable_tests_of_an_exercise_are_refused():
    answers = pd.DataFrame({"student": ["s"], "exercise": "e", "correct": np.ones(1)})
    with pytest.raises(InputError, match=r"row 1: tests .* is not a list of objects"):
        read_log(
            answers, exercises=pd.DataFrame({"exercise": ["e"], "tests": ['[{"name": 1}, 2]']})
        )


def test_a_students_id_is_the_same_in_full_width(read, write):
    log = read("student,exercise,correct\ns12,q,1\nｓ１２,r,0\n张（1）,q,1\n张(1),q,0\ns1²,q,1")
    assert histories(log) == {"s12": "q+ r-", "张（1）": "q+", "张(1)": "q-", "s1²": "q+"}
    assert log.student_code("s１2") == 0
    books = [
        write("学号,Q1,Q2\n7,1,0\n8,1,1", "a.csv"),
        write("学号,Q1,Q2\n７,0,0\n8,0,1", "b.csv"),
    ]
    assert read_log(books).students.tolist() == ["7", "8"]
