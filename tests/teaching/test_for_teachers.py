"""docs/for-teachers.md, followed step by step with its commands as they are written."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from browser import embedded
from moodle import course_totals, download, grades

from whykt.records.read import read_table

GUIDE = Path(__file__).parents[2] / "docs" / "for-teachers.md"
REPORT, *OTHERS = re.findall(r"(?m)^whykt .+(?=\n```)", GUIDE.read_text(encoding="utf-8"))
# A command runs once as it is written. Its repeats are about files, so they use a cheaper model.
QUICK = " --model exercise-mean"


@pytest.fixture
def run(workdir, monkeypatch, whykt):
    """Types a command beside a folder of one quiz. The browser's address counts as output."""
    monkeypatch.setattr("webbrowser.open", lambda address: print(address) or True)
    download(Path("quizzes/MA7-Ratios-grades.csv"), grades(1))
    download(Path("quizzes/MA7 Grades.xlsx"), course_totals())

    return lambda command: whykt(*shlex.split(command)[1:])


def tag(sheet, concepts):
    """As Excel saves it in much of Europe."""
    table = pd.read_csv(sheet).assign(concepts=concepts)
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
    assert "report-questions-2.csv" in run(REPORT + QUICK)
    assert pd.read_csv("quizzes/report-questions-2.csv")["concepts"].count() == 16
    tag("quizzes/report-questions-2.csv", ["Area", "Fractions"] * 12)
    run(REPORT + QUICK)
    assert topics() == {"Area", "Fractions"}


def test_topics_given_after_the_first_quiz_stay_with_it(run):
    run(REPORT + QUICK)
    tag("quizzes/report-questions.csv", "Fractions")
    download(Path("quizzes/MA7-Angles-grades.csv"), grades(2))
    run(REPORT + QUICK)
    assert topics() == {"Fractions", "Angles"}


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
