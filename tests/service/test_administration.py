"""Listings, courses' tokens and metrics."""

from collections import Counter
from hashlib import sha256

import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families
from served import explained, get, ok, post, row
from sqlalchemy import exc, select

from whykt.service import token_store
from whykt.service.tables import metadata

SERVER_PATHS = ("/courses", "/tokens", "/tokens/{token_id}", "/metrics")


def issued(admin, course):
    """A course's new token, and a client that sends it."""
    token = ok(admin.post("/tokens", params={"course": course}))
    return token, TestClient(admin.app, headers={"Authorization": f"Bearer {token['token']}"})


def test_courses_are_listed_with_their_sizes(api):
    assert get(api, "/courses") == {"courses": [], "next": None}
    post(api, [row(), row(exercise="e2"), row("bob")], course="b")
    ok(api.post("/exercises?course=a", json=[{"exercise": "e1"}]))
    get(api, "/exercises", course="only read")
    assert get(api, "/courses", limit=1) == {
        "courses": [{"course": "a", "students": 0, "exercises": 1, "answers": 0, "fit": None}],
        "next": "a",
    }
    assert get(api, "/courses", limit=1, after="a") == {
        "courses": [{"course": "b", "students": 2, "exercises": 2, "answers": 3, "fit": None}],
        "next": None,
    }


def test_pages_of_students_miss_nobody_when_one_is_erased_meanwhile(api):
    names = ["Zoë", "ann", "Ann", "a b", "a&b", "10", "9", "李"]
    post(api, [row(name, exercise) for name in names for exercise in ("e1", "e2")])
    post(api, [row("elsewhere")], course="other")
    page = get(api, "/students", limit=3)
    found = page["students"]
    ok(api.delete("/student", params={"student": page["next"]}))
    while page["next"]:
        page = get(api, "/students", limit=3, after=page["next"])
        found += page["students"]
    assert Counter(each["student"] for each in found) == Counter(names)
    assert {each["answers"] for each in found} == {2}
    assert len(get(api, "/students")["students"]) == 7
    assert {api.get(f"/students?limit={limit}").status_code for limit in (0, 1001)} == {422}


def test_a_courses_token_opens_every_route_of_that_course_and_no_other(admin):
    token, client = issued(admin, "7b")
    [theirs] = post(admin, [row()], course="8c")["ids"]
    run = explained(admin, student="ann", course="8c")[-1][1]["run"]
    post(client, [row("bob")], course="7b")
    assert get(client, "/students", course="7b")["students"] == [{"student": "bob", "answers": 1}]
    paths = get(client, "/openapi.json")["paths"]
    del paths["/health"]
    for path, operations in paths.items():
        address = path.format(answer=theirs, run=run, token_id=token["id"])
        for method in operations:
            for query in ("", "course=", "course=8c", "course=7b&course=8c", "course=8c&course=7b"):
                assert client.request(method, f"{address}?{query}").status_code == 403, path
            status = client.request(method, f"{address}?course=7b").status_code
            assert (status in (401, 403)) == (path in SERVER_PATHS), path
    for method, address in (("DELETE", f"/answers/{theirs}"), ("GET", f"/runs/{run}")):
        assert client.request(method, f"{address}?course=7b").status_code == 404
    assert len(get(admin, "/answers", course="8c")) == 1


def test_a_token_is_shown_once_stored_as_a_hash_and_revoked_alone(admin):
    (old, old_client), (new, new_client) = issued(admin, "default"), issued(admin, "default")
    listed = get(admin, "/tokens")
    assert {each["id"] for each in listed} == {old["id"], new["id"]}
    database = admin.app.state.service.database
    stored = str([database.read(select(table)) for table in metadata.tables.values()])
    assert old["token"] not in stored + str(listed)
    digest = sha256(old["token"].encode()).hexdigest()
    assert digest in stored
    assert admin.get("/answers", headers={"Authorization": f"Bearer {digest}"}).status_code == 401
    assert admin.delete(f"/tokens/{old['id']}?course=other").status_code == 404
    assert old_client.get("/answers").status_code == 200
    ok(admin.delete(f"/tokens/{old['id']}"))
    assert [each.get("/answers").status_code for each in (old_client, new_client)] == [401, 200]
    assert admin.delete(f"/tokens/{old['id']}").status_code == 404


@pytest.mark.parametrize("kind", ["sqlite"], indirect=True)
def test_tokens_are_limited_and_a_failed_database_gives_a_503(admin, monkeypatch):
    def fail(*_):
        raise exc.TimeoutError("no connection")

    monkeypatch.setattr(token_store, "MOST_TOKENS", 1)
    _, client = issued(admin, "default")
    assert admin.post("/tokens").status_code == 409
    monkeypatch.setattr(admin.app.state.service.database, "read", fail)
    assert client.get("/answers").status_code == 503


@pytest.mark.parametrize("kind", ["sqlite"], indirect=True)
def test_a_server_with_no_token_issues_none(api):
    reply = api.post("/tokens")
    assert (reply.status_code, "WHYKT_TOKEN" in reply.text) == (409, True)


@pytest.mark.parametrize("kind", ["sqlite"], indirect=True)
def test_metrics_count_by_route_and_hold_nothing_that_a_caller_chose(admin):
    rows = [row("SECRET", "SECRET-1"), row("SECRET", "SECRET-2")]
    for _ in range(2):
        answer = post(admin, rows, key="SECRET", course="SECRET")["ids"][0]
    admin.delete(f"/answers/{answer}?course=SECRET")
    admin.get("/mastery?student=SECRET")
    admin.request("SECRET", "/SECRET")
    admin.get("/static/SECRET")
    admin.get("/answers", headers={"Authorization": "Bearer SECRET"})
    text = admin.get("/metrics").text
    assert ("SECRET" in text, answer in text) == (False, False)
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    for labels, count in {
        ("POST", "/answers", "200"): 2,
        ("DELETE", "/answers/{answer}", "200"): 1,
        ("GET", "/mastery", "404"): 1,
        ("other", "other", "404"): 1,
        ("GET", "other", "401"): 1,
    }.items():
        assert samples["whykt_requests_total", *labels] == count
    assert samples["whykt_request_duration_seconds_count", "POST", "/answers"] == 2
    assert samples["whykt_answers_total",] == 2
    assert samples["whykt_requests_in_progress",] == 1
