"""What a tutor needs: links, `now`, a target success rate, and the signal to move on."""

from dataclasses import replace

import pandas as pd
import pytest
from served import assert_same_state, explained, get, ok, post, row

from whykt import models
from whykt.graph import trace
from whykt.records import read_log
from whykt.records.simulate import simulate
from whykt.service import jobs
from whykt.teaching import report
from whykt.teaching.advice import recommend

EXERCISES = [{"exercise": f"{c}{n}", "concepts": c.upper()} for c in "abc" for n in range(8)]
LINKS = [{"from": "A", "to": "B"}, {"from": "B", "to": "C"}]
LATER = "2026-06-01"


def answers(marks, student="ann"):
    """`a1+ b2-` is a right answer to a1 and then a wrong one to b2."""
    marked = enumerate(marks.split())
    return [row(student, each[:-1], each[-1] == "+", time=1.7e9 + n) for n, each in marked]


def course(api, marks, links=LINKS):
    ok(api.post("/exercises", json=EXERCISES))
    ok(api.put("/links", json=links))
    post(api, answers(marks))


def exported(api):
    tables = [pd.DataFrame(get(api, path)) for path in ("/answers", "/exercises", "/links")]
    return read_log(tables[0], exercises=tables[1], links=tables[2])


def masteries(api):
    state = get(api, "/mastery", student="ann")["knowledge_state"]
    return {each["concept"]: each["mastery"] for each in state}


def test_links_reach_every_servers_mastery_and_can_be_taken_away(start, model_file):
    api, other = start(model=model_file), start(model=model_file)
    course(api, "a1- b1+ b2+ b3+", links=[])
    unlinked = masteries(other)
    assert ok(api.put("/links", json=[*LINKS, LINKS[0]])) == {"links": 2}
    assert masteries(other)["A"] > unlinked["A"]  # success on B speaks for its prerequisite
    assert get(other, "/links") == LINKS
    assert get(other, "/links", course="another") == []
    post(other, [row(exercise="c1", time=1.71e9)], next="c2")
    expected = trace(exported(api), "ann", "c2", model=model_file, select="similar", store=False)
    assert_same_state(other, expected.to_dict())
    _, streamed = explained(other, student="ann", exercise="c2")[-1]
    assert streamed["knowledge_state"] == expected.to_dict()["knowledge_state"]
    ok(api.put("/links", json=[]))
    assert get(other, "/links") == []
    post(api, [*answers("a1- b1+ b2+ b3+"), row(exercise="c1", time=1.71e9)], course="unlinked")
    ok(api.post("/exercises?course=unlinked", json=EXERCISES))
    never_linked = get(api, "/mastery", student="ann", course="unlinked")["knowledge_state"]
    assert masteries(other) == {each["concept"]: each["mastery"] for each in never_linked}


def test_bad_links_are_refused_and_change_nothing(api):
    course(api, "a1+")
    for link, status, cause in (
        ({"from": "A", "to": "b"}, 404, "has the concept 'b'"),
        ({"from": "A", "to": "A"}, 422, "row 2: a concept can't be its own prerequisite"),
        ({"from": "A"}, 422, "row 2, to"),
        ({"prerequisite": "A", "concept": "B"}, 422, "no column 'prerequisite'"),
    ):
        reply = api.put("/links", json=[{"from": "A", "to": "C"}, link])
        assert (reply.status_code, cause in reply.json()["detail"]) == (status, True)
    assert get(api, "/links") == LINKS


def test_a_link_counts_only_while_exercises_have_both_its_concepts(api):
    course(api, "a1- b1+ b2+ b3+")
    linked = masteries(api)
    ok(api.post("/exercises", json=[{"exercise": f"c{n}", "concepts": "D"} for n in range(8)]))
    assert get(api, "/links") == LINKS[:1]
    masteries(api)
    ok(api.post("/exercises", json=[{"exercise": "new", "concepts": "C"}]))
    assert (get(api, "/links"), masteries(api)) == (LINKS, linked)


@pytest.mark.parametrize("kind", ["sqlite"], indirect=True)
def test_links_reach_refits_and_reports(api, monkeypatch):
    seen, render, create = [], report.render_report, models.create

    def rendered(log, **options):
        seen.append(log.bank.links)
        return render(log, **options)

    course(api, "a1- b1+ b2+ b3+")
    monkeypatch.setattr(report, "render_report", rendered)
    assert api.get("/report").status_code == 200
    assert seen == [(("A", "B"), ("B", "C"))]
    linked_bkt = next(name for name in models.names() if "links" in create(name).needs)
    fitted = jobs._refit(api.app.state.service.database, "default", linked_bkt, 0, "")
    assert models.from_bytes(fitted).links == [("A", "B"), ("B", "C")]


def test_the_signal_to_move_on_follows_the_answers(api):
    course(api, "a1+ a2+ a3+ a4+")

    def progress(student="ann", **scope):
        return get(api, "/recommendations", student=student, **scope)["progress"]

    def flags():
        return [each["mastered"] for each in get(api, "/mastery", student="ann")["knowledge_state"]]

    starting = {"mastered": [], "ready": ["A"], "move_on": False}
    assert (progress(), progress("new"), flags()) == (starting, starting, [False])
    [fifth] = post(api, [row(exercise="a5", time=1.71e9)])["ids"]
    assert progress() == {"mastered": ["A"], "ready": ["B"], "move_on": False}
    assert (progress(concepts="A")["move_on"], flags()) == (True, [True])
    ok(api.delete(f"/answers/{fifth}"))
    assert progress() == starting


@pytest.mark.parametrize("kind", ["sqlite"], indirect=True)
def test_a_target_and_now_give_what_the_commands_give(start):
    model = models.create("evidence").fit(read_log(simulate(students=20, answers=20, seed=1)))
    skills = model.knowledge_filter().model
    model.knowledge_filter().model = replace(
        skills, parameters=skills.parameters._replace(fading=0.8)
    )
    api = start(model=model)
    course(api, "a1+ a2+ a3+ a4+ a5+ b1-")
    for options in ({"success": 0.8}, {"now": LATER}, {"now": LATER, "success": 0.4}):
        found = get(api, "/recommendations", student="ann", **options)
        expected = recommend(exported(api), "ann", model=model, **options).to_dict()
        assert found == {name: expected[name] for name in found}
        assert found["progress"]["mastered"] == ([] if "now" in options else ["A"])
    then = get(api, "/prediction", student="ann", exercise="a6")
    later = get(api, "/prediction", student="ann", exercise="a6", now=LATER)
    traced = trace(exported(api), "ann", "a6", model=model, now=LATER, store=False)
    assert later["probability"] == pytest.approx(traced.probability)
    assert later["probability"] < then["probability"]
    assert later["answers"] == then["answers"] == 6


@pytest.mark.parametrize("kind", ["sqlite"], indirect=True)
def test_now_suits_a_new_student_but_not_one_with_no_dates(api):
    course(api, "a1+")
    post(api, [row("bob", "a1")])
    for path, more in (("/recommendations", {}), ("/prediction", {"exercise": "a2"})):
        new = get(api, path, student="new", now=LATER, **more)
        assert new == get(api, path, student="new", **more)
        reply = api.get(path, params={"student": "bob", "now": LATER, **more})
        assert (reply.status_code, "no real times" in reply.text) == (409, True)
    assert api.get(f"/prediction?student=ann&exercise=none&now={LATER}").status_code == 404
    for rate in ("0", "1", "75", "nan"):
        assert api.get(f"/recommendations?student=ann&success={rate}").status_code == 422
