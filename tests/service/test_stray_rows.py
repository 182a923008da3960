"""No row changes how other rows are read."""

import json
import re
from itertools import count

import pandas as pd
import pytest
from served import assert_same_state, explained, get, ok, post, row

from whykt.graph import trace
from whykt.records.simulate import simulate
from whykt.service.tables import answers

DAY, START = 86_400, 1.7e9
CLOCKS = {
    "none": lambda n: None,
    "numbers": lambda n: n + 1,
    "dates": lambda n: START + DAY * (n % 12),
    "one date": lambda n: START,
}
STRAYS = [
    [row("eve", "e2", time=0)],
    [row("eve", "e2", time=5)],
    [row("eve", "e2", time="1981-01-01")],
    [row("eve", "e2", time=START + 400 * DAY)],
    [row("eve", "e2", concepts="stray;c1", quiz="Stray", sitting=1)],
    [row("eve", "e2", concepts="stray")],
    [row("eve", "e33", 0, concepts="c1")],
    [row("eve", "e34", 0)],
]


def small_course(clock):
    """Three students who have answered the same exercises, and one who has answered half."""
    frame = simulate(students=1, answers=12, exercises=12, concepts=3).drop_duplicates("exercise")
    exercises = frame[["exercise", "concepts"]].to_dict("records")
    exercises = [
        {"exercise": "e2", "concepts": "c2"},
        *(e for e in exercises if e["exercise"] != "e2"),
    ]
    return [
        row(name, correct=(n + shift) % 3 > 0, time=CLOCKS[clock](n), **each)
        for shift, name in enumerate(["ann", "bob", "cy", "di"])
        for n, each in enumerate(exercises[: 4 if name == "ann" else None])
    ]


def readings(api, student, course="default"):
    """All that is said of a student, but for counts of how the class did."""
    about = {"student": student, "course": course}
    advice = get(api, "/recommendations", count=100, **about)["recommendations"]
    traced = explained(api, exercise="e2", **about)[-1][1]
    return (
        get(api, "/prediction", exercise="e2", **about),
        get(api, "/mastery", **about),
        {each["exercise"]: (each["probability"], each["concepts"]) for each in advice},
        sorted(re.findall(r"[\d,]+ days", json.dumps(advice))),
        [traced[name] for name in ("probability", "shots", "knowledge_state")],
    )


def store_unchecked(api, answer, time, course="default"):
    """As whykt 0.1 would have, which took any time."""
    key, _, arrival = answer.partition("-")
    this = answers.update().where(answers.c.key == key, answers.c.arrival == int(arrival))
    with api.app.state.service.database.writing() as connection:
        connection.execute(this.values(time=time))
    ok(api.patch(f"/answers/{answer}?course={course}", json={}))


@pytest.mark.parametrize("kind", ["sqlite"], indirect=True)
@pytest.mark.parametrize("clock", CLOCKS)
def test_another_students_rows_change_no_reading(start, model_file, clock):
    api = start(model=model_file)
    post(api, small_course(clock))
    before = readings(api, "ann")
    for rows in STRAYS:
        ids = post(api, rows)["ids"]
        assert readings(api, "ann") == before
    store_unchecked(api, *ids, time=pd.Timestamp("2126-01-01").timestamp())
    assert readings(api, "ann") == before


@pytest.mark.parametrize("kind", ["sqlite"], indirect=True)
def test_a_stray_time_that_comes_first_or_was_stored_is_no_time(start, model_file):
    api, rows, courses = start(model=model_file), small_course("dates"), map(str, count())
    last = row("ann", "e2", 0)
    post(api, [*rows, last])
    expected = readings(api, "ann")
    for time in (0, 5, pd.Timestamp("2126-01-01").timestamp()):
        post(api, [row("eve", "e2", time=0, concepts="c2")], course=(course := next(courses)))
        *_, answer = post(api, [*rows, last], course=course)["ids"]
        store_unchecked(api, answer, time, course)
        assert readings(api, "ann", course) == expected
        assert get(api, "/student", student="ann", course=course)["answers"][-1]["time"] == time
    served = pd.DataFrame(get(api, "/answers", course=course))
    found = trace(served, "ann", "e2", model=model_file, select="recent", store=False)
    assert_same_state(api, found.to_dict(), course=course)
    page = api.get("/report", params={"course": course}).text
    assert re.search(r"14 Nov 2023 to \d+ Nov 2023", page)


def test_a_time_that_is_no_date_is_refused_once_its_student_has_dates(api):
    first, second = post(api, [row(time=3), row(time=START)])["ids"]
    for reply in (
        api.post("/answers", json=[row(time=0)]),
        api.patch(f"/answers/{first}", json={"time": 4}),
    ):
        assert (reply.status_code, "is no date" in reply.text) == (422, True)
    assert [each["time"] for each in get(api, "/student", student="ann")["answers"]] == [3, START]
    ok(api.delete(f"/answers/{second}"))
    post(api, [row(time=4)])


def test_times_that_are_all_zero_are_no_times(api):
    for _ in range(3):
        reply = post(api, [row(time=0)], next="e1")
    assert reply["prediction"]["answers"] == 3


def test_students_without_dates_are_exported_in_order_and_without_repeats(api):
    numbered = [row("bob", name, time=time) for name, time in (("b", 2), ("a", 1), ("b", 2))]
    untimed = [row("cy", "a", concepts=name) for name in ("c1", "c2")]
    post(api, [row(exercise="b", time=START), *numbered, *untimed])
    columns = ("student", "exercise", "time", "concepts")
    assert [tuple(map(each.get, columns)) for each in get(api, "/answers")] == [
        ("ann", "b", START, ""),
        ("bob", "a", None, ""),
        ("bob", "b", None, ""),
        ("cy", "a", None, "c1;c2"),
    ]


@pytest.mark.parametrize("kind", ["sqlite"], indirect=True)
def test_a_student_with_no_dates_is_traced_alike_from_the_export(
    start, model_file, whykt, tmp_path
):
    api = start(model=model_file)
    post(api, [*small_course("none"), row("eve", time=START), row("eve", time=START + DAY)])
    (file := tmp_path / "log.json").write_bytes(api.get("/answers").content)
    found = trace(file, "bob", "e2", model=model_file, select="recent", store=False)
    assert_same_state(api, found.to_dict())
    whykt(f"convert {file} --out {tmp_path}/log.csv")
    assert pd.read_csv(tmp_path / "log.csv")["time"].count() == 2
    assert api.get("/report").status_code == 200


def test_a_later_tag_counts_once_two_students_give_it(api):
    def tags():
        [found] = get(api, "/exercises")
        return found["concepts"], found["quiz"], found["sitting"]

    assert "notes" not in post(api, [row(concepts="b")])
    new = {"concepts": "a;b", "quiz": "Quiz 1", "sitting": 1}
    for _ in range(2):
        assert len(post(api, [row("bob", **new)])["notes"]) == 3
    ok(api.delete("/student?student=bob"))
    assert len(post(api, [row("cy", **new)])["notes"]) == 3
    post(api, [row("di", concepts="b"), row("ed", **new)], course="another")
    assert tags() == (["b"], "", False)
    assert {each["concepts"] for each in get(api, "/answers")} == {"b"}
    assert "notes" not in post(api, [row(**new)])
    assert tags() == (["a", "b"], "Quiz 1", True)


def test_an_exercise_that_one_student_named_is_not_offered_to_others(api):
    def offered(student, **scope):
        found = get(api, "/recommendations", student=student, **scope)["recommendations"]
        return {each["exercise"] for each in found}

    post(api, [row(exercise=name) for name in ("q1", "q2")])
    assert offered("newcomer") == {"q1", "q2"}  # there is nothing else to go by
    post(api, [row("bob", name, 0) for name in ("q1", "q2", "q 2", "q 2", "q3", "q4")])
    assert offered("ann") == {"q1", "q2"}
    assert offered("ann", candidates=["q1", "q3"]) == {"q1", "q3"}
    assert "q3" in offered("bob")
    post(api, [row("cy", "q3")])
    ok(api.post("/exercises", json=[{"exercise": "q4"}]))
    assert offered("ann") == {"q1", "q2", "q3", "q4"}


def test_a_class_that_is_level_is_not_taken_for_one_test(api):
    post(api, [row(name, n, n % 2, concepts="c1") for name in ("ann", "bob") for n in range(4)])
    before = get(api, "/recommendations", student="ann")
    post(api, [row("bob", 0)])
    assert get(api, "/recommendations", student="ann") == before
