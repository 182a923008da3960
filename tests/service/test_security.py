"""Who may use the service."""

import gc
import socket
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import uvicorn
from browser import chromium
from fastapi.testclient import TestClient
from served import ForkedServer, get, post, row

from whykt.records import InputError
from whykt.service import create_app, serve
from whykt.service.security import LARGEST_BODY

TOKEN = "a-token-for-the-tests"


@pytest.fixture
def kind():
    return "sqlite"


def test_other_origins_and_host_names_are_refused(api):
    for headers in (
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "school.test", "Origin": "http://school.test"},
        {"Host": "localhost.school.test"},
        {"Host": "[::1"},
    ):
        for reply in (
            api.post("/answers", json=[row()], headers=headers),
            api.get("/answers", headers=headers),
        ):
            assert reply.status_code == 403
            assert "access-control-allow-origin" not in reply.headers
    for host in ("localhost:8000", "127.0.0.1", "[::1]:8000"):
        assert api.get("/answers", headers={"Host": host, "Origin": f"http://{host}"}).json() == []


def test_a_body_must_be_json_and_within_the_limit(api):
    for kind in ({}, {"Content-Type": "text/plain"}):
        assert api.post("/answers", content="[]", headers=kind).status_code == 415
    large, as_json = b" " * LARGEST_BODY + b"[]", {"Content-Type": "application/json"}
    for body in (large, iter([large])):  # with a stated length, and with none
        reply = api.post("/answers", content=body, headers=as_json)
        assert (reply.status_code, "16 MB" in reply.text) == (413, True)


def test_with_a_token_every_route_but_the_docs_needs_it(tmp_path):
    (file := tmp_path / "token").write_text(f"{TOKEN}\n")
    with TestClient(create_app(tmp_path / "db", token_file=file), "http://school.test") as api:
        paths = get(api, "/openapi.json")["paths"]
        del paths["/health"]
        for sent in ("", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer "):
            asked = ((method, path) for path in paths for method in paths[path])
            replies = [api.request(*each, headers={"Authorization": sent}) for each in asked]
            assert {reply.status_code for reply in replies} == {401}
        assert api.get("/answers", headers={"Authorization": f"Bearer {TOKEN}"}).json() == []


def test_a_bad_start_says_why_and_repeats_no_secret(whykt, monkeypatch, tmp_path, home):
    assert "needs a token" in whykt("serve --host 0.0.0.0", code=2)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in whykt(f"serve --port {taken.getsockname()[1]}", code=2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}/db"
        for url in (
            f"postgresql://me:hunter2@{place}",
            f"postgres://me@{place}?password=hunter2",
            f"postgres://me:a@hunter2@{place}",
            f"mysql://me:hunter2@{place}",
        ):
            said = whykt(f"serve --database {url}", code=2)
            assert ("database" in said, "hunter2" in said) == (True, False)
    (file := tmp_path / "notes.txt").write_text("somebody's notes, and no database")
    assert "not a database" in whykt(f"serve --database {file}", code=2)
    assert file.read_text() == "somebody's notes, and no database"
    assert "No such file" in whykt(f"serve --token-file {tmp_path}/none", code=2)
    monkeypatch.setenv("WHYKT_TOKEN", "hunter2")
    said = whykt("serve", code=2)
    assert ("16 or more" in said, "hunter2" in said) == (True, False)
    monkeypatch.delenv("WHYKT_TOKEN")
    with pytest.raises(InputError, match="all of a student's answers"):
        create_app(shots=4)


def test_an_idle_connection_is_kept_longer_than_a_client_or_a_proxy_keeps_it(tmp_path, monkeypatch):
    """Clients keep one for 5 seconds or so, and proxies for 60."""
    configs = []
    monkeypatch.setattr(uvicorn.Server, "run", lambda server, _: configs.append(server.config))
    monkeypatch.setattr(gc, "freeze", lambda: None)
    serve(tmp_path / "db", port=0)
    with TestClient(configs[0].app):  # to close the database
        assert configs[0].timeout_keep_alive > 60


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


CROSSING = """async url => {
    const body = JSON.stringify([{student: "eve", exercise: 1, correct: 1}]);
    const json = {"Content-Type": "application/json"};
    const tries = [
        fetch(`${url}/answers`),
        fetch(`${url}/answers`, {method: "POST", body, headers: json}),
        fetch(`${url}/answers`, {method: "POST", body, mode: "no-cors"}),
        fetch(`${url}/student?student=ann`, {method: "DELETE"}),
        fetch(`${url}/trace?student=ann`, {mode: "no-cors"}),
    ];
    return Promise.all(tries.map(each => each.then(reply => reply.text(), () => "")));
}"""


def test_in_a_browser_the_pages_work_and_another_origin_gets_nothing(home, tmp_path):
    elsewhere = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=tmp_path))
    (temporary := tmp_path / "temporary").mkdir()
    server = ForkedServer("--select", "similar", TMPDIR=str(temporary))
    with server, elsewhere, chromium() as browser:
        threading.Thread(target=elsewhere.serve_forever, daemon=True).start()
        post(server.client, [row(name, n, n % 2) for name in ("ann", "bob") for n in range(4)])
        page, requests, faults = browser.new_page(), [], []
        page.set_default_timeout(120_000)
        page.goto(f"http://127.0.0.1:{elsewhere.server_port}/")
        assert page.evaluate(CROSSING, server.url) == [""] * 5
        elsewhere.shutdown()
        assert len(get(server.client, "/answers")) == 8
        assert get(server.client, "/student", student="ann")["traces"] == []

        page = browser.new_page()
        page.set_default_timeout(120_000)
        page.on("request", lambda sent: requests.append(sent.url))
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.goto(server.url)
        page.get_by_text("Get Mastery").click()
        page.get_by_text("Try it out").click()
        assert page.get_by_placeholder("student").input_value() == "ann"  # the example
        page.get_by_text("Execute").click()
        page.locator(".live-responses-table").get_by_text("knowledge_state").wait_for()
        page.goto(f"{server.url}/report")
        page.get_by_text("bob").first.wait_for()
        assert [url for url in requests if not url.startswith((server.url, "data:"))] == []
        assert faults == []
    assert list(temporary.iterdir()) == []
    assert [each.name for each in home.iterdir()] == ["service"]
