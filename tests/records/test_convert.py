"""Writing a log, and reading it back."""

import csv
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from log_views import content

from whykt.records import InputError, convert, read_log
from whykt.records.export import write_csv, write_xlsx

AWKWARD = [
    "007",
    "7",
    "NA",
    "=1+1",
    "'=1",
    "-",
    "-5",
    "@a",
    "a;b",
    "a\\",
    'say "x"',
    "a,b",
    "a\nb",
    "a\rb",
    "李",
]
TEXT = st.sampled_from(AWKWARD) | st.text(
    st.characters(exclude_categories=["C", "Z"]), min_size=1, max_size=6
)
TIMES = [st.none(), st.integers(1, 4), st.integers(17 * 10**11, 17 * 10**11 + 2000)]


@st.composite
def frames(draw):
    students, exercises = (
        st.sampled_from(draw(st.lists(TEXT, min_size=1, max_size=3))) for _ in "se"
    )
    row = {
        "student": students,
        "exercise": exercises,
        "correct": st.booleans(),
        "concepts": st.lists(TEXT, max_size=2),
        draw(st.sampled_from(["time", "order"])): draw(st.sampled_from(TIMES)),
        "attempt": st.integers(1, 2),
        "score": st.none() | st.floats(0, 1),
        "duration": st.none() | st.integers(0, 10**6).map(lambda ms: ms / 1000),
        "response": st.none() | TEXT,
        "Tutor says": st.none() | TEXT,
    }
    return pd.DataFrame(draw(st.lists(st.fixed_dictionaries(row), min_size=1, max_size=8)))


EVERY_AWKWARD_TEXT = pd.DataFrame(
    dict.fromkeys(("student", "exercise", "response", "Tutor says"), AWKWARD)
).assign(correct=True, concepts=[[text] for text in AWKWARD])


@settings(max_examples=15)
@example(frame=EVERY_AWKWARD_TEXT, text="".join(AWKWARD))
@given(frame=frames(), text=TEXT)
def test_round_trip(tmp_path_factory, frame, text):
    folder = tmp_path_factory.mktemp("trip")
    exercises = pd.DataFrame({"exercise": frame["exercise"][:1], "text": text, "answer": text})
    described, bare = read_log(frame, exercises=exercises), read_log(frame)
    for suffix in (".csv", ".tsv.gz", ".xlsx", ".parquet", ".jsonl"):
        out, listed = folder / f"log{suffix}", folder / f"exercises{suffix}"
        convert(described, out, exercises_out=listed)
        assert content(read_log(out, exercises=listed)) == content(described), suffix
        assert content(read_log(out)) == content(bare), suffix


def test_attempts_that_differ_in_nothing_written_survive(read, tmp_path):
    log = read("student,exercise,correct,time,attempt\na,q,1,5,1\na,q,1,5,2\na,r,1,6,1\n")
    convert(log, tmp_path / "out.csv")
    assert len(read_log(tmp_path / "out.csv")) == 3


@pytest.mark.parametrize(
    "name", ["exports/moodle*", "exports/data*", "exports/assist*", "dbe-kt22:test"]
)
def test_real_files_read_back(data, tmp_path, name):
    log = read_log(data / name)
    convert(log, tmp_path / "a.csv", exercises_out=tmp_path / "e.csv", links_out=tmp_path / "l.csv")
    back = read_log(tmp_path)
    assert (back.digest(), back.names, back.bank.links) == (log.digest(), log.names, log.bank.links)


def test_no_text_becomes_a_formula(tmp_path):
    frame = pd.DataFrame({"=h": ["=1+1", " +a", "-b", "@c", "-5", None], "n": -1})
    write_csv(frame, tmp_path / "a.csv")
    cells = [row[0] for row in csv.reader((tmp_path / "a.csv").read_text().splitlines())]
    assert cells == ["'=h", "'=1+1", "' +a", "'-b", "'@c", "-5", ""]
    write_xlsx({"a": frame}, tmp_path / "a.xlsx")
    with zipfile.ZipFile(tmp_path / "a.xlsx") as book:
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")
        assert b"=1+1" in book.read("xl/sharedStrings.xml")


@pytest.fixture
def log(write):
    return write("Kid,Task,Got it\n李,q,1\n李,r,\n", "班.csv")


COLUMNS = {"student": "Kid", "correct": "Got it"}


def test_an_input_is_never_overwritten(log, tmp_path):
    before = log.read_bytes()
    (tmp_path / "alias.csv").hardlink_to(log)
    for name in (log.name, "alias.csv"):
        with pytest.raises(InputError, match="is an input file"):
            convert(log, tmp_path / "new.csv", exercises_out=tmp_path / name, columns=COLUMNS)
    assert log.read_bytes() == before
    assert not (tmp_path / "new.csv").exists()


@pytest.mark.parametrize("name", ["open.csv", "open.xlsx"])
def test_an_output_that_excel_holds_open(log, tmp_path, monkeypatch, name):
    def locked(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(InputError, match="open in another program"):
        convert(log, tmp_path / name, columns=COLUMNS)
    assert list(tmp_path.iterdir()) == [log]


def in_a_legacy_console(*arguments):
    command = [sys.executable, "-m", "whykt.cli", "convert", *map(str, arguments)]
    legacy = os.environ | {"PYTHONIOENCODING": "cp1252"}
    return subprocess.run(command, capture_output=True, encoding="cp1252", env=legacy)


def test_the_command(log, tmp_path, whykt):
    options = [log, "--columns", "student=Kid,correct=Got it", "--out", tmp_path / "out.csv"]
    run = in_a_legacy_console(*options)
    assert "student = Kid" in run.stdout
    assert "unanswered questions, which do not count as wrong (1, line 3)" in run.stderr
    assert (tmp_path / "out.csv").read_text("utf-8") == "student,exercise,correct\n李,q,1\n"
    account = json.loads(in_a_legacy_console(*options, "--json").stdout)
    assert (account["students"], account["answers"], account["notes"][0]["count"]) == (1, 1, 1)
    assert whykt("convert", log, code=2).count("\n") == 1


@pytest.mark.parametrize("function", [read_log, convert])
@pytest.mark.parametrize("source", ["demo", "no-such-file.csv"])
def test_an_unknown_option_is_refused_with_those_that_exist(function, source):
    with pytest.raises(InputError, match=r"no reading option 'passmark'.*pass_mark"):
        function(source, passmark=None)
