"""A simulated class is written in each declared layout, and read back."""

import csv
import io
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whykt.records import read_log
from whykt.records.readers.layouts import LAYOUTS

# By layout: the columns before the questions, those of one question, and those after. A header
# and its cell are formats of the numbers `s` of a student and `q` of a question.
WHO = {"First name": "Pupil", "Last name": "N{s}", "Email": "p{s}@example.org"}
WHEN = "2026-03-02 09:1{s}:00"
SAMPLES = {
    "gradebook": (
        WHO,
        {"Q{q} given": "{said}", "Q{q} score": "{mark}", "Q{q} max": "2"},
        {"Total": "{total}"},
    ),
    "Moodle quiz grades": (
        {"Last name": "N{s}", "First name": "Pupil", "Email address": "p{s}@example.org"}
        | {"Status": "Finished", "Completed": WHEN, "Grade/10.00": "{tenths:.2f}"},
        {"Q. {q}a /2.00": "{mark:.2f}"},
        {},
    ),
    "Canvas student analysis": (
        {"name": "Pupil N{s}", "id": "{s}", "submitted": WHEN},
        {"70{q}: Why {q}?": "{said}", "2.0": "{mark}"},
        {"n correct": "{right}", "n incorrect": "{wrong}", "score": "{total}"},
    ),
    "Canvas New Quizzes student analysis": (
        {"Name": "Pupil N{s}", "ID": "{s}", "Submitted": WHEN},
        {"ItemID": "50{q}", "ItemType": "choice", "Why {q}?": "{said}"}
        | {"EarnedPoints": "{mark}", "Status": "Graded"},
        {"PointsPossible": "{whole}", "OverallScore": "{total}"},
    ),
    "Canvas gradebook": (
        {"Student": "N{s}, Pupil", "ID": "{s}", "Section": "A"},
        {"Lab {q} (700{q})": "{mark}"},
        {"Current Score": "{percent:.2f}"},
    ),
    "Gradescope assignment": (
        WHO
        | {
            "Total Score": "{total}",
            "Max Points": "{whole}",
            "Status": "Graded",
            "View Count": "1",
        },
        {"{q}: Part (2.0 pts)": "{mark}"},
        {},
    ),
    "Brightspace grades": (
        {"OrgDefinedId": "#00{s}"},
        {"Quiz {q} Points Grade <Numeric MaxPoints:2 Weight:10>": "{mark}"},
        {"End-of-Line Indicator": "#"},
    ),
    "Blackboard test results": (
        {"Username": "p{s}"},
        {"Question ID {q}": "Question ID {q}", "Question {q}": "Why {q}?", "Answer {q}": "{said}"}
        | {"Possible Points {q}": "2", "Auto Score {q}": "0", "Manual Score {q}": "{mark}"},
        {},
    ),
    "Blackboard Grade Center": (
        {"Username": "p{s}", "Total [Total Pts: up to 8 Score] |100": "{total}"},
        {"Lab {q} [Total Pts: 2 Score] |10{q}": "{mark}"},
        {},
    ),
    "ZipGrade": (
        {
            "QuizName": "Q",
            "StudentID": "{s}",
            "Earned Points": "{total}",
            "Possible Points": "{whole}",
        },
        {"Stu{q}": "{said}", "PriKey{q}": "A", "Points{q}": "{mark}", "Mark{q}": "C"},
        {},
    ),
    "Microsoft Forms": (
        {
            "ID": "9{s}",
            "Completion time": WHEN,
            "Email": "p{s}@example.org",
            "Total points": "{total}",
        },
        {"Why {q}?": "{said}", "Points - Why {q}?": "{mark}", "Feedback - Why {q}?": ""},
        {},
    ),
    "Google Forms": (
        {"Timestamp": WHEN, "Username": "p{s}", "Total score": "{total:.2f} / {whole}"},
        {"Why {q}?": "{said}", "Why {q}? [Score]": "{mark:.2f} / 2", "Why {q}? [Feedback]": "--"},
        {},
    ),
    "Google Forms responses": (
        {"Timestamp": WHEN, "Email Address": "p{s}@example.org", "Score": "{total} / {whole}"},
        {"Why {q}?": "{said}"},
        {},
    ),
}
# A row under the header, by its cell in the column that names students and under each question.
SECOND_ROWS = {
    "Canvas gradebook": ("Student", "Points Possible", "2"),
    "Google Forms responses": ("Email Address", "Key", "A"),
}


def written(layout, outcomes):
    """Each question is worth 2 points, and its key is A."""
    before, question, after = SAMPLES[layout]
    count = len(outcomes[0])
    parts = [(before, 0), *((question, q) for q in range(1, count + 1)), (after, 0)]
    columns = [(header, cell, q) for part, q in parts for header, cell in part.items()]
    rows = [[header.format(q=q) for header, _, q in columns]]
    if layout in SECOND_ROWS:
        place, label, value = SECOND_ROWS[layout]
        rows.append([label if header == place else value * bool(q) for header, _, q in columns])
    for s, own in enumerate(outcomes):
        right = sum(own)
        sums = {"s": s, "right": right, "wrong": count - right, "total": 2 * right}
        sums |= {"whole": 2 * count, "percent": 100 * right / count, "tenths": 10 * right / count}
        rows.append(
            [
                cell.format(q=q, mark=2 * own[q - 1], said="BA"[own[q - 1]], **sums)
                for _, cell, q in columns
            ]
        )
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def test_every_layout_has_a_sample():
    assert {layout.name for layout in LAYOUTS} == SAMPLES.keys() - {"gradebook"}


def classes(questions):
    return st.lists(
        st.lists(st.booleans(), min_size=questions, max_size=questions), min_size=1, max_size=6
    )


@pytest.mark.parametrize("layout", SAMPLES)
@settings(max_examples=12)
@given(st.integers(1, 4).flatmap(classes))
def test_a_class_reads_back_and_agrees_with_its_totals(layout, outcomes):
    with TemporaryDirectory() as folder:
        (path := Path(folder, "quiz.csv")).write_text(written(layout, outcomes), encoding="utf-8")
        log = read_log(path)
    [file], count = log.reading.files, len(outcomes)
    assert file.format == layout
    assert log.correct.reshape(count, -1).tolist() == outcomes
    assert len(log.bank) == len(outcomes[0])
    if not layout.startswith(("Brightspace", "Blackboard")):
        assert file.check.endswith(f"for {count} of {count} students")
