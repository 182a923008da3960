"""Whatever arrives, in whatever order, the state is that of the batch code on the same log."""

import json
import random
from functools import cache

import pandas as pd
import pytest
from served import assert_same_state, explained, get, ok, post, row

from whykt import models
from whykt.graph import Tracer, trace
from whykt.records import read_log
from whykt.records.conversion import convert
from whykt.records.frames import answers_frame
from whykt.records.simulate import simulate
from whykt.service import class_cache, student_cache
from whykt.teaching.advice import recommend

DATES = [1.7e9 + 86_400 * day for day in range(4)]
CLOCKS = {"none": [None], "dates": DATES, "gaps": [*DATES, None, None], "order": [1, 2, 3, 4]}


def random_rows(clock, seed):
    """Few values, so that late answers, duplicates and rows for each concept are common."""
    draw = random.Random(f"{clock} {seed}")
    columns = {
        "student": ["a", "a", "b"],
        "exercise": ["e1", "e1", "e2", "c1"],  # the last is also a concept
        "correct": [1, 1, 0, 0.75],
        "concepts": ["", "c1", "c2", "c2;c1"],
        "duration": [None, None, None, 9.0],
        "time": CLOCKS[clock],
    }
    rows = [
        {name: draw.choice(values) for name, values in columns.items()}
        for _ in range(draw.randint(2, 9))
    ]
    if clock == "gaps":  # every student has some time
        rows += [row(name, "e3", time=1.71e9, concepts="") for name in "ab"]
    return rows


def second_student(rows):
    """Rows that give each tag again, so that all of them count, as they do in a file."""
    later = {"exercise": "e3", "time": rows[-1]["time"] and rows[-1]["time"] + 1}
    return [each | {"student": "c"} for each in (*rows, rows[-1] | later)]


def batch(rows, model, exercises=None):
    frame = pd.DataFrame(rows).dropna(axis="columns", how="all")
    return Tracer(frame, exercises, model=model, select="recent", store=False)


def histories(log):
    """By student: the answers, each with its exercise's concepts in no order."""
    return {
        student: [
            (each.exercise.id, {*each.exercise.concepts}, each.correct, each.time, each.score)
            for each in log.answers(code)
        ]
        for code, student in enumerate(log.students)
    }


@cache
def in_a_file(clock, seed, model):
    """The histories, and the traces of a and b. Both kinds of database share the work."""
    rows = random_rows(clock, seed)
    tracer = batch(rows + second_student(rows), model)
    students = {each["student"] for each in rows}
    traces = [tracer.trace(student, rows[0]["exercise"]).to_dict() for student in students]
    return histories(tracer.log), traces


@pytest.fixture(scope="module")
def model(model_file):
    return models.load(model_file)


@pytest.mark.parametrize("clock", CLOCKS)
def test_any_rows_mean_what_they_do_in_a_file(start, model, clock):
    api = start(model=model)
    for seed in range(10):
        rows = random_rows(clock, seed)
        for each in rows:  # asking each time keeps the student in memory, to be put right
            post(api, [each], course=seed, next=each["exercise"])
        post(api, second_student(rows), course=seed)
        expected_histories, traces = in_a_file(clock, seed, model)
        for expected in traces:
            assert_same_state(api, expected, course=seed)
        if seed < 3:
            exported = read_log(pd.DataFrame(get(api, "/answers", course=seed)))
            assert histories(exported) == expected_histories


def simulated(students=6):
    frame = simulate(students=students, answers=15, exercises=12, concepts=4)
    return frame.assign(time=1.7e9 + 3600 * frame.index).to_dict("records")


def latest_time(rows, student):
    return max(each["time"] for each in rows if each["student"] == student)


def test_amending_voiding_and_retagging_reach_a_followed_student(start, model_file):
    api, other = start(model=model_file), start(model=model_file)
    rows, listed = simulated(), None
    ids = post(api, rows)["ids"]

    def agree():
        expected = batch(filter(None, rows), model_file, listed).trace("s1", "e3").to_dict()
        for client in (api, other):
            assert_same_state(client, expected)
        return expected["probability"]

    seen = [agree()]
    for place, change in ((14, {"correct": 1 - rows[14]["correct"]}), (0, {"time": 1.75e9})):
        rows[place] |= change
        assert ok(api.patch(f"/answers/{ids[place]}", json=change)).items() >= change.items()
        seen.append(agree())
    voided, rows[13] = rows[13], None
    assert ok(other.delete(f"/answers/{ids[13]}"))["void"]
    seen.append(agree())
    rows[13] = voided
    ok(api.patch(f"/answers/{ids[13]}", json={"void": False}))
    assert agree() == seen[2]
    retag = [{"exercise": rows[12]["exercise"], "concepts": "new;c1"}]
    ok(api.post("/exercises", json=retag))
    listed = pd.DataFrame(retag)
    seen.append(agree())
    assert len(set(seen)) == 5


def test_answers_in_order_are_added_without_reading_the_history(api, monkeypatch):
    post(api, simulated(2), course="timed")
    post(api, [row("s1")], course="untimed")
    reads, read = [], student_cache.as_log
    monkeypatch.setattr(student_cache, "as_log", lambda *given: reads.append(1) or read(*given))
    for n in range(5):  # each exercise is new, too
        post(api, [row("s1", f"new {n}", time=1.75e9 + n // 2)], course="timed", next="e1")
        post(api, [row("s1", f"new {n}")], course="untimed")
        assert get(api, "/mastery", student="s1", course="untimed")["answers"] == n + 2
    assert len(reads) == 2


def test_explanations_and_recommendations_are_those_of_the_commands(start, model_file):
    api, rows = start(model=model_file, peers=2), simulated()
    for part in (rows[:40], rows[40:]):
        post(api, part)
        *steps, (_, found) = explained(api, student="s2", exercise="e3")
    options = {"model": model_file, "select": "similar", "peers": 2, "store": False}
    expected = trace(pd.DataFrame(rows), "s2", "e3", **options).to_dict()
    assert found == expected | {"run": found["run"]}
    nodes = ["observe", "analyse", "interpret", "predict", "explain", "check"]
    assert [step["node"] for _, step in steps] == nodes
    stored = get(api, f"/runs/{found['run']}")
    assert (stored["result"], stored["steps"]) == (expected, [step for _, step in steps])
    _, supposed = explained(api, student="s2", exercise="e3", suppose=["e1=wrong", "e2=wrong"])[-1]
    same = trace(pd.DataFrame(rows), "s2", "e3", suppose=["e1=wrong", "e2=wrong"], **options)
    assert supposed["probability"] == same.probability != found["probability"]
    listed = pd.DataFrame(exercises := get(api, "/exercises"))
    ok(api.post("/exercises", json=exercises))  # or one that only one student has met is left out
    for scope in ({}, {"concepts": ["c2"], "exclude": ["e5"], "revisit": True}):
        options = {"model": model_file, "now": latest_time(rows, "s2"), "exercises": listed}
        advice = recommend(pd.DataFrame(rows), "s2", **options, **scope).to_dict()
        offered = get(api, "/recommendations", student="s2", **scope)
        assert offered["recommendations"] == advice["recommendations"]


def test_a_large_class_is_read_seldom_but_the_student_is_current(api, monkeypatch):
    monkeypatch.setattr(class_cache, "ALWAYS_CURRENT", 10)
    post(api, simulated())
    explained(api, student="s1", exercise="e1")
    post(api, [row(name, "brand new", time=1.75e9) for name in ("s1", "s2")])

    def observed():
        return explained(api, student="s1", exercise="brand new")[0][1]["output"]["observation"]

    assert (observed()["others"], observed()["shots"][-1]["exercise"]) == (None, "brand new")
    offered = get(api, "/recommendations", student="s1", candidates="brand new")
    assert offered["recommendations"][0]["revisit"]
    monkeypatch.setattr(class_cache, "MAX_AGE", 0)
    assert observed()["others"] == [1, 1]


def test_another_predictor_serves_too(start, tmp_path):
    rows = simulated()
    model = models.create("bkt").fit(batch(rows[15:], "bkt").log)
    api = start(model=model)
    found = [post(api, [each], next=each["exercise"]) for each in rows[:15]][-1]["prediction"]
    expected = batch(rows[:15], model).trace("s1", rows[14]["exercise"])
    assert found["probability"] == pytest.approx(expected.probability)
    post(api, rows[15:])
    expected = batch(rows, model).trace("s1", "e3").to_dict()
    assert_same_state(api, expected)
    found = explained(api, student="s1", exercise="e3")[-1][1]
    assert found["knowledge_state"] == expected["knowledge_state"]


def test_a_converted_log_is_posted_as_it_is(start, model_file, tmp_path):
    """With nulls, names, quizzes, and two attempts that differ in nothing."""
    rows = [
        each | {"name": each["student"].upper(), "quiz": f"Quiz {int(each['exercise'][1:]) % 2}"}
        for each in simulated()
    ]
    rows[3] |= {"score": 0.6, "duration": 12, "response": "B"}
    frame = pd.DataFrame([*rows, rows[14] | {"attempt": 2}]).assign(
        sitting=1, text="A question", room="12"
    )
    log, listed = tmp_path / "log.jsonl", tmp_path / "exercises.jsonl"
    convert(frame, log, exercises_out=listed)
    sent, exercises = (list(map(json.loads, f.read_text().splitlines())) for f in (log, listed))
    assert {"attempt", "name", "quiz", "sitting", "columns.room"} < sent[0].keys()
    api = start(model=model_file)
    post(api, sent, course="rows alone")
    ok(api.post("/exercises", json=exercises))
    post(api, sent)
    assert "S1" not in api.get("/student?student=s1").text
    served = [pd.DataFrame(get(api, path)) for path in ("/answers", "/exercises")]
    for course, files in (
        ("rows alone", (log, None)),
        ("default", (log, listed)),
        ("default", served),
    ):
        options = {"exercises": files[1], "model": model_file}
        expected = trace(files[0], "s1", "e3", select="recent", store=False, **options)
        assert_same_state(api, expected.to_dict(), course=course)
        offered = get(api, "/recommendations", student="s1", course=course)["recommendations"]
        advice = recommend(files[0], "s1", now=latest_time(rows, "s1"), **options)
        assert offered == advice.to_dict()["recommendations"]
    clash = api.post("/answers", json=[row(quiz="Another")])
    assert (clash.status_code, "ids of their own" in clash.text) == (409, True)


@pytest.mark.parametrize("kind", ["sqlite"], indirect=True)
def test_cells_in_other_forms_mean_what_they_do_in_a_file(api, tmp_path):
    forms = [
        ("student", [7, 7.0, "７", 2**60 + 1]),
        ("correct", ["Yes", "对", "０", "0,5", False]),
        ("score", [0.2, None, "NA"]),
        ("time", ["2026-03-01", "2026-02-01T10:00:00Z", "2026-02-01 11:00+01:00", "NA"]),
        ("time", [1.76e12, 1.7e9, 1.75e15]),
        ("duration", ["1:05", 3, "NA"]),
        ("concepts", ['["a", "b"]', "[7]"]),
        ("response", [True, False]),
        ("response", [["a", "b"], ["c"]]),
    ]
    for course, (column, cells) in enumerate(forms):
        rows = [row(exercise=f"e{n}") | {column: cell} for n, cell in enumerate(cells)]
        post(api, rows, course=course)
        (sent := tmp_path / f"{course}.json").write_text(json.dumps(rows))
        logs = api.app.state.service.classes.snapshot(str(course)).log, read_log(sent)
        ours, theirs = (sorted(answers_frame(log).to_csv(index=False).split()) for log in logs)
        assert ours == theirs


def test_a_run_of_the_service_opens_in_inspect(start, location, whykt, tmp_path):
    api = start()
    post(api, simulated())
    run = explained(api, student="s2", exercise="e3")[-1][1]["run"]
    assert "predict  by evidence model" in whykt("inspect", run[:8], "--database", str(location))
    page = tmp_path / "run.html"
    whykt("inspect last --html --out", str(page), "--database", str(location))
    assert "Student s2, exercise e3" in page.read_text(encoding="utf-8")
    assert "No stored run" in whykt("inspect zz --database", str(location), code=2)
