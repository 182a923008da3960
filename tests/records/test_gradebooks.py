"""Gradebooks, Q-matrices, and several quizzes as one class."""

import pandas as pd
import pytest
from log_views import histories, notes, tags

from whykt.records import InputError, read_log

MOODLE = (
    "Last name,First name,Email address,Status,Started,Completed,Grade/3.00,Q. 1 /1.00,Q. 2 /2.00\n"
)


def attempt(who, day, marks, state="Finished"):
    done = f"{day} May 2026 0:30 PM" if state == "Finished" else "-"
    return f"Lee,{who},{who}@example.com,{state},{day} May 2026 9:00 AM,{done},-,{marks}\n"


def test_a_teachers_sheet(read):
    log = read("""
        Fractions test
        Name,Class,Q1,Q2,Remark,Total
        Points,,1,4,,5
        Topic,,add,add;sub,,
        Ann Lee,7b,1,3,good,4
        Max,7b,0,,,0
        Ann Lee,7b,0,1,,1
        Bo,7b,absent,absent,,
        Average,,0.33,2,,1.7
        """)
    assert histories(log) == {"Ann Lee": "Q1+ Q2+", "Max": "Q1-", "Ann Lee (2)": "Q1- Q2-"}
    assert log.score.tolist() == [1, 0.75, 0, 0, 0.25]
    assert tags(log) == {"Q1": ("add",), "Q2": ("add", "sub")}
    assert log.names["Ann Lee (2)"] == "Ann Lee"
    assert {(each.quiz, each.sitting) for each in log.bank} == {("log", True)}
    for told in (
        "above the header",
        "averages",
        "'Remark'",
        "absences (1, line 8)",
        "unanswered",
        "second 'Ann Lee'",
    ):
        assert told in notes(log)


@pytest.mark.parametrize(
    "header", ["Q1 /4", "Q1/4", "Q1 (4)", "Q1 (4 pts)", "Q1 [max 4]", "Q1 out of 4"]
)
def test_a_maximum_in_the_header(read, header):
    log = read(f"id,{header}\n1,3\n")
    assert (log.bank[0].id, log.score[0]) == ("Q1", 0.75)


def test_a_sum_in_the_header_is_no_maximum(read):
    assert histories(read("id,1/2 + 1/4,What is 6 / 3\ns,1,0\n")) == {
        "s": "1/2 + 1/4+ What is 6 / 3-"
    }


def test_points_without_a_maximum(read, refusal):
    text = "name,Q1,Q2\nAnn,1,0\nBo,0,2\n"
    assert "line 3: Q2 '2' is above 1" in refusal(text)
    assert len(read(text, ignore=["q2"])) == 2
    assert read(f"{text}Max,1,4\n").score.tolist() == [1, 0, 0, 0.5]


def test_max_with_full_marks_is_a_student_where_the_maximum_is_known(read):
    assert list(read("name,Q1 /4\nAnn,1\nMax,4\n").students) == ["Ann", "Max"]


def test_students_named_like_a_margin_stay(read):
    log = read("Last name,First name,Q1\nKey,Ann,1\nMean,Bo,0\nAverage,,0.5\n")
    assert histories(log) == {"Ann Key": "Q1+", "Bo Mean": "Q1-"}


def test_chosen_options_with_a_key(read, refusal, write):
    text = "id,Q1,Q2\n1,a,B\n2,C,\n"
    assert "row named Key" in refusal(text)
    keys = write("exercise,answer\nQ1,A\nQ2,D\n", "keys.csv")
    for log in (read(f"{text}Key,A,D\n"), read(text, exercises=keys)):
        assert histories(log) == {"1": "Q1+ Q2-", "2": "Q1-"}
        assert (log.answers(1)[0].response, log.bank[1].answer) == ("C", "D")


def test_a_matrix_indexed_by_student():
    frame = pd.DataFrame({"Item1": [1, 0], "Item2": [None, 1]}, index=["ann", "bo"])
    assert histories(read_log(frame)) == {"ann": "Item1+", "bo": "Item1- Item2+"}


@pytest.mark.parametrize(
    "q_matrix",
    [
        "question,add,sub\nQ1,1,0\nQ2,1,1\n",
        "question,add,sub,Total\nQ1,1,0,1\nQ2,1,1,2\nTotal,2,1,3\n",
        ",add,sub\nq1,x,\nq2,x,x\n",
        "skill,Q1,Q2\nadd,1,1\nsub,0,1\n",
        "item,skill\nQ1,add\nQ2,add\nQ2,sub\n",
        "item,skill,value\nQ1,add,1\nQ1,sub,0\nQ2,add,1\nQ2,sub,1\n",
        "exercise,concepts\nlog: Q1,add\nlog: Q2,add;sub\n",
    ],
)
def test_q_matrices(read, write, q_matrix):
    log = read("id,Q1,Q2\n1,1,0\n", exercises=write(q_matrix, "tags.csv"))
    assert tags(log) == {"Q1": ("add",), "Q2": ("add", "sub")}


@pytest.mark.parametrize(
    ("exercises", "message"),
    [
        ("exercise,add\nQ1,1\nQ2,0\nQ3,7\n", "line 4: add '7' is neither 1 nor 0"),
        ("exercise,text\nQ1,a\nQ1,b\n", "line 3: exercise 'Q1' is listed twice"),
        ("exercise,concepts\nQ1,add\n", "'Q1' is in several quizzes"),
    ],
)
def test_bad_exercise_files(write, exercises, message):
    quizzes = [write(f"id,Q1\n1,{n}\n", f"{n}.csv") for n in (0, 1)]
    with pytest.raises(InputError, match=message):
        read_log(quizzes, exercises=write(exercises, "tags.csv"))


def test_students_join_on_email_id_or_name(write):
    first = write(
        "id,email,name,Q1\n1,A@x.org,Ann Lee,1\n2,b@x.org,Bo,0\n3,c@x.org,Cy,1\n", "a.csv"
    )
    second = write("email,Q1\na@x.org,0\nc@x.org,0\n", "b.csv")
    log = read_log([first, second, write('name,Q1\n"Lee, Ann",1\n', "c.csv")])
    assert histories(log) == {"1": "a: Q1+ b: Q1- c: Q1+", "2": "a: Q1-", "3": "a: Q1+ b: Q1-"}
    assert "b.csv: absent from this quiz: 2 (1)" in notes(log)


def test_siblings_with_one_email_stay_two(read):
    assert len(read("id,email,Q1\n1,home@x.org,1\n2,home@x.org,0\n").students) == 2


def test_namesakes_cannot_be_joined_by_name(write):
    quizzes = [write(f"name,Q1\nAnn,1\nAnn,{n}\n", f"{n}.csv") for n in (0, 1)]
    with pytest.raises(InputError, match="line 2: two students are named 'Ann'"):
        read_log(quizzes)


def test_a_copy_is_one_quiz_but_full_marks_twice_are_two(write):
    for marks, answers in (("0", 2), ("1", 4)):
        files = [write(f"id,Q1\n1,1\n2,{marks}\n", f"{folder}/quiz.csv") for folder in "ab"]
        assert len(read_log(files)) == answers


def test_two_attempts_on_one_day_keep_the_marks_that_they_share(read):
    log = read("id,date,Q1,Q2\n1,2026-05-01,1,0\n1,2026-05-01,1,1\n2,2026-05-02,1,1\n")
    assert histories(log)["1"] == "Q1+ Q2- Q1+ Q2+"


def test_moodle_attempts(read):
    rows = [
        attempt("ann", 2, "1.00,2.00"),
        attempt("ann", 1, "-0.25,Requires grading"),
        attempt("bo", 1, "1.00,-", "In progress"),
        attempt("cy", 1, "-,0.50"),
        "Overall average,,,,,,1.5,0.5,1.25\n",
    ]
    log = read(MOODLE + "".join(rows))
    assert histories(log) == {
        "ann@example.com": "Q. 1- Q. 1+ Q. 2+",
        "cy@example.com": "Q. 1- Q. 2-",
    }
    assert (log.score.tolist(), log.names["cy@example.com"]) == ([0, 1, 1, 0, 0.25], "cy Lee")
    for told in (
        "unfinished attempts (1, line 4)",
        "not graded yet (1, line 3)",
        "repeat attempts",
    ):
        assert told in notes(log)


def test_moodle_in_german(read):
    log = read("""
        Nachname;Vorname;E-Mail-Adresse;Status;Bewertung/10,00;F 1 /5,00;F 2 /5,00
        Lee;Ann;a@x.de;Beendet;7,00;5,00;2,00
        Li;Bo;b@x.de;In Bearbeitung;-;5,00;-
        Gesamtdurchschnitt;;;;7,00;5,00;2,00
        """)
    assert histories(log) == {"a@x.de": "F 1+ F 2-"}


def test_students_under_an_unknown_header(read):
    log = read("Kind,Q1,Q2\nAnn,1,0\nAverage score,1,0\nPercent correct,100%,0%\n")
    assert histories(log) == {"Ann": "Q1+ Q2-"}


def test_a_moodle_quiz_downloaded_again_after_grading(write):
    early = write(MOODLE + attempt("ann", 1, "1.00,Requires grading"), "quiz.csv")
    write(MOODLE + attempt("ann", 1, "1.00,2.00") + attempt("bo", 2, "0,0"), "quiz (1).csv")
    log = read_log(early.parent)
    assert histories(log) == {"ann@example.com": "Q. 1+ Q. 2+", "bo@example.com": "Q. 1- Q. 2-"}
    assert "the same quiz as" in notes(log)
    assert "absent" not in notes(log)


def test_canvas(read):
    log = read("""
        name,id,sis_id,section,submitted,attempt,"11: Add 2,
        and 2",1.0,12: A prime,2.0,13: Agree?,0.0,n correct,n incorrect,score
        Ann Lee,5,S5,A,2026-05-02 10:00:00 UTC,2,4,1.0,7,2.0,y,0.0,2,0,3.0
        Ann Lee,5,S5,A,2026-05-01 10:00:00 UTC,1,5,0.0,9,0.5,y,0.0,0,2,0.5
        Ann Lee,6,S6,A,2026-05-01 10:00:00 UTC,1,,0.0,2,2.0,y,0.0,1,1,2.0
        """)
    assert histories(log) == {"5": "11- 12- 11+ 12+", "6": "11- 12+"}
    assert [each.text for each in log.bank] == ["Add 2,\nand 2", "A prime"]
    assert [(a.response, a.score) for a in log.answers(0)[:2]] == [("5", 0), ("9", 0.25)]
    assert "'13', which is worth no points" in notes(log)


def test_facts_before_the_numbered_questions_are_no_marks(read):
    log = read("name,Tutored,Starter /1,Q1,Q2,Bonus\nAnn,yes,1,1,0,1\n")
    assert histories(log) == {"Ann": "Starter+ Q1+ Q2- Bonus+"}
    assert "set aside 'Tutored'" in notes(log)
    assert len(read("name,Starter,Q1,Q2\nPoints,2,1,1\nAnn,2,1,0\n")) == 3


def test_topics_named_like_a_summary(read, write):
    log = read("name,Mean,Mode,Range,Sum,Average\nAnn,1,1,0,2,0.67\nBo,0,1,0,1,0.33\n")
    assert histories(log) == {"Ann": "Mean+ Mode+ Range-", "Bo": "Mean- Mode+ Range-"}
    grid = write("item,Number,Mean,Maxima,Weight,Sum\nQ1,1,0,1,1,2\nQ2,0,1,0,1,1\n", "tags.csv")
    log = read("id,Q1,Q2\n1,1,0\n", exercises=grid)
    assert tags(log) == {"Q1": ("Number", "Maxima"), "Q2": ("Mean",)}


def test_key_and_marks_in_a_list_of_surnames(read):
    log = read("surname,Q1\nAli,1\nKey,0\nMarks,0\nWu,0\n")
    assert histories(log) == {"Ali": "Q1+", "Key": "Q1-", "Marks": "Q1-", "Wu": "Q1-"}


@pytest.mark.parametrize("row", ["Key", "Points"])
def test_margins_that_disagree_are_refused(read, refusal, row):
    text = f"name,Q1\n{row},2\nAnn,2\nBo,1\n{row},"
    assert "line 5: Q1 '4' differs from line 2" in refusal(f"{text}4\n")
    assert len(read(f"{text}2\n")) == 2


def test_one_id_under_two_names(read, write):
    first = write("id,name,Q1\n1,Ann,1\n2,Bo,0\n", "a.csv")
    quizzes = [first, write("id,name,Q1\n1,Bo,1\n", "b.csv")]
    with pytest.raises(InputError, match="line 2: '1' is both 'Ann' and 'Bo'"):
        read_log(quizzes)
    assert histories(read_log(quizzes, ignore=["id"]))["Bo"] == "a: Q1- b: Q1+"
    text = "email,name,Q1\nhome@x.org,Ann Lee,1\nhome@x.org,"
    assert "is both 'Ann Lee' and 'Bo Lee'" in notes(read(f"{text}Bo Lee,0\n"))
    assert "is both" not in notes(read(f"{text}ann,0\n"))


def test_a_quiz_column_tells_equal_marks_apart(read):
    assert len(read("id,quiz,Q1\n1,a,1\n2,a,0\n1,b,1\n2,b,0\n")) == 4


def test_a_copy_with_a_mark_changed_is_pointed_out(write):
    rows = "id,Q1\n1,1\n2,0\n3,1\n4,0\n5,"
    log = read_log([write(f"{rows}{mark}\n", f"{mark}.csv") for mark in (0, 1)])
    assert "has nearly the marks of" in notes(log)


def test_a_summary_of_the_other_tables_is_no_quiz(write):
    write("id,Q1\n1,1\n", "class/Fractions.csv")
    write("id,Q1\n1,0\n", "class/Ratios.csv")
    log = read_log(write("id,Fractions,Ratios\n1,100%,0%\n", "class/Overview.csv").parent)
    assert histories(log) == {"1": "Fractions: Q1+ Ratios: Q1-"}
    assert "summary" in notes(log)


def test_rows_of_topics_and_of_skills_both_count(read):
    log = read("name,Q1,Q2\nTopic,number,shape\nSkill,add,\nAnn,1,0\n")
    assert tags(log) == {"Q1": ("number", "add"), "Q2": ("shape",)}


def test_statistics_under_the_average_are_no_students(read):
    rows = "Ann,1,1\nMax,0,1\nAverage,0.5,\nMax,1,\nMin,0,\nStandard deviation,0.5,\nCount,2,\n"
    assert histories(read(f"name,Q1,Out of\n{rows}")) == {"Ann": "Q1+", "Max": "Q1-"}


def test_a_column_that_names_each_rows_quiz(read):
    expected, rows = {"Ann": "a: Q1+ b: Q1-"}, "Q1\nAnn,a,1\nAnn,b,0\n"
    assert histories(read(f"name,Test,{rows}")) == expected
    assert histories(read(f"name,Unit,{rows}", columns={"quiz": "Unit"})) == expected
    assert histories(read("name,Homework,Test\nAnn,1,0\n")) == {"Ann": "Homework+ Test-"}
    assert len(read("name,Homework,Q1\nAnn,done,1\nBo,late,0\n").bank) == 1


def test_responses_beside_score_columns_are_no_marks(read):
    log = read("Username,Total score,2+2?,2+2? [Score],2+2? [Feedback]\na,0.00 / 1,1,0.00 / 1,\n")
    assert histories(log) == {"a": "2+2?-"}
