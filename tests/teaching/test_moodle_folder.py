"""A teacher's folder: Moodle's downloads, other files, and whykt's own outputs."""

import json
from pathlib import Path

import pandas as pd
import pytest
from moodle import LANGUAGES, course_totals, download, grades, responses, scores

from whykt.records import InputError, read_log

FOLDER = Path("quizzes")

pytestmark = pytest.mark.usefixtures("workdir")


def two_quizzes(language="en", suffix="csv"):
    """The later quiz comes first by name."""
    download(FOLDER / f"MA7-Ratios-grades.{suffix}", grades(1, language))
    download(FOLDER / f"MA7-Angles-grades.{suffix}", grades(2, language))


def assert_two_quizzes(log):
    assert (len(log.students), len(log)) == (8, 2 * 63)
    assert log.names["pupil0@school.example"] == "Sam Åberg"
    own = log.answers(log.student_code("pupil1@school.example"))
    assert [each.exercise.id for each in own[7:9]] == ["Ratios: Q. 8", "Angles: Q. 1"]
    assert [2 * each.score for each in own] == [*scores(1)[1], *scores(2)[1]]
    assert log.time.max() == pd.Timestamp("2026-03-09 09:27", tz="UTC").timestamp()


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "ods"])
@pytest.mark.parametrize("language", LANGUAGES)
def test_every_language_and_format_reads_alike(language, suffix):
    two_quizzes(language, suffix)
    assert_two_quizzes(read_log(FOLDER))


@pytest.mark.parametrize(
    ("file", "quiz"),
    [
        ("MA7-Week 2 - Angles-Bewertung (1)", "Week 2 - Angles"),
        ("MA-7-Angles-grades", "MA-7-Angles"),
        ("week-2-angles", "week-2-angles"),
    ],
)
def test_a_quiz_is_named_from_its_file(file, quiz):
    assert read_log(download(FOLDER / f"{file}.csv", grades(1))).bank[0].quiz == quiz


def test_dates_in_an_unknown_language_leave_the_files_order():
    rows = [[cell.replace("März", "Blorp") for cell in row] for row in grades(1, "de")]
    log = read_log(download(FOLDER / "quiz.csv", rows))
    assert (len(log), log.clock) == (63, "order")
    assert "can't read the date '2. Blorp 2026" in str(log.reading.notes[0])


def test_other_downloads_are_set_aside_and_a_second_one_counts_once():
    two_quizzes()
    download(FOLDER / "MA7-Ratios-grades (1).xlsx", grades(1, "de"))
    other_downloads = {
        "MA7-Ratios-responses.csv": responses(1),
        "MA7-Algebra-grades.csv": [row[:8] for row in grades(3, "es")],
        "MA7 Grades.xlsx": course_totals(),
        "trip.csv": [["Name", "Paid"], ["Sam Gallo", "yes"], ["Sam Brandt", "no"]],
        "empty.csv": [],
    }
    for name, rows in other_downloads.items():
        download(FOLDER / name, rows)
    log = read_log(FOLDER)
    assert_two_quizzes(log)
    told = [str(note) for note in log.reading.notes if "set aside" in str(note)]
    assert [name for name in other_downloads if not any(name in note for note in told)] == []


def test_a_teachers_own_marks_count_beside_moodles():
    two_quizzes()
    download(FOLDER / "paper.csv", [["Name", "Q1 /2", "Q2 /2"], ["Sam Gallo", "1", "2"]])
    log = read_log(FOLDER)
    assert (len(log.students), len(log)) == (8, 2 * 63 + 2)


@pytest.mark.parametrize("rows", [responses(1), [row[:8] for row in grades(1, "fr")]])
def test_the_wrong_download_says_which_to_take(rows):
    download(FOLDER / "quiz.csv", rows)
    with pytest.raises(InputError, match=r"quiz.csv: .* set 'Marks for each question' to Yes"):
        read_log(FOLDER)


def test_no_output_in_the_folder_changes_or_stops_the_next_run(whykt):
    two_quizzes()
    quick = "--model exercise-mean"
    commands = [
        f"report quizzes --hide-names --handouts quizzes/pages --out quizzes/report.html {quick}",
        "mastery quizzes --out quizzes/mastery.xlsx",
        "mastery quizzes --latest --out quizzes/now.csv",
        "convert quizzes --out quizzes/log.csv",
        f"evaluate quizzes --predictions quizzes/predictions.csv --folds 2 {quick}",
        "compare quizzes --model majority,exercise-mean --folds 2 --out quizzes",
        f"trace quizzes --all --select recent --out quizzes/traces.jsonl {quick}",
    ]
    listings = []
    for _ in range(2):
        for command in commands:
            whykt(command)
        assert_two_quizzes(read_log(FOLDER))
        listings.append(sorted(FOLDER.rglob("*")))
    assert listings[0] == listings[1]
    download(FOLDER / "MA7-Shapes-grades.csv", grades(3))
    assert json.loads(whykt("convert quizzes --json"))["answers"] == 3 * 63
    assert "this is an input file" in whykt(
        "mastery quizzes --out quizzes/MA7-Shapes-grades.csv", code=2
    )


def test_a_conversion_is_passed_over_but_a_retake_is_not(whykt):
    header = ["student", "exercise", "correct"]
    download(FOLDER / "a.csv", [header, ["s", "q", 0], ["s", "r", 1], ["s", "q", 0]])
    download(FOLDER / "b.csv", [header, ["s", "q", 0], ["s", "r", 1]])
    download(FOLDER / "c.csv", [header, ["s", "q", 1]])
    assert len(read_log(FOLDER)) == 6
    for _ in range(2):
        whykt("convert quizzes --out quizzes/all.csv")
    assert len(read_log(FOLDER)) == len(pd.read_csv(FOLDER / "all.csv")) == 6
