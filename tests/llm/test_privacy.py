import logging
import os
import subprocess
import sys
import traceback
from base64 import b64encode

import pytest
from mock_server import RIGHT, MockServer, Response, error

from whykt.llm import LLMOptions, ServerDown, connect

PROGRAM = """
import asyncio, os, sys, urllib.request
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import FakeListChatModel
from langchain_core.tracers.langchain import wait_for_all_tracers
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import StateGraph
from langsmith import traceable
from whykt.llm import LLMOptions, Prompt, connect, private, private_graph

def build(node, **options):
    return StateGraph(dict).add_node("node", node).set_entry_point("node").compile(**options)

model, state = FakeListChatModel(responses=["right"]), {"records": "a secret"}
node = lambda state: {"said": model.invoke("a secret").text}
for obsolete in ({}, {"LANGCHAIN_TRACING": "true"}, {"LANGCHAIN_HANDLER": "langchain"}):
    os.environ.update(obsolete)
    environment = dict(os.environ)
    for spec in (sys.argv[1], model):
        connect(spec, LLMOptions(cache=False)).ask(Prompt("", "a secret", ("right", "wrong")))
    graph = build(traceable(node))
    with private():
        graph.invoke(state), list(graph.stream(state)), asyncio.run(graph.ainvoke(state))
    graph = private_graph(build(node, checkpointer=InMemorySaver()))
    for callbacks in ({}, {"callbacks": None}, {"callbacks": [BaseCallbackHandler()]}):
        config = {"configurable": {"thread_id": "1"}, **callbacks}
        assert graph.invoke(state, config) == {"said": "right"}
        list(graph.stream(state, config, stream_mode="messages"))
        asyncio.run(graph.ainvoke(state, config))
        graph.update_state(config, state)
    assert os.environ == environment
wait_for_all_tracers()
urllib.request.urlopen(os.environ["LANGSMITH_ENDPOINT"] + "/now-exposed")
build(node).invoke(state)
wait_for_all_tracers()
"""


def test_langsmith_variables_send_nothing_and_the_hosts_own_tracing_goes_on(serve):
    server, _ = serve(RIGHT)
    with MockServer(lambda body: Response({})) as listener:
        variables = {"LANGSMITH_TRACING": "true", "LANGCHAIN_TRACING_V2": "true", "no_proxy": "*"}
        for prefix in ("LANGSMITH", "LANGCHAIN"):
            variables[f"{prefix}_ENDPOINT"] = listener.url
            variables[f"{prefix}_API_KEY"] = "lsv2_key"
        for name in ("LANGSMITH_GATEWAY", "OPENAI_API_BASE", "OPENAI_PROXY"):
            variables[name] = listener.url
        command = [sys.executable, "-c", PROGRAM, f"openai:mock@{server.url}"]
        subprocess.run(command, env=os.environ | variables, check=True, timeout=300)
    assert listener.paths[0] == "/v1/now-exposed"
    assert any("runs" in path for path in listener.paths)
    assert server.headers[0]["Authorization"] == "Bearer none"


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
    monkeypatch.setenv("MY_KEY", "sk-hush1")
    caplog.set_level(logging.DEBUG)
    server, _ = serve(RIGHT, error(401, f"Bad {header} for hush3"))
    url = server.url.replace("//", f"//{login}") + "?token=hush3#MY_KEY"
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
