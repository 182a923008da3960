"""The service does what its manual and its OpenAPI description say."""

import asyncio
import json
import re
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Thread

import httpx
import pytest
import uvicorn
from served import POSTGRES, ForkedServer, fresh_database, get, post, row, wait_until
from starlette.requests import Request

from whykt.service import create_app

MANUAL = Path(__file__).parents[2] / "docs" / "service.md"
TOKEN = "a-token-for-the-tests"


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not on PATH")
def test_the_walk_through_runs_on_a_server_with_no_options(home, monkeypatch):
    [script] = re.findall(r"```sh\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ForkedServer() as server:
        script = script.replace("http://127.0.0.1:8000", server.url)  # but for a free port
        printed = subprocess.check_output(["sh", "-ec", script], text=True)
        server.process.terminate()
        wait_until(server.has_ended)
        assert "Traceback" not in server.log
    *_, posted, mastery, advice = map(json.loads, printed.splitlines())
    assert (posted["prediction"]["exercise"], posted["prediction"]["answers"]) == ("q4", 3)
    levels = {each["concept"]: each["level"] for each in mastery["knowledge_state"]}
    assert levels == {"Adding": "good", "Fractions": "unknown"}
    assert [each["exercise"] for each in advice["recommendations"]] == ["q4"]
    assert [file.name for file in (home / "service").glob("*.sqlite")] == ["service.sqlite"]


def example_body(schema, description):
    if "examples" in schema:
        return schema["examples"][0]
    if "items" in schema:
        return [example_body(schema["items"], description)]
    name = schema["$ref"].rpartition("/")[2]
    return example_body(description["components"]["schemas"][name], description)


def example_request(operation, description):
    """What the docs page fills in."""
    request = {"params": {}}
    for each in operation.get("parameters", ()):
        if each["in"] == "query" and (each["required"] or "examples" in each):
            request["params"][each["name"]] = next(iter(each["examples"].values()))["value"]
    if body := operation.get("requestBody"):
        request["json"] = example_body(body["content"]["application/json"]["schema"], description)
    return request


@pytest.mark.parametrize("kind", ["sqlite"], indirect=True)
def test_every_example_in_the_description_runs(admin):
    """From top to bottom. Only the id of an answer, a run or a token is from an earlier reply."""
    description, ids = get(admin, "/openapi.json"), {}
    for path, operations in description["paths"].items():
        for method, operation in operations.items():
            request = example_request(operation, description)
            reply = admin.request(method, path.format(**ids), **request)
            assert reply.status_code == 200, (method, path, reply.text)
            if (method, path) == ("post", "/answers"):
                ids["answer"] = reply.json()["ids"][0]
            if (method, path) == ("post", "/tokens"):
                ids["token_id"] = reply.json()["id"]
            if path == "/trace":
                ids["run"] = re.search(r'"run": ?"(\w+)"', reply.text)[1]


def mirrored(apps, statuses):
    """One application that gives each request to all of `apps`, and the last one's reply."""

    async def ask(app, scope, body, send):
        unread = asyncio.Queue()
        unread.put_nowait({"type": "http.request", "body": body})

        async def record(message):
            if message["type"] == "http.response.start":
                statuses.add(message["status"])
            if app is apps[-1]:
                await send(message)

        await app(dict(scope), unread.get, record)

    async def application(scope, receive, send):
        body = await Request(scope, receive).body()
        for app in apps:
            await ask(app, scope, body, send)

    return application


@contextmanager
def served_in_a_thread(app):
    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def test_schemathesis_finds_nothing(tmp_path, monkeypatch, caplog):
    """Rows are spared the check that all is accepted, as the schema lets any text be a date.

    A refit and a report take seconds each, so they are asked only of an empty course. Making up
    the requests costs more than serving them, so each goes to both kinds of database.
    """
    (tmp_path / "schemathesis.toml").write_text(
        '[[operations]]\ninclude-operation-id = ["refit", "get_report"]\n'
        'parameters = { course = "empty" }\n'
        "[[operations]]\n"
        'include-operation-id = ["post_answers", "amend_answer", "post_exercises", "put_links"]\n'
        "checks.positive_data_acceptance.enabled = false\n"
    )
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("WHYKT_TOKEN", TOKEN)
    bearer, apps, statuses = f"Bearer {TOKEN}", [], set()
    with ExitStack() as stack:
        for kind in ("sqlite", "postgres") if POSTGRES else ("sqlite",):
            location = stack.enter_context(fresh_database(kind, tmp_path))
            apps.append(create_app(location, select="similar"))
            stack.callback(apps[-1].state.service.close)
        url = stack.enter_context(served_in_a_thread(mirrored(apps, statuses)))
        with httpx.Client(base_url=url, headers={"Authorization": bearer}, timeout=300) as client:
            post(client, [row(name, f"q{n}", n % 2) for name in ("ann", "b") for n in range(3)])
        options = "--seed 1 --max-examples 15"
        options += " --phases examples,coverage,fuzzing --generation-database none"
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json"]
        command += ["--header", f"Authorization: {bearer}", *options.split()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"(\d+) generated", done.stdout)[1]) > 200
    assert max(statuses) < 500
    assert TOKEN not in caplog.text
    assert "Traceback" not in caplog.text
