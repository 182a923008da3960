"""The class report: its practice, its hidden names, and requests that overlap."""

import json
import re
import threading
import zlib
from base64 import b64decode

import pytest
from served import get, ok, post, row

from whykt.records import WhyktError
from whykt.service import jobs
from whykt.service.answer_store import student_numbers
from whykt.service.errors import BusyError


def embedded(page):
    """A report's data, and the page of each student."""
    data, pages = map(json.loads, re.findall('/json" id="[a-z]+">(.*)</script>', page))
    return data, [json.loads(zlib.decompress(b64decode(each), 47)) for each in pages]


@pytest.mark.parametrize("kind", ["sqlite"], indirect=True)
def test_no_retired_or_mistyped_exercise_is_set_as_practice(api):
    ok(api.post("/exercises", json=[{"exercise": f"new-{n}", "concepts": "c1"} for n in (1, 2)]))
    post(api, [row(name, n, n % 2, concepts="c1") for name in ("ann", "bob") for n in range(4)])
    post(api, [row("bob", "typo", concepts="c1")])

    def practice():
        data, pages = embedded(api.get("/report").text)
        codes = [code for each in pages for code, _ in each["practice"]]
        return {data["exercises"][code][0] for code in codes} & {"new-1", "new-2", "typo"}

    assert practice() == {"new-1", "new-2"}
    ok(api.post("/exercises", json=[{"exercise": "new-1", "retired": True}]))
    assert practice() == {"new-2"}


def test_a_students_number_never_changes_or_passes_to_another(api):
    names, database = [f"pupil-{n:02}" for n in range(22)], api.app.state.service.database
    post(api, [row(name) for name in names[:20]])
    assert get(api, "/student", student=names[0])["number"] is None
    first = student_numbers(database, "default")
    in_name_order = [first[name] for name in names[:20]]
    assert sorted(in_name_order) == list(range(1, 21)) != in_name_order
    erased = max(first, key=first.get)
    ok(api.delete("/student", params={"student": erased}))
    del first[erased]
    post(api, [row(name) for name in names if name != erased])
    second = student_numbers(database, "default")
    assert second.items() > first.items()
    assert {second[name] for name in names[20:]} == {21, 22}


@pytest.mark.parametrize("kind", ["sqlite"], indirect=True)
def test_the_exports_decode_a_report_with_hidden_names(api):
    """Each student has a different count of answers, which shows whose page is whose."""
    counts = {"pupil-a": 1, "pupil-b": 2, "pupil-c": 3}
    for name, count in counts.items():
        post(api, [row(name, n, n % 2) for n in range(count)])
    page = api.get("/report?hide_names=true").text
    assert "pupil-" not in page
    data, pages = embedded(page)
    numbers = {name: get(api, "/student", student=name)["number"] for name in counts}
    shown = {alias: len(each["exercise"]) for alias, each in zip(data["names"], pages, strict=True)}
    assert shown == {f"Student {numbers[name]}": count for name, count in counts.items()}


@pytest.mark.parametrize("kind", ["sqlite"], indirect=True)
def test_a_reload_shares_the_running_report_unless_the_class_has_changed(api, monkeypatch):
    service, started, release, runs = (
        api.app.state.service,
        threading.Event(),
        threading.Event(),
        [],
    )

    def perform(**request):
        runs.append(request["course"])
        started.set()
        release.wait(60)
        return 0, json.dumps({"html": str(len(runs))}).encode()

    monkeypatch.setattr(jobs, "perform", perform)
    monkeypatch.setattr(jobs, "MOST_JOBS", 3)
    for course in "abc":
        post(api, [row()], course=course)
    asked = [service.report("a", False)]
    assert started.wait(60)
    asked.append(service.report("a", False))
    for _ in range(2):  # the second of these shares the first, which has not read the class yet
        post(api, [row()], course="a")
        asked.append(service.report("a", False))
    asked.append(service.report("b", False))
    with pytest.raises(BusyError):
        service.report("c", False)
    release.set()
    assert [each.result(60)["html"] for each in asked] == ["1", "1", "2", "2", "3"]
    assert runs == ["a", "a", "b"]
    service.stop_jobs()
    with pytest.raises(WhyktError, match="stopping"):
        service.report("a", False)
