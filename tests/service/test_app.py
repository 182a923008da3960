"""The teacher's app, through its pages and forms."""

import io
import re
import time
from html import unescape
from pathlib import Path
from threading import Event
from zipfile import ZipFile

import pandas as pd
import pytest
from fastapi.testclient import TestClient

from whykt import read_log, trace
from whykt.service.classroom import jobs, store
from whykt.service.classroom.app import build_app
from whykt.service.classroom.class_view import ClassView
from whykt.service.classroom.classroom import Classroom
from whykt.utils.progress import progress

RATIOS = """Name,Q1,Q2,Q3,Total
Ann Lee,1,1,1,3
Bo Chen,0,1,0,1
Zoë Quist,0,0,1,1
"""
ANGLES = """Name,Q1,Q2,Total
Ann Lee,1,0,1
Bo Chen,1,1,2
Zoë Quist,0,0,0
"""


class Teacher:
    """Uses one class, as a browser would."""

    def __init__(self, client, classroom):
        self.client, self.classroom = client, classroom
        self.home = client.post("/classes", data={"title": "Year <b>7</b>"}).url.path

    @property
    def view(self):
        return self.classroom.view(self.home.split("/")[2])

    @property
    def tags(self):
        return {each.id: each.concepts for each in self.view.log.bank if each.concepts}

    def get(self, path="", **query):
        while (reply := self.client.get(self.home + path, params=query or None)).status_code == 202:
            time.sleep(0.05)
        return reply

    def post(self, path, fields):
        return self.client.post(self.home + path, data=fields)

    def add(self, files, **fields):
        parts = [("files", (name, text.encode())) for name, text in files.items()]
        return self.client.post(f"{self.home}files", files=parts, data=fields)


@pytest.fixture
def classroom(tmp_path):
    (tmp_path / "app").mkdir()
    return Classroom(tmp_path / "app" / "classes.sqlite")


@pytest.fixture
def client(classroom):
    with TestClient(build_app(classroom), "http://127.0.0.1:8700") as client:
        yield client


@pytest.fixture
def teacher(client, classroom):
    teacher = Teacher(client, classroom)
    teacher.add({"Ratios.csv": RATIOS, "Angles.csv": ANGLES})
    return teacher


def words(reply):
    return " ".join(unescape(re.sub("<[^>]+>", " ", reply.text)).split())


def answers_of(log):
    return {
        (student, each.exercise.id, each.correct)
        for code, student in enumerate(log.students)
        for each in log.answers(code)
    }


def test_each_file_says_how_it_was_read_and_users_text_stays_text(teacher):
    reply = teacher.get()
    assert "3 students, 5 exercises and 15 answers" in words(reply)
    assert words(reply).count("for 3 of 3 students") == 2
    assert "Year &lt;b&gt;7&lt;/b&gt;" in reply.text
    assert ".reading" not in reply.text
    assert not list(teacher.classroom.scratch.iterdir())


def test_a_file_that_disagrees_with_its_totals_stops_the_report_until_it_is_corrected(teacher):
    marks = [(1, 1, 9), (9, 8, 0), (0, 0, 7), (6, 0, 1), (2, 7, 8), (5, 5, 0), (1, 0, 4)]
    rows = (f"S{'abcdefg'[n]},{a},{b},{c},{a + b}\n" for n, (a, b, c) in enumerate(marks))
    odd = "Name,Q1,Q2,Q3,Total\n" + "".join(rows)
    reply = teacher.add({"Odd.csv": odd})
    assert "There is no report until this is mended" in words(reply)
    assert ".reading" not in reply.text
    assert teacher.get("report").status_code == 409
    assert "Taken for" in words(teacher.get("columns", source="Odd.csv"))
    uses = ["name", "marks", "marks", "unused", "total"]
    fields = {f"use {n}": use for n, use in enumerate(uses)} | {
        "maximum 1": "10",
        "maximum 2": "10",
    }
    teacher.post("columns?source=Odd.csv", fields)
    ids = [each.id for each in teacher.view.log.bank]
    assert [each for each in ids if "Q3" in each] == ["Ratios: Q3"]  # which has the same headers
    assert ("Ann Lee", "Ratios: Q1", True) in answers_of(teacher.view.log)  # 1 of 1, not of 10
    assert "for 7 of 7 students" in words(teacher.get())
    teacher.post("columns?source=Odd.csv", {"reset": "1"})
    assert teacher.view.reading.log is None
    teacher.post("files/remove", {"name": "Odd.csv"})
    assert len(teacher.view.log) == 15


def test_a_second_file_of_one_name_is_kept_and_only_replace_replaces(teacher):
    teacher.post("topics", {"concepts Angles: Q1": "Triangles"})
    teacher.add({"Angles.csv": "Name,Q1,Q2\nAnn Lee,0,0\nBo Chen,0,1\n"})
    assert sorted(teacher.view.stored.files) == ["Angles (2).csv", "Angles.csv", "Ratios.csv"]
    assert teacher.tags == {"Angles: Q1": ("Triangles",)}
    teacher.add({"Angles.csv": ANGLES.replace("0,0,0", "1,1,2")}, replaces="Angles.csv")
    assert ("Zoë Quist", "Angles: Q2", True) in answers_of(teacher.view.log)
    assert teacher.tags == {"Angles: Q1": ("Triangles",)}


def test_tags_last_as_quizzes_come_and_go_and_can_be_cleared(client, classroom):
    teacher = Teacher(client, classroom)
    teacher.add({"Ratios.csv": RATIOS, "tags.csv": "exercise,concepts\nQ2,Scale\nQ3,Scale\n"})
    teacher.post("topics", {"concepts Ratios: Q1": "Sharing; scale", "concepts Ratios: Q3": ""})
    assert teacher.tags == {"Q1": ("Sharing", "Scale"), "Q2": ("Scale",)}
    teacher.add({"tags.csv": "exercise,concepts\nQ2,Scale\nQ3,Maps\n"}, replaces="tags.csv")
    assert teacher.tags["Q3"] == ("Maps",)  # the later word counts
    teacher.post("files/remove", {"name": "tags.csv"})
    teacher.add({"Angles.csv": ANGLES})
    assert teacher.tags == {"Ratios: Q1": ("Sharing", "Scale")}


def test_a_mistake_in_the_grid_saves_nothing_and_loses_nothing(teacher):
    typed = {"concepts Ratios: Q1": "Sharing", "facility Ratios: Q2": "0.6"}
    reply = teacher.post("topics", typed)
    assert (reply.status_code, teacher.tags) == (422, {})
    assert "Ratios: Q2: give the facility as a percentage" in words(reply)
    assert 'value="Sharing"' in reply.text
    typed |= {"facility Ratios: Q2": "62,5 %", "misconceptions Ratios: Q2": "B: adds"}
    teacher.post("topics", typed)
    bank = teacher.view.log.bank
    second = bank[bank.codes["Ratios: Q2"]]
    assert (second.facility, second.misconceptions) == (0.625, (("B", "adds"),))


def test_an_old_page_does_not_undo_cells_that_it_left_alone(teacher):
    teacher.post("topics", {"concepts Ratios: Q1": "Sharing"})
    stale = {"was concepts Ratios: Q1": "", "concepts Ratios: Q1": ""}
    teacher.post("topics", stale | {"was concepts Ratios: Q2": "", "concepts Ratios: Q2": "Scale"})
    assert teacher.tags == {"Ratios: Q1": ("Sharing",), "Ratios: Q2": ("Scale",)}


def test_merging_topics_keeps_their_links_and_corrected_levels(teacher):
    tags = {"Ratios: Q1": "A; B", "Ratios: Q2": "B", "Angles: Q1": "C"}
    sheet = "exercise,concepts\n" + "".join(f"{id},{names}\n" for id, names in tags.items())
    teacher.add({"tags.csv": sheet, "links.csv": "from,to\nA,B\nB,C\n"})
    teacher.post("student?id=Bo Chen", {"topic": "B", "level": "good"})
    teacher.post("topics/rename", {"old": "B", "new": "a"})
    assert teacher.tags == {"Ratios: Q1": ("A",), "Ratios: Q2": ("A",), "Angles: Q1": ("C",)}
    assert teacher.view.log.bank.links == (("A", "C"),)
    assert list(map(str, teacher.view.ratings["Bo Chen"])) == ["A=good@5"]


def test_the_demo_says_what_the_command_line_does_and_a_correction_lasts(client, classroom):
    classroom.add_demo()
    teacher = Teacher(client, classroom)
    teacher.home = "/classes/demo/"
    assert answers_of(teacher.view.log) == answers_of(read_log("demo"))

    def expected(**request):
        return trace("demo", "s1", "5", select="similar", store=False, **request)

    plain = expected()
    topic = plain.knowledge_state[0].concept
    rated = expected(rate={topic: "good"})
    assert rated.probability > plain.probability + 0.05
    page = words(teacher.get("student", id="s1", exercise="5", also="7", outcome="right"))
    assert f"{plain.probability:.0%} chance on Exercise 5" in page
    assert f"After exercise 7 right: {expected(suppose='7=right').probability:.0%}" in page

    teacher.post("student?id=s1", {"topic": topic, "level": "good"})
    assert f"{rated.probability:.0%} chance" in words(teacher.get("student", id="s1", exercise="5"))
    assert "Levels that you corrected" in teacher.get("report").text
    teacher.get("download/everything")
    export = ZipFile(io.BytesIO(teacher.get("download/everything", ready=1).content))
    mastery = pd.read_csv(export.open("mastery.csv"), index_col=["student", "concept"])
    assert tuple(mastery.loc[("s1", topic), ["level", "mastery"]]) == ("good", 0.85)

    restarted = Classroom(Path(classroom.store.database.name))
    assert restarted.view("demo").ratings == teacher.view.ratings != {}
    restarted.store.database.close()
    teacher.post("student?id=s1", {"topic": topic})
    assert f"{plain.probability:.0%} chance" in words(teacher.get("student", id="s1", exercise="5"))


def test_a_shared_copy_has_no_name_and_numbers_never_change(teacher):
    before = teacher.classroom.numbers(teacher.view)
    shared = teacher.get("download/shared", ready=1).text
    assert not re.search("Ann Lee|Bo Chen|Quist|Year|/classes/", shared)
    teacher.add({"Late.csv": "Name,Q1,Q2\nAbe New,1,0\nAnn Lee,1,1\n"})
    assert teacher.classroom.numbers(teacher.view) == before | {"Abe New": 4}


def test_an_export_has_the_files_as_uploaded_and_records_that_read_the_same(teacher, tmp_path):
    teacher.post("topics", {"concepts Ratios: Q1": "=1+1"})
    export = ZipFile(io.BytesIO(teacher.get("download/everything", ready=1).content))
    assert export.read("uploaded/Ratios.csv") == RATIOS.encode()
    assert b",=1+1" not in export.read("records/exercises.csv")
    export.extractall(tmp_path / "export")
    read = read_log(tmp_path / "export" / "records")
    assert answers_of(read) == answers_of(teacher.view.log)
    assert read.bank[read.bank.codes["Ratios: Q1"]].concepts == ("=1+1",)


def stored_bytes(classroom):
    folder = classroom.scratch.parent
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_erasing_a_student_leaves_nothing_of_them_and_all_of_the_others(teacher):
    teacher.add({"class list.txt": "Zoë Quist\n"})
    teacher.post("topics", {"concepts Ratios: Q1": "Sharing"})
    teacher.post("student?id=Zoë Quist", {"topic": "Sharing", "level": "good"})
    kept = {each for each in answers_of(teacher.view.log) if each[0] != "Zoë Quist"}
    assert teacher.post("erase-student", {"student": "Zoë Quist"}).status_code == 422
    assert b"Quist" in stored_bytes(teacher.classroom)
    teacher.post("erase-student", {"student": "Zoë Quist", "sure": "on"})
    assert b"Quist" not in stored_bytes(teacher.classroom)
    assert (answers_of(teacher.view.log), teacher.tags) == (kept, {"Ratios: Q1": ("Sharing",)})
    teacher.add({"Later.csv": "Name,Q1,Q2\nAnn Lee,1,0\nBo Chen,1,1\n"})
    teacher.post("files/remove", {"name": "1 Angles.csv"})
    log = teacher.view.log
    assert (sorted(log.students), len(log)) == (["Ann Lee", "Bo Chen"], 2 * (3 + 2))
    assert teacher.tags == {"Ratios: Q1": ("Sharing",)}


def test_erasing_a_class_leaves_nothing_of_it(teacher):
    teacher.post("topics", {"concepts Ratios: Q1": "Sharing"})
    teacher.post("student?id=Bo Chen", {"topic": "Sharing", "level": "good"})
    teacher.post("erase", {"sure": "on"})
    assert not re.search(b"Chen|Sharing|Year", stored_bytes(teacher.classroom))
    assert teacher.get().status_code == teacher.post("topics", {}).status_code == 404


def test_a_quiz_is_for_the_group_that_was_ticked(teacher):
    page = words(teacher.get("quiz", count=2, goal="practise", student=["Bo Chen", "Ann Lee"]))
    assert "2 questions for 2 students" in page
    assert teacher.get("quiz", count=0).status_code == 422


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://school.example"},
        {"Origin": "http://127.0.0.1:9000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "school.example:8700"},
    ],
)
def test_another_site_can_neither_read_nor_write(teacher, headers):
    read = teacher.client.get(teacher.home, headers=headers)
    write = teacher.client.post(f"{teacher.home}erase", data={"sure": "on"}, headers=headers)
    assert (read.status_code, write.status_code, len(teacher.view.log)) == (403, 403, 15)
    assert "Ann" not in read.text
    for path in ("", "report"):
        assert "frame-ancestors 'none'" in teacher.get(path).headers["content-security-policy"]


def test_uploads_have_limits_and_a_name_is_never_a_path(teacher, monkeypatch):
    too_long = {"Content-Length": str(65 * 2**20)}
    assert "at most 64 MB" in teacher.client.post(f"{teacher.home}files", headers=too_long).text
    assert "is not a table" in teacher.add({"photo.png": "x"}).text
    teacher.add({"../../.Late.csv": ANGLES.replace("Q", "Part ")})
    assert "_Late.csv" in teacher.view.stored.files
    monkeypatch.setattr(store, "MOST_FILES", 4)
    assert teacher.add({"a.csv": ANGLES, "b.csv": ANGLES}).status_code == 413
    assert len(teacher.view.stored.files) == 3


def test_long_work_shows_its_progress_and_runs_once(teacher, monkeypatch):
    reached, finish, runs = Event(), Event(), []

    def slow_report(self, **_):
        for step in progress(range(4), "Explaining"):
            if step == 2:
                reached.set()
                finish.wait(60)
        runs.append(1)
        return "the report"

    monkeypatch.setattr(ClassView, "report", slow_report)
    monkeypatch.setattr(jobs, "PATIENCE", 0)
    assert teacher.client.get(f"{teacher.home}report").status_code == 202
    reached.wait(60)
    assert "Explaining: 2 of 4" in teacher.client.get(f"{teacher.home}report").text
    finish.set()
    assert (teacher.get("report").text, runs) == ("the report", [1])


MARKS = "Name,Q1 (3),Q2 (3),Q3 (3)\nAnn Lee,2,3,2\nBo Chen,1,0,2\nZoë Quist,2,1,0\n"


def test_partial_credit_is_never_called_right(client, classroom):
    teacher = Teacher(client, classroom)
    teacher.add({"Essay.csv": MARKS})
    page = words(teacher.get("student", id="Ann Lee", exercise="Q1"))
    assert "scored 67%, +" in page
    assert "Mastery Passed" in page
    assert not re.search(r"\d of \d+ right|Probably right", page)


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"about.csv": "exercise,concepts\nQ1,A\n"},
        {"empty.csv": ""},
        {"one.csv": "student,exercise,correct\nAnn Lee,Q1,1\n"},
        {"two.csv": "student,exercise,correct\nAnn Lee,Q1,1\nBo Chen,Q2,1\n"},
        {"Essay.csv": MARKS},
    ],
)
def test_no_page_of_a_small_or_unreadable_class_fails_before_or_after_erasing(
    client, classroom, files
):
    teacher = Teacher(client, classroom)
    if files:
        teacher.add(files)
    pages = ["", "topics", "report", "students", "student?id=Ann Lee", "quiz", "share"]
    pages += ["quiz?goal=practise", "topics?suggest=1", "download/shared", "download/everything"]
    for _ in range(2):
        readable = teacher.view.reading.log is not None
        has_ann = readable and "Ann Lee" in teacher.view.log.students
        for page in pages:
            works = page in ("", "students", "share", "download/everything") or readable
            works = has_ann if page.startswith("student?") else works
            assert teacher.get(page).status_code in ((200,) if works else (404, 409)), page
        erased = teacher.post("erase-student", {"student": "Ann Lee", "sure": "on"})
        assert erased.is_success == has_ann
