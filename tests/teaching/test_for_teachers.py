"""The commands of docs/for-teachers.md, as they are written. The app has its own tests."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from browser import embedded
from moodle import course_totals, download, grades

from whykt import InputError, read_log
from whykt.records.read import read_table

GUIDE = Path(__file__).parents[2] / "docs" / "for-teachers.md"
APP, REPORT, *OTHERS = re.findall(r"(?m)^whykt .+(?=\n```)", GUIDE.read_text(encoding="utf-8"))
# A command runs once as it is written. Its repeats are about files, so they use a cheaper model.
QUICK = " --model exercise-mean"
SHEET = "quizzes/report-questions.csv"


@pytest.fixture
def run(workdir, monkeypatch, whykt):
    """Types a command beside a folder of one quiz. The browser's address counts as output."""
    monkeypatch.setattr("webbrowser.open", lambda address: print(address) or True)
    download(Path("quizzes/MA7-Ratios-grades.csv"), grades(1))
    download(Path("quizzes/MA7 Grades.xlsx"), course_totals())

    return lambda command: whykt(*shlex.split(command)[1:])


def tag(sheet, concepts):
    """As Excel saves it in much of Europe."""
    table = pd.read_csv(sheet, sep=None, engine="python", encoding="utf-8-sig").assign(
        concepts=concepts
    )
    table.to_csv(sheet, sep=";", index=False, encoding="utf-8-sig")


def topics():
    return set(embedded("quizzes/report.html")["topics"])


def test_a_term_of_quizzes(run):
    printed = run(REPORT)
    assert Path("quizzes/report.html").resolve().as_uri() in printed
    assert "report-questions.csv" in printed
    assert topics() == {"Ratios"}

    download(Path("quizzes/MA7-Angles-grades.ods"), grades(2))
    assert "Quizzes: Angles; Ratios" in run(REPORT + QUICK)
    assert [path.name for path in Path("quizzes").glob("report*.csv")] == ["report-questions.csv"]
    tag("quizzes/report-questions.csv", ["Fractions", "Fractions; Percentages"] * 8)
    assert "fill in" not in run(REPORT + QUICK)
    assert topics() == {"Fractions", "Percentages"}

    download(Path("quizzes/MA7-Shapes-grades.xlsx"), grades(3))
    assert "report-questions.csv" in run(REPORT + QUICK)
    assert pd.read_csv(SHEET)["concepts"].count() == 16
    tag(SHEET, ["Area", "Fractions"] * 12)
    run(REPORT + QUICK)
    assert topics() == {"Area", "Fractions"}


def test_topics_given_after_the_first_quiz_stay_with_it(run):
    run(REPORT + QUICK)
    tag("quizzes/report-questions.csv", "Fractions")
    download(Path("quizzes/MA7-Angles-grades.csv"), grades(2))
    run(REPORT + QUICK)
    assert topics() == {"Fractions", "Angles"}


def sheets():
    return [path.name for path in Path("quizzes").glob("*questions*")]


def test_another_report_of_the_course_uses_the_same_sheet(run):
    run(REPORT + QUICK)
    run(OTHERS[0] + QUICK)
    tag(SHEET, ["Fractions", ""] * 4)
    run(OTHERS[0] + QUICK)
    tag(SHEET, ["", "Area"] * 4)
    run(REPORT + QUICK)
    assert (sheets(), topics()) == (["report-questions.csv"], {"Area", "Ratios"})


def test_a_new_quiz_with_an_old_name_leaves_the_old_tags_attached(run):
    run(REPORT + QUICK)
    tag(SHEET, "Fractions")
    download(Path("quizzes/MA7-Ratios-grades (1).csv"), grades(2))
    run(REPORT + QUICK)
    log = read_log("quizzes")
    first_week = log.exercise[log.time < log.time.min() + 86_400]
    assert {log.bank[code].concepts for code in first_week} == {("Fractions",)}
    assert [bool(each.concepts) for each in log.bank] == [True] * 8 + [False] * 8


def test_a_sheet_from_libreoffice_keeps_its_tags_and_the_teachers_column(run):
    shutil.copy(Path(__file__).with_name("libreoffice-questions.csv"), SHEET)
    download(Path("quizzes/MA7-Angles-grades.csv"), grades(2))
    run(REPORT + QUICK)
    assert topics() == {"Größen", "Fractions", "Angles"}
    sheet = pd.read_csv(SHEET)
    assert (len(sheet), sheet["concepts"][0], sheet["notes"][0]) == (16, "Größen; Fractions", "1/2")


@pytest.mark.parametrize(
    ("first", "second", "read"),
    [("A", "A", ("A",)), ("", "B", ("B",)), ("A", "B", None), ("A", "", None)],
)
def test_two_sheets_must_agree(run, first, second, read):
    for name, cell in ((SHEET, first), ("quizzes/report-questions-2.csv", second)):
        rows = f"Ratios: Q. 1,{cell},,,Ratios\nRatios: Q. 2,Z,,,Ratios\n"
        Path(name).write_text(f"exercise,concepts,text,answer,quiz\n{rows}")
    if read:
        assert read_log("quizzes").bank[0].concepts == read
    else:
        with pytest.raises(InputError, match=r"questions.csv tags 'Ratios: Q. 1'.*questions-2.csv"):
            read_log("quizzes")


def test_the_other_commands(run):
    printed = "".join(map(run, OTHERS))
    for command in OTHERS:
        run(command + QUICK if command.startswith("whykt report") else command)
    assert "Sam" not in str(embedded("quizzes/shared.html"))
    assert Path("quizzes/shared-key.csv").read_bytes().startswith(b"\xef\xbb\xbfshown_as")
    assert "Sam Åberg" in pd.read_csv("quizzes/shared-key.csv")["name"].tolist()
    [handout] = Path("handouts").glob("handout-Sam-Gallo-*.html")
    assert "Practise next" in handout.read_text("utf-8")
    assert "pupil6@school.example" in printed
    assert len(read_table("quizzes/mastery.xlsx")) == 8
