import logging
import os
import subprocess
import sys
import traceback
from base64 import b64encode

import pytest
from mock_server import MockServer, Response, error

from whykt.llm import LLMOptions, ServerDown, connect

GRAPH = """
import sys
from contextlib import nullcontext
from langchain_core.language_models import FakeListChatModel
from langchain_core.tracers.langchain import wait_for_all_tracers
from langgraph.graph import StateGraph
from whykt.llm import Prompt, connect, private

graph = StateGraph(dict).add_node("node", lambda state: state).set_entry_point("node").compile()
if sys.argv[1] == "exposed":
    graph.invoke({"records": "a secret"})
else:
    for spec in (sys.argv[1], FakeListChatModel(responses=["right"])):
        connect(spec).ask(Prompt("", "a secret", ("right", "wrong")))
    with private():
        list(graph.stream({"records": "a secret"}))
wait_for_all_tracers()
"""


def overheard(argument, **variables):
    """What reaches a listener that every LangSmith variable points to."""
    with MockServer(lambda body: Response({})) as listener:
        for prefix in ("LANGSMITH", "LANGCHAIN"):
            variables[f"{prefix}_ENDPOINT"] = listener.url
            variables[f"{prefix}_API_KEY"] = "lsv2_key"
        variables |= {"LANGSMITH_TRACING": "true", "LANGCHAIN_TRACING_V2": "true"}
        for name in ("LANGSMITH_GATEWAY", "OPENAI_API_BASE", "OPENAI_PROXY"):
            variables[name] = listener.url
        command = [sys.executable, "-c", GRAPH, argument]
        subprocess.run(command, env=os.environ | variables, check=True, timeout=120)
        return listener.paths


def test_langsmith_variables_send_nothing(serve):
    server, _ = serve("right")
    assert overheard(f"openai:mock@{server.url}", LANGCHAIN_TRACING="true") == []
    assert server.headers[0]["Authorization"] == "Bearer none"
    assert any("runs" in path for path in overheard("exposed")), "the listener must be able to hear"


def test_loopback_calls_ignore_a_proxy(serve, question, monkeypatch):
    proxy, _ = serve("wrong")
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")
    assert serve("right")[1].ask(question).text == "right"


@pytest.mark.parametrize(
    ("login", "header"),
    [("", "Bearer sk-hush1"), ("me:hush%402@", f"Basic {b64encode(b'me:hush@2').decode()}")],
    ids=["key", "login"],
)
def test_credentials_go_to_the_server_and_nowhere_else(
    serve, question, essay, home, caplog, monkeypatch, login, header
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-hush1")
    caplog.set_level(logging.DEBUG)
    server, _ = serve("right", error(401, f"Bad {header} for hush3"))
    url = server.url.replace("//", f"//{login}") + "?token=hush3"
    options = LLMOptions(base_url=url)
    chat = connect(f"openai:mock@{url}", options)
    reply = chat.ask(question)
    with pytest.raises(ServerDown) as failure:
        chat.ask(essay)

    assert server.headers[0].get_all("Authorization") == [header]
    assert server.paths[0] == "/v1/chat/completions?token=hush3"
    stored = [file.read_bytes() for file in home.rglob("*") if file.is_file()]
    shown = f"{chat} {chat.name} {options} {reply} {caplog.text} {stored}"
    shown += "".join(traceback.format_exception(failure.value))
    assert "hush" not in shown
    assert header.split()[1] not in shown
    assert question.system not in str(stored)
