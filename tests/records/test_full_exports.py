"""The habits of whole exports and of teachers' sheets, which abridged samples leave out."""

import re

import pytest
from log_views import histories, notes, tags


def marks(log):
    """Each student's rights and wrongs, in order."""
    return ["".join(re.findall(r"\S([+-])(?= |$)", own)) for own in histories(log).values()]


def exercises(log):
    return sorted(each.id for each in log.bank)


def test_a_form_keeps_anonymous_students_and_drops_questions_with_no_points(read):
    log = read("""
        ID,Email,Total points,Your class,Points - Your class,Why?,Points - Why?
        1,anonymous,1,7b,,A,1
        2,anonymous,0,7c,,B,0
    """)
    assert (marks(log), exercises(log)) == (["+", "-"], ["Why?"])
    assert log.reading.files[0].check.endswith("2 of 2 students")


@pytest.mark.parametrize("title", ["Question", "Pick the correct answer", "Find the max 3"])
def test_a_form_may_give_its_questions_any_title_and_twice(read, title):
    question = f"{title},{title} [Score]"
    log = read(f"""
        Timestamp,Total score,Name,Name [Score],{question},{question}
        2026-03-02 09:00,1.00 / 2,Ann,-- / 0,A,1.00 / 1,B,0.00 / 1
    """)
    assert (marks(log), exercises(log)) == (["+-"], [title, f"{title} (2)"])


def test_zipgrade_papers_with_no_id_or_version(read):
    log = read("""
        QuizName,FirstName,LastName,StudentID,Key Version,Stu1,PriKey1,Points1
        R,Ann,Lee,0,A,A,A,1
        R,Bo,Roy,0,B,A,B,0
        R,,,0,,A,A,1
    """)
    assert (sorted(marks(log)), len(log.bank)) == (["+", "+", "-"], 2)


def test_zipgrade_with_points_alone(read):
    log = read("ZipGrade Id,Num Questions,Num Correct,Q1,Q2\n5,3,3,1,2\n6,3,1,1,0\n")
    assert histories(log) == {"5": "Q1+ Q2+", "6": "Q1+ Q2-"}


@pytest.mark.parametrize(
    "text",
    [
        """
        Username,Attempt #,Q #,Q Text,Answer,Answer Match,Score,Out Of
        ann,1,1,Choose,A,Checked,1,1
        ann,1,2,Choose,B,Checked,0,1
        """,
        """
        Username,Attempt #,Q #,Q Text,Answer,Answer Match,Score,Out Of
        ann,1,1,,A,Checked,1,1
        ann,1,2,,B,Checked,0,1
        """,
        """
        Question Number,Question,Player,Correct,Score (points)
        1 Quiz,Which flag?,ann,1,900
        2 Quiz,Which flag?,ann,0,0
        """,
        """
        Username,Question ID,Question,Answer,Possible Points,Auto Score,Manual Score
        ann,Question ID 1,Why?,A,2,0,2
        ann,Question ID 2,Why?,B,2,0,
        """,
        """
        Username,Question ID 1,Question 1,Possible Points 1,Auto Score 1,Question 2,Auto Score 2
        ann,Question ID 1,Why?,1,1,Why?,0
        """,
        """
        Name,SID,Exam,Exam - Max Points,Attendance,Attendance - Max Points
        Ann,5,9,10,1,10
        """,
        """
        Student,ID,Section,Essay (701),Lab (702)
        Points Possible,,,5,5
        Ann,1,A,complete,incomplete
        """,
        """
        Username,A Points Grade <PassFail MaxPoints:2>,B Points Grade <Numeric MaxPoints:2>,{}
        #ann,2,0,#
        """.format("End-of-Line Indicator"),
        """
        Name,Total Score,Max Points,Status,1: a (2.0 pts),2: b (2.0 pts),3: c (2.0 pts)
        Ann,2,6,Ungraded,2,0,
        """,
    ],
)
def test_an_export_has_one_right_and_one_wrong_answer(read, text):
    log = read(text)
    assert (marks(log), len(set(log.exercise))) == (["+-"], 2)


@pytest.mark.parametrize(
    "text",
    [
        "name,Q1,Q2,Part A,Q3\nAnn,1,1,2,0\nBo,0,1,1,1",
        "name,Q1 /1,Q2 /1,Q3 /2,Exam /4\nAnn,1,1,0,2\nBo,0,1,2,3",
        "name,Q1,Subtotal,Q2,Q3,Subtotal\nAnn,1,1,1,0,1\nBo,0,0,1,1,2",
        "name,Q1,Q2,Total,Q3,Total\nAnn,1,1,2,0,0\nBo,0,1,1,1,1",
        "name,Q1,Q2,Q3,Late penalty,Total\nAnn,1,1,0,-1,1\nBo,0,1,1,-2,0",
        "name,Q1,Q2,Q3,Grade (10)\nAnn,1,1,0,5\nBo,0,1,1,4",
        "name,Q1,Q2,Q3,Total\nAnn,1,1,0,0\nBo,0,1,1,0",
        "name,1(a),2,Q3 Fractions\nAnn,1,1,0\nBo,0,1,1",
        "name,Q1,Q1_rt,Q2,Q2 confidence,Q3\nAnn,1,3.5,1,1,0\nBo,0,9,1,0,1",
        "name,Q1（2分）,Q2（2分）,Q3（2分）\nAnn,2,2,0\nBo,0,2,2",
        "name,Q1,Q2,Q3\nAnn,✓,✓,x\nBo,X,✓,✓",
        "name,Q1,Q2,Q3\nFull marks,2,2,2\nAnn,2,2,0\nBo,0,2,2",
        "name,Q1,Q2,Q3\nAnn,1,1,0\nBo,0,1,1\np-value,0.5,1,0.5\nSD,0.5,0,0.5",
        "name,Q1,Q2,Q3,Total,%\nAnn,1,1,,2,67\nBo,,1,1,2,67",
        "name,Q1,Q2,Q3\nMax,2,2,2\nAnn,2,2,0\nBo,0,2,2\nTotal,2,4,2",
        "id,Q1_answer,Q1_correct,Q2,Q2 correct,Q3,Q3 correct\n1,A,1,B,1,T,F\n2,C,0,B,1,F,F",
    ],
)
def test_a_sheet_has_three_questions_and_two_students(read, text):
    assert marks(read(text)) == ["++-", "-++"]


def test_a_total_may_take_a_penalty_for_guessing(read):
    log = read("name,Q1,Q2,Q3,Total\nKey,A,B,C,\nAnn,A,B,C,3\nBo,A,B,D,1.75\nCy,A,D,D,0.5\n")
    assert "less 0.25 for a wrong answer, for 3 of 3" in log.reading.files[0].check


@pytest.mark.parametrize("code", [".", "missing", "EX"])
def test_a_code_is_no_answer_under_a_key(read, code):
    assert marks(read(f"name,Q1,Q2\nSolution,A,B\nAnn,A,{code}\nBo,B,B\n")) == ["+", "-+"]


def test_a_penalty_of_one_mark_gets_a_fix_that_works(read, refusal):
    text = "name,Q1,Q2,Total\nAnn,1,-1,0\nBo,1,1,2\n"
    assert "--max-score Q1=1,Q2=1" in refusal(text)
    assert "took penalties" in notes(read(text, max_score={"Q1": 1, "Q2": 1}))


def test_a_gradebook_takes_named_columns_of_the_exercises(read, write):
    options = {"exercises": write("Nr,Thema\nQ1,add\nQ2,sub\n", "items.csv")}
    log = read("name,Q1,Q2\nAnn,1,0\n", columns={"exercise": "Nr", "concepts": "Thema"}, **options)
    assert tags(log) == {"Q1": ("add",), "Q2": ("sub",)}


def test_a_q_matrix_needs_no_header(read, write):
    log = read("name,Q1,Q2,Q3\nAnn,1,0,1\n", exercises=write("1,0,0\n0,1,0\n0,0,1\n", "q.csv"))
    assert tags(log) == {f"Q{n}": (f"concept {n}",) for n in (1, 2, 3)}
