"""Folders in which answers could be lost or counted twice."""

import os
import shutil
from pathlib import Path

import pytest
from log_views import histories, notes, tags
from moodle import download, grades

from whykt.records import InputError, convert, read_log
from whykt.records.lineage import MANIFEST

HEADER = "student,exercise,correct\n"
SHEET = "Name,Q1 /2,Q2 /2\nTopic,add,{}\nAnn,{},2\nBo,1,0\n"


@pytest.fixture
def folder(write):
    """Two quizzes, with the log and the exercises that were converted from them."""
    write(SHEET.format("sub", 0), "class/one.csv")
    folder = write("Name,Q1 /4\nAnn,4\nBo,0\n", "class/two.csv").parent
    convert(folder, folder / "log.csv", exercises_out=folder / "about.xlsx")
    return folder


def test_a_conversion_is_set_aside_and_renewed_after_a_regrade(folder, write):
    write(SHEET.format("times", 2), "class/one.csv")
    os.utime(folder / "log.csv", (0, 0))
    for source in (folder, folder / "*.*", shutil.copytree(folder, folder.parent / "moved")):
        log = read_log(source)
        assert (len(log), log.correct.sum(), tags(log)["one: Q2"]) == (6, 4, ("times",))
        assert "log.csv: set aside, as converted from an earlier one.csv" in notes(log)
    convert(folder, folder / "log.csv", exercises_out=folder / "about.xlsx")
    assert read_log(folder / "log.csv", exercises=folder / "about.xlsx").digest() == log.digest()


def test_a_conversion_counts_once_its_sources_are_gone(folder):
    (folder / "one.csv").unlink()
    with pytest.raises(InputError, match=r"log.csv: .* two.csv, .* also from one.csv, which isn't"):
        read_log(folder)
    (folder / "two.csv").unlink()
    assert len(read_log(folder)) == 6


def test_an_edited_conversion_is_neither_doubled_nor_overwritten(folder):
    edited = (folder / "log.csv").read_text().replace("Bo", "Bob")
    (folder / "log.csv").write_text(edited)
    with pytest.raises(InputError, match="has been changed since"):
        convert(folder, folder / "log.csv")
    assert (folder / "log.csv").read_text() == edited


def test_converting_in_a_circle_leaves_one_original(write):
    folder = write(f"{HEADER}s,q,1\n", "class/a.csv").parent
    for source, out in ("ab", "bc", "ca"):
        convert(folder / f"{source}.csv", folder / f"{out}.csv", force=True)
    assert histories(read_log(folder)) == {"s": "q+"}


def test_edited_exercises_are_input(write):
    folder = write(f"{HEADER}s,q,1\n", "class/a.csv").parent
    convert(folder, exercises_out=folder / "about.csv")
    (folder / "about.csv").write_text("exercise,concepts\nq,add\n")
    assert tags(read_log(folder)) == {"q": ("add",)}
    with pytest.raises(InputError, match="is an input file"):
        convert(folder, exercises_out=folder / "about.csv")


@pytest.mark.parametrize("text", ["", "[]", '{"version": 2, "outputs": {}}'])
def test_a_damaged_ledger_is_named(folder, text):
    (folder / MANIFEST).write_text(text)
    with pytest.raises(InputError, match="list of converted files can't be read"):
        read_log(folder)


def test_the_same_marks_in_two_quizzes_are_no_copy(write):
    write(f"{HEADER}s,Fractions: 1,1\n", "class/a.csv")
    assert len(read_log(write(f"{HEADER}s,Angles: 1,1\n", "class/b.csv").parent)) == 2


def test_a_regraded_export_beside_the_first_is_pointed_out(write):
    rows = "student,exercise,correct,time\ns,q,{},2026-03-02 09:0{}\ns,r,1,2026-03-03\n"
    folder = write(rows.format(0, 0), "class/a.csv").parent
    for minute, told in ((0, True), (5, False)):
        write(rows.format(1, minute), "class/b.csv")
        assert ("a copy or a regrade" in notes(read_log(folder))) == told


def test_an_untimed_file_within_another_is_pointed_out_but_a_retake_is_not(write):
    def rows(count, every):
        return HEADER + "".join(f"s,e{n},{int(n % every > 0)}\n" for n in range(count))

    folder = write(rows(12, 2), "class/a.csv").parent
    for every, told in ((2, True), (3, False)):
        write(rows(20, every), "class/b.csv")
        assert ("a copy or a regrade" in notes(read_log(folder))) == told


@pytest.mark.parametrize(
    "log",
    [
        "student,exercise,correct,topic,p_value\nb,q,1,add,0.5",
        "student,concept,mastery,correct\nb,q,0.5,1",
        "student,exercise,correct,school,course\nb,q,1,x,y",
    ],
)
def test_a_log_that_resembles_something_else_is_read(write, log):
    write("id,town\nx,Leeds", "class/school.csv")
    write("id,title\ny,Maths", "class/course.csv")
    write(f"{HEADER}a,q,0", "class/a.csv")
    assert histories(read_log(write(log, "class/b.csv").parent)) == {"a": "q-", "b": "q+"}


def test_a_log_with_an_unknown_header_is_not_taken_for_exercises(write):
    write(f"{HEADER}a,q,0", "class/a.csv")
    folder = write("Kid,exercise,score\nb,q,1\nc,q,0", "class/b.csv").parent
    with pytest.raises(InputError, match=r"b\.csv: no column 'student'"):
        read_log(folder)


@pytest.mark.parametrize(
    ("second", "others", "exercises"),
    [("MA7-Ratios-grades (1)", 5, 8), ("MA8-Ratios-grades", 5, 16), ("MA7-Ratios-grades-1", 1, 16)],
)
def test_moodles_groups_sat_one_quiz(tmp_path, second, others, exercises):
    first, later = grades(1), grades(2)
    download(tmp_path / "MA7-Ratios-grades.csv", first[:5])
    download(tmp_path / f"{second}.csv", [later[0], *later[others:9]])
    assert len(read_log(tmp_path).bank) == exercises


def damaged(folder: Path, language: str, row: int, column: int, cell: str) -> Path:
    rows = grades(1, language)
    rows[row][column] = cell
    return download(folder / "quiz.csv", rows)


@pytest.mark.parametrize("language", ["en", "de"])
@pytest.mark.parametrize("row", [1, 4])
@pytest.mark.parametrize("cell", ["#VALUE!", "2. Blorp 2026  09:20"])
def test_a_damaged_moodle_date_loses_no_attempt(tmp_path, language, row, cell):
    assert len(read_log(damaged(tmp_path, language, row, 4, cell))) == 63  # the start isn't used
    with pytest.raises(InputError, match=rf"line {row + 1}: .* is not a date like the others"):
        read_log(damaged(tmp_path, language, row, 5, cell))
