"""Exporting and erasing a student, in the service and on the command line."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from mock_server import MockServer
from scripted import EXERCISES, finding, small_class
from served import explained, get, ok, post, row
from sqlalchemy import select

from whykt.graph import held_out, list_runs, trace
from whykt.service.tables import metadata

NAME, WORDS, TIME = "Zenobia-Quill", "my-own-words", 1_600_000_123.0


def respond(body):
    """Each sentence tells whose prompt it answered."""
    whose = "marker-own" if WORDS in json.dumps(body) else "marker-other"
    return json.dumps({"findings": [finding(hypothesis=f"A {whose} sentence.")]})


@pytest.fixture
def llm():
    with MockServer(respond) as server:
        server.spec = f"openai:mock@{server.url}"
        yield server


def enrol(api):
    ok(api.post("/exercises", json=EXERCISES.to_dict("records")))
    own = [row(NAME, n % 6 + 1, n % 2, time=TIME + n, response=WORDS) for n in range(300)]
    post(api, own[1:], key=f"{NAME}-bulk")
    post(api, [own[0], *small_class().to_dict("records")], key="shared")
    return own


def everything(api):
    database = api.app.state.service.database
    return {name: database.read(select(table)) for name, table in metadata.tables.items()}


def dumped(api):
    """Whole: a row's own `repr` cuts long values short."""
    return repr([tuple(row) for rows in everything(api).values() for row in rows])


def test_erasure_leaves_nothing_of_the_student(start, llm, home, kind, location):
    api, other = start(llm=llm.spec), start(llm=llm.spec)
    own = enrol(api)
    runs = [explained(api, student=each, exercise=7)[-1][1]["run"] for each in (NAME, "pupil-a")]
    calls = len(llm.requests)
    assert explained(other, student=NAME, exercise=7)[-1][0] == "trace"
    assert len(llm.requests) == calls  # the servers share the cache
    ok(api.delete(f"/answers/{post(api, own[:1], key='void')['ids'][0]}"))
    exported = get(api, "/student", student=NAME)
    assert [each["void"] for each in exported["answers"]] == [False] * 300 + [True]
    assert runs[0] in [each["id"] for each in exported["traces"]]
    assert "marker-own" in json.dumps(exported["replies"])
    assert "marker-other" not in json.dumps(exported["replies"])
    key = exported["answers"][0]["id"].partition("-")[0]
    traces = [NAME, WORDS, "marker-own", key, str(TIME)]
    assert [each for each in traces if each not in dumped(api)] == []
    get(other, "/mastery", student=NAME)

    erased = ok(api.delete("/student", params={"student": NAME}))

    assert erased == {"answers": 301, "traces": 2, "replies": len(exported["replies"])}
    assert [each for each in traces if each in dumped(api)] == []
    assert [each.digest for each in everything(api)["whykt_receipts"]] == [None]
    files = [*home.rglob("*"), *Path(location).parent.glob("*.sqlite*")]
    content = b"".join(file.read_bytes() for file in files if file.is_file())
    assert [each for each in traces if each.encode() in content] == []
    assert (b"marker-other" in content) == (kind == "sqlite")
    for client in (api, other):
        assert client.get("/mastery", params={"student": NAME}).status_code == 404
        assert [client.get(f"/runs/{run}").status_code for run in runs] == [404, 200]
        seen = explained(client, student="pupil-a", exercise=1)[0][1]["output"]["observation"]
        assert seen["others"] == [3, 3]
    again = [own[0], *small_class().to_dict("records")]
    assert (
        api.post("/answers", json=again, headers={"Idempotency-Key": "shared"}).status_code == 409
    )
    assert api.delete("/student", params={"student": NAME}).status_code == 404


def test_an_erasure_that_finds_nobody_says_so(api):
    post(api, [row()], course="7b")
    reply = api.delete("/student?student=ann")
    assert (reply.status_code, "no student 'ann' in course 'default'" in reply.text) == (404, True)
    assert get(api, "/mastery", student="ann", course="7b")["answers"] == 1


def test_what_a_student_fed_as_a_peer_goes_too(start, llm):
    api = start(llm=llm.spec, peers=4)
    enrol(api)
    found = explained(api, student="pupil-a", exercise=1)[-1][1]
    assert len(found["peers"]) == 4
    assert NAME not in json.dumps([get(api, "/student", student="pupil-a"), llm.requests])
    assert ok(api.delete("/student", params={"student": NAME}))["traces"] == 1
    left = get(api, "/student", student="pupil-a")
    assert (len(left["answers"]), left["traces"], left["replies"]) == (6, [], [])


def test_an_explanation_that_an_erasure_overtakes_is_not_kept(start, llm):
    api, asked, erased = start(llm=llm.spec), threading.Event(), threading.Event()
    llm.respond = lambda body: asked.set() or (erased.wait(60) and respond(body))
    enrol(api)
    with ThreadPoolExecutor() as pool:
        events = pool.submit(explained, api, student=NAME, exercise=7)
        assert asked.wait(60)
        ok(api.delete("/student", params={"student": NAME}))
        erased.set()
    assert events.result()[-1][1]["run"] is None
    assert everything(api)["whykt_outputs"] == []


def test_the_command_line_erases_a_students_runs_replies_and_fits(home, llm, whykt, monkeypatch):
    monkeypatch.setattr(held_out, "WORTH_KEEPING", 1)
    log = small_class()
    log.loc[log["student"] == "pupil-c", "response"] = WORDS

    def calls(student, **settings):
        before = len(llm.requests)
        trace(log, student, "3", exercises=EXERCISES, select="recent", llm=llm.spec, **settings)
        return len(llm.requests) - before

    assert all([calls("pupil-c"), calls("pupil-a"), calls("pupil-b", peers=3)])
    cache = home / "replies" / "replies.sqlite"
    assert b"marker-own" in cache.read_bytes()
    assert list((home / "fits").iterdir())
    assert "Runs erased: 2" in whykt("clean --student pupil-c")
    assert [run["student"] for run in list_runs()] == ["pupil-a"]
    assert b"marker-own" not in cache.read_bytes()
    assert b"pupil-c" not in (home / "runs" / "runs.sqlite").read_bytes()
    assert not list((home / "fits").iterdir())
    assert calls("pupil-a") == 0
    assert calls("pupil-b", peers=3) > 0


@pytest.mark.parametrize("kind", ["postgres"], indirect=True)
def test_postgres_keeps_no_dead_row_or_sample_of_the_student(api, location):
    import psycopg

    enrol(api)
    with psycopg.connect(location, autocommit=True) as database:
        database.execute("CREATE EXTENSION pgstattuple")
        database.execute("ANALYZE")

        def sampled():
            found = database.execute("SELECT s::text FROM pg_stats s WHERE schemaname = 'public'")
            text = repr(found.fetchall())
            return NAME in text, WORDS in text

        assert sampled() == (True, True)
        ok(api.delete("/student", params={"student": NAME}))
        assert sampled() == (False, False)
        for table in metadata.tables:
            dead = database.execute(f"SELECT dead_tuple_count FROM pgstattuple('{table}')")
            assert dead.fetchall() == [(0,)]
