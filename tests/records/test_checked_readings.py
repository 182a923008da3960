"""Totals, plans, keys, blanks and repeated rows."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from log_views import histories, notes, tags

from whykt import Tracer, evaluate
from whykt.records import InputError, read_log
from whykt.records.readers.answer_keys import mark_of
from whykt.teaching.report import render_report

pytestmark = pytest.mark.usefixtures("workdir")


def check(log):
    return log.reading.files[-1].check


@pytest.mark.parametrize(
    ("header", "totals"),
    [
        ("Total", "6 3 1"),
        ("Total /10", "10 5 1.67"),
        ("Percent", "100 50 17"),
        ("Score", "100% 50% 16.7%"),
        ("Total", "6/6 3/6 1/6"),
        ("Num correct", "2 0 0"),
        ("Total", "18 9 3"),
    ],
)
def test_a_total_in_any_form_is_checked(read, header, totals):
    rows = zip("abc", ("2,4", "1,2", "0,1"), totals.split(), strict=True)
    log = read(f"name,Q1 /2,Q2 /4,{header}\n" + "\n".join(map(",".join, rows)))
    assert check(log).endswith("for 3 of 3 students")


def test_weights_are_allowed_for(read):
    marks = [(a, b, c) for a in (0, 1) for b in (0, 1) for c in (0, 1)]
    rows = [f"s{n},{a},{b},{c},{a + 2 * b + 5 * c}" for n, (a, b, c) in enumerate(marks)]
    assert "a weight for each question" in check(read("\n".join(["id,Q1,Q2,Q3,Total", *rows])))


def test_a_reading_that_disagrees_is_never_silent(read, refusal, caplog):
    text = "name,Q1,Q2,Total\nAnn,1,1,{}\nBo,1,0,{}\nCy,0,1,{}\n"
    assert "line 2: Total '0' is not what the marks give, 2" in refusal(text.format(0, 2, 2))
    assert not caplog.text
    read(text.format(0, 2, 2), ignore=["Total"])
    assert "for 0 of 3 students" in caplog.text
    read(text.format(2, 1, 0))
    assert "for 2 of 3 students: line 4" in caplog.text
    caplog.clear()
    assert len(read(text.format(2, 1, 1), ignore=["Q2"])) == 3
    assert not caplog.text


def test_an_unknown_column_is_a_question_only_on_evidence(read):
    text = "name,Q1,Q2,Late,Total\nAnn,1,1,1,{}\nBo,1,0,0,1\nCy,0,0,1,{}\n"
    assert len(read(text.format(2, 0)).bank) == 2
    assert len(read(text.format(3, 1)).bank) == 3
    assert "set aside 'Late'" in notes(read("name,Q1,Q2,Late\nAnn,1,1,1\n"))
    log = read("name,Add,Late,Take,Total\nAnn,1,1,1,2\nBo,1,0,0,1\nCy,0,1,0,0\n")
    assert [each.id for each in log.bank] == ["Add", "Take"]


@pytest.mark.parametrize(
    ("text", "option", "right"),
    [
        ("id,Q1,Q2,Total\na,1,99,1\nb,99,0,0\nc,1,1,2\n", "--missing=99", 3),
        ("id,Q1,Q2\na,2,5\nb,0,1\n", "--max-score Q1=2,Q2=5", 2),
    ],
)
def test_a_refusal_suggests_only_what_works(whykt, text, option, right):
    Path("quiz.csv").write_text(text)
    message = " ".join(whykt("convert quiz.csv", code=2).split())
    assert option in message
    assert len(re.findall("--m", message)) == 1
    assert json.loads(whykt("convert quiz.csv --json", *shlex.split(option)))["right"] == right


def test_a_corrected_plan_reads_every_file_of_its_kind(whykt):
    Path("a.csv").write_text("Nr,Wer,Eins,Zwei,Alles\n1,Ann,1,4,5\n2,Bo,0,1,1\n")
    Path("b.csv").write_text("Nr,Wer,Eins,Zwei,Q3,Alles\n1,Bo,1,3,0,4\n")
    Path("a.csv").write_text(Path("a.csv").read_text().replace("Wer", "Name"))
    Path("b.csv").write_text(Path("b.csv").read_text().replace("Wer", "Name"))
    assert "plan.json" in whykt("convert a.csv --layout plan.json", code=2)
    plan = json.loads(Path("plan.json").read_text())
    columns = {each["header"]: each for each in plan["tables"][0]["columns"]}
    columns["Zwei"]["maximum"], columns["Alles"]["use"] = 4, "total"
    Path("plan.json").write_text(json.dumps(plan))
    log = read_log(["a.csv", "b.csv"], layout="plan.json")
    assert histories(log)["Bo"] == "a: Eins- a: Zwei- b: Eins+ b: Zwei+ b: Q3-"
    printed = " ".join(whykt("convert a.csv --layout plan.json").split())
    for told in ("Zwei: marks = Zwei, out of 4", "2 of 2 students", "As read, Ann has: Eins right"):
        assert told in printed
    columns["Alles"]["use"] = "sum"
    Path("plan.json").write_text(json.dumps(plan))
    assert "no use 'sum'" in whykt("convert a.csv --layout plan.json", code=2)


def test_a_plan_corrects_a_log_with_a_row_an_answer(whykt):
    Path("log.csv").write_text("student,exercise,correct,retry\na,e,0,1\n")
    whykt("convert log.csv --layout plan.json")
    text = Path("plan.json").read_text()
    text = text.replace('"use": "unused"', '"use": "x"').replace(
        '"use": "correct"', '"use": "unused"'
    )
    Path("plan.json").write_text(text.replace('"x"', '"correct"'))
    assert histories(read_log("log.csv", layout="plan.json")) == {"a": "e+"}


@pytest.mark.parametrize(
    ("response", "key", "mark"),
    [
        ("False", "F", 1),
        ("yes", "Y", 1),
        ("C; B", "B,C", 1),
        ("BC", "C and B", 1),
        ("B", "B,C", 0),
        ("BAD", "DAB", 0),
        ("b", "A or B", 1),
        ("0,50", ".5", 1),
        ("0011", "11", 0),
        ("None", "B", 0),
        ("Na", "K", 0),
        ("NA", "NA", 1),
        ("NA", "B", np.nan),
        ("absent", "B", np.nan),
    ],
)
def test_marks_by_a_key(response, key, mark):
    assert mark_of(response, key) == pytest.approx(mark, nan_ok=True)


def test_a_key_makes_cells_responses_unless_the_sheet_is_marked(read, write):
    keys = write("exercise,answer\nQ1,0\nQ2,No\n", "keys.csv")
    assert histories(read("id,Q1,Q2\na,0,No\nb,1,NA\n", exercises=keys)) == {
        "a": "Q1+ Q2+",
        "b": "Q1-",
    }
    keys = write("exercise,answer\nQ1,B\nQ2,1\n", "keys.csv")
    assert histories(read("id,Q1,Q2\na,1,0\nb,0,1\n", exercises=keys))["a"] == "Q1+ Q2-"


def test_each_version_has_its_own_key_and_exercises(read, refusal):
    text = "name,Version,Q1,Q2\nKey,1,A,B\nKey,2,B,A\nTopic,,add,sub\nAnn,1,A,A\nBo,2,B,A\n"
    log = read(text)
    assert histories(log) == {"Ann": "log 1: Q1+ log 1: Q2-", "Bo": "log 2: Q1+ log 2: Q2+"}
    assert "absent" not in notes(log)
    assert "Say which version" in refusal(f"{text}Cy,,A,B\n")


def test_blanks_earn_nothing_only_where_the_file_or_the_user_says_so(read):
    text = "name,Q1,Q2,Q3,{}\nAnn,1,,,{}\nBo,1,0,,{}\nCy,,,,\nDi,0,excused,,0\n"
    unsettled = read(text.format("Total", 1, 1))
    assert histories(unsettled) == {"Ann": "Q1+", "Bo": "Q1+ Q2-", "Di": "Q1-"}
    assert unsettled.reading.blanks["Ann"] == 2
    for log in (
        read(text.format("Percent", 33, 33)),
        read(text.format("Total", 1, 1), blank="wrong"),
    ):
        assert histories(log) == {"Ann": "Q1+ Q2-", "Bo": "Q1+ Q2-", "Di": "Q1-"}
        assert [each.skipped for each in log.answers(0) + log.answers(1)] == [
            False,
            True,
            False,
            False,
        ]
    assert len(read(text.format("Percent", 33, 33), blank="unanswered")) == 4
    long = "student,exercise,correct\na,e,\na,f,NA\na,g,1\n"
    assert [(e.correct, e.skipped) for e in read(long, blank="wrong").answers(0)] == [
        (False, True),
        (True, False),
    ]


def test_a_skipped_question_is_called_so_and_a_blank_is_counted(read):
    text = "name,Q1,Q2\nAnn,1,\nBo,1,0\nCy,0,1\n"
    trace = Tracer(read(text, blank="wrong"), select="recent", store=False).trace("Ann", "Q1")
    assert trace.interpretations[-1].sentence == "#2 was skipped, and earned nothing."
    page = render_report(read(text), numbers={"Ann": 7, "Bo": 1, "Cy": 2}, model="irt").html
    assert "Student 7</bdi></a> left 1 blank" in page


def test_canvas_pictures_are_answers_and_unmarked_essays_are_not(read):
    log = read("""
        name,id,1: Which picture?,1,2: Explain,2,n correct,n incorrect,score
        Ann,1,,1,Because,0,2,0,1
        Bo,2,,0,,0,0,2,0
        """)
    assert histories(log) == {"1": "1+", "2": "1- 2-"}
    assert [each.skipped for each in log.answers(1)] == [False, True]


def test_questions_that_blackboard_shuffles_go_by_their_text(read):
    group = "Question ID {0},Question {0},Answer {0},Possible Points {0},Auto Score {0}"
    rows = "a,x,Why?,p,1,1,x,How?,q,1,0\nb,x,How?,p,1,1,x,Why?,q,1,0\n"
    log = read(f"Username,{group.format(1)},{group.format(2)}\n{rows}")
    assert histories(log) == {"a": "Why?+ How?-", "b": "Why?- How?+"}


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        (
            "log.csv",
            "Username,Attempt #,Q #,Q Text,Answer,Answer Match,Score,Out Of\n"
            "a,1,1,Why?,p,UnChecked,0,2\na,1,1,Why?,q,Checked,0,2\na,1,2,How?,q,Checked,2,2\n",
            [("Why?", False, "q"), ("How?", True, "q")],
        ),
        (
            "log.csv",
            "QuestionId,UserId,AnswerId,IsCorrect,CorrectAnswer,AnswerValue\n5,a,1,0,2,3\n",
            [("5", False, "3")],
        ),
        (
            "log.csv",
            "Question,Correct Answers,Player,Answer,Correct,Score (points)\n"
            "Why?,p,a,p,1,900\nFun?,,a,yes,0,0\n",
            [("Why?", True, "p")],
        ),
        (
            "log.tsv",
            "Anon Student Id\tProblem Name\tStep Name\tAttempt At Step\tOutcome\n"
            "a\tp\tx\t1\tHINT\na\tp\tx\t2\tCORRECT\n",
            [("p / x", False, None)],
        ),
        (
            "log.json",
            '[{"user_id": "a", "logs": [{"exer_id": 5, "score": 1.0, "knowledge_code": [3]}]}]',
            [("5", True, None)],
        ),
        (
            "windows.csv",
            'uid,questions,responses,selectmasks\na,"1,2,-1","1,0,-1","-1,1,-1"\n'
            'a,"1,2,3","1,0,1","-1,-1,1"\n',
            [("1", True, None), ("2", False, None), ("3", True, None)],
        ),
    ],
)
def test_other_systems_logs(read, name, text, expected):
    answers = read(text, name).answers(0)
    assert [(each.exercise.id, each.correct, each.response) for each in answers] == expected


def test_one_sheet_of_a_workbook():
    with pd.ExcelWriter("book.xlsx") as book:
        for name, mark in (("Mon", 0), ("Tue", 1)):
            pd.DataFrame({"name": ["Ann"], "Q1": mark}).to_excel(book, sheet_name=name, index=False)
    assert histories(read_log("book.xlsx", sheet="tue")) == {"Ann": "Q1+"}
    with pytest.raises(InputError, match=r"no sheet 'Wed'. Choose from: Mon, Tue"):
        read_log("book.xlsx", sheet="Wed")


def test_concepts_of_an_exercises_file(read, write, caplog):
    log, listed = "id,Q1,Q2\na,1,0\n", write("exercise,Strand\nQ1,Sums.\nQ2,NA;sums\n", "ex.csv")
    read(log, exercises=listed)
    assert "--columns concepts='Strand'" in caplog.text
    named = read(log, exercises=listed, columns={"concepts": "Strand"})
    assert tags(named) == {"Q1": ("sums",), "Q2": ("sums",)}
    assert tags(read(log, exercises=write("a,b\n0,1\n1,1\n", "q.csv"))) == {
        "Q1": ("b",),
        "Q2": ("a", "b"),
    }
    with pytest.raises(InputError, match="3 rows for the log's 2"):
        read(log, exercises=write("a,b\n0,1\n1,1\n1,0\n", "q.csv"))


def test_a_failed_encoding_is_not_suggested(write):
    with pytest.raises(InputError, match=r"not cp1252 text.*--encoding utf-8"):
        read_log(
            write("student,exercise,correct\n\x81,e,1\n", encoding="latin-1"), encoding="cp1252"
        )


def coin_flips(students=40, answers=30):
    rows = pd.MultiIndex.from_product(
        [range(students), range(answers)], names=["student", "exercise"]
    )
    return rows.to_frame(index=False).assign(
        correct=np.random.default_rng(0).integers(2, size=len(rows))
    )


def test_repeated_rows_are_no_second_attempts():
    flips = coin_flips()
    twice = flips.loc[flips.index.repeat(2)].reset_index(drop=True)
    by_concept = twice.assign(skill=["a", "b"] * len(flips), log_id=twice.index)
    timed = by_concept.assign(time=1.7e9 + 60 * (twice.index // 2))
    for frame in (twice, pd.concat([flips, flips], ignore_index=True), by_concept, timed):
        assert read_log(frame).correct.tolist() == flips["correct"].tolist()
    assert len(read_log(twice.iloc[1:])) == len(twice) - 1


@pytest.mark.parametrize("apart", [True, False])
def test_copies_of_students_stay_out_of_each_others_fits(apart):
    flips = coin_flips(20)
    copies = flips[flips["student"] < 10].assign(student=lambda frame: frame["student"] + 100)
    logs = (flips, copies) if apart else (pd.concat([flips, copies], ignore_index=True),)
    result = evaluate(*logs, model="exercise-mean")
    assert result["auc"] < 0.55
    assert f"{10 if apart else 20} of the students predicted have a copy" in " ".join(
        result["notes"]
    )


@pytest.mark.parametrize("rating", ["Level /9", "Rank /9", "Attendance (10)", "Note /20", "Nota"])
def test_a_rating_is_no_question_even_with_a_maximum(read, rating):
    log = read(f"name,Q1 /2,Q2 /3,{rating}\nAnn,2,3,7\nBo,1,2,5\nCy,0,1,4\n")
    assert [each.id for each in log.bank] == ["Q1", "Q2"]


@pytest.mark.parametrize("marks", ["7 5 4", "20 12 4"])  # the second is in proportion to the total
def test_a_column_that_the_totals_leave_out_is_no_question(read, caplog, marks):
    text = "name,Q1 /2,Q2 /3,Total,Conduct /20\nAnn,2,3,5,{}\nBo,1,2,3,{}\nCy,0,1,1,{}\n"
    assert [each.id for each in read(text.format(*marks.split())).bank] == ["Q1", "Q2"]
    assert "set aside 'Conduct', which the file's totals leave out" in caplog.text


def test_a_named_question_that_the_totals_count_stays(read):
    log = read("name,Q1 /2,Q2 /3,Number /9,Total\nAnn,2,3,7,12\nBo,1,2,5,8\nCy,0,1,4,5\n")
    assert [each.id for each in log.bank] == ["Number", "Q1", "Q2"]


@pytest.mark.parametrize(
    "head",
    [
        "Name,Aufgabe 1 (2 P),Aufgabe 2 (4 P),Punkte",
        "Nombre,Pregunta 1 (2 puntos),Pregunta 2 (4 puntos),Total",
        "Name,Q1,Q2,Total\n,2,4,6",
    ],
)
def test_full_marks_as_teachers_write_them(read, head):
    log = read(f"{head}\nAnn,2,3,5\nBo,1,2,3\nCy,0,1,1\n")
    assert log.score.tolist() == [1, 0.75, 0.5, 0.5, 0, 0.25]
    assert check(log).endswith("for 3 of 3 students")


@pytest.mark.parametrize("row", [",12,1,1", ",12,2,2"])
def test_an_unnamed_first_row_that_may_be_a_student_is_refused(refusal, row):
    last = "Bo,11,1,1" if row.endswith("1") else "Bo,11,3,1"
    assert "line 2: Name '' is blank" in refusal(f"Name,Age,Q1,Q2\n{row}\nAnn,11,1,0\n{last}\n")


@pytest.mark.parametrize(
    "text",
    [
        "Name,Q1,Q2\nAnn,1,1\nBo,1,0\nCy,0,1\n% of class,67%,67%\n",
        "Name,Q1 /4,Q2 /4\nAnn,4,3\nBo,3,0\nCy,1,4\nYear 8,2.7,2.3\n",
        "Name,Q1,Q2\nWeight,2,3\nAnn,1,1\nBo,1,0\nCy,0,1\n",
        "Name,Q1,Q2\nStandard,6.RP.1,6.RP.2\nAnn,1,1\nBo,1,0\nCy,0,1\n",
        "Name,Q1,Conf1,Q2,Conf2\nAnn,1,1,1,0\nBo,1,0,0,1\nCy,0,1,1,1\n",
        "Name,Premium,Ratios,Area,Retake\nAnn,N,1,1,no\nBo,Y,1,0,yes\nCy,N,0,1,yes\n",
        "Name,IEP,Ratios,Area,Pass\nAnn,0,1,1,1\nBo,1,1,0,0\nCy,0,0,1,0\n",
        "Name,pre_1,post_1,pre_total,Part B total\nAnn,1,1,1,1\nBo,1,0,1,0\nCy,0,1,0,1\n",
        "Name,Ratios,Area,Number of correct answers\nAnn,1,1,2\nBo,1,0,1\nCy,0,1,1\n",
        "name,question,score,max\nAnn,a,1,1\nAnn,b,1,1\nAnn,Total,2,2\nBo,a,1,1\nBo,b,0,1\n"
        "Bo,Total,1,2\nCy,a,0,1\nCy,b,1,1\nCy,Total,1,2\n",
    ],
)
def test_what_stands_around_the_marks_is_no_student_or_question(read, text):
    log = read(text)
    assert list(log.students) == ["Ann", "Bo", "Cy"]
    assert (len(log.bank), len(log), log.correct.sum()) == (2, 6, 4)


@pytest.mark.parametrize("rows", ["4,4 0,0 2,2 2,2", "3.1,2.2 1.3,0.4 2.2,1.3 2.2,1.3"])
def test_a_last_student_who_is_just_average_stays(read, rows):
    lines = map(",".join, zip("abcd", rows.split(), strict=True))
    assert len(read("\n".join(["name,Q1 /4,Q2 /4", *lines])).students) == 4


@pytest.mark.parametrize("corner", ["", "Question"])
def test_a_sheet_with_a_row_a_question_is_refused(refusal, corner):
    said = refusal(f"{corner},Ann,Bo,Cy\nQ1,1,1,0\nQ2,1,0,1\nTotal,2,1,1\n")
    assert "its rows are questions, such as 'Q1'" in said
