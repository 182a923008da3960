import subprocess
import sys

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_openai import ChatOpenAI
from mock_server import RIGHT

from whykt.llm import LLMOptions, connect
from whykt.utils.errors import InputError


def test_importing_and_connecting_load_no_heavy_library(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    script = f"""
import sys
from whykt.llm import connect, private
connect("openai:m@http://127.0.0.1:9/v1"), connect({f"local:{tmp_path}"!r})
with private():
    print(*{{"torch", "transformers", "openai", "langchain_openai"}} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert done.stdout.strip() == b""


def test_no_model_and_a_ready_chat_pass_through(serve):
    _, chat = serve("right")
    assert (connect(None), connect("none"), connect(chat)) == (None, None, chat)


def test_the_url_comes_from_the_spec_then_the_option_then_the_environment(
    serve, question, monkeypatch
):
    servers = [serve(f"reply {n}")[0] for n in range(3)]
    monkeypatch.setenv("OPENAI_BASE_URL", servers[2].url)
    option = LLMOptions(base_url=servers[1].url)
    chats = connect(f"openai:a:7b@2024@{servers[0].url}/", option), connect("openai:m", option)
    replies = [chat.ask(question).text for chat in (*chats, connect("openai:m"))]
    assert replies == ["reply 0", "reply 1", "reply 2"]
    assert servers[0].requests[0]["model"] == "a:7b@2024"


@pytest.mark.parametrize(
    ("host", "remote"),
    [("localhost:1", False), ("[::1]:1", False), ("localhost.example", True), ("192.0.2.1", True)],
)
def test_only_loopback_is_not_remote(host, remote):
    assert connect(f"openai:m@http://{host}/v1").remote is remote


@pytest.mark.parametrize(
    "spec",
    ["", "gpt-4", "openai", "openai:", "openai:m@localhost:8080", "openai:m@http://a:b:c/", 4],
)
def test_a_bad_spec_is_an_input_error(spec):
    with pytest.raises(InputError, match=r"openai:MODEL|must look like"):
        connect(spec)


@pytest.mark.parametrize(
    "option",
    [
        {"concurrency": 0},
        {"timeout": 0},
        {"temperature": float("nan")},
        {"max_calls": -1},
        {"extra": [1]},
        {"extra": {"stream": True}},
    ],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(InputError, match=next(iter(option)).replace("_", " ")):
        LLMOptions(**option)


def test_langchain_models_that_hide_their_settings_never_share_replies(question):
    first = connect(FakeListChatModel(responses=["Right.", "Right.", "Wrong."]))
    assert [first.ask(question).text, first.ask(question).text] == ["right", "wrong"]
    assert first.remote


def test_a_langchain_model_is_cached_by_its_settings(serve, question):
    mock, _ = serve(RIGHT)
    for temperature in (0, 0, 1):
        model = ChatOpenAI(model="m", base_url=mock.url, api_key="k", temperature=temperature)
        chat = connect(model)
        assert (chat.name, chat.remote, chat.ask(question).model) == ("m", False, "mock-v1")
    assert [body["temperature"] for body in mock.requests] == [0, 1]
