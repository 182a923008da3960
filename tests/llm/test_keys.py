"""Which key goes to which server. Nothing here is sent anywhere but to a mock."""

import re
from pathlib import Path

import langchain_openai
import openai
import pytest
from mock_server import RIGHT, error

from whykt.llm import LLMOptions, ServerDown, connect, without_credentials
from whykt.llm.endpoint import Endpoint
from whykt.llm.server import ServerChat
from whykt.utils.errors import InputError

ADDRESSES = {"OPENAI_BASE_URL", "OPENAI_API_BASE", "OPENAI_PROXY"}


@pytest.fixture(scope="module")
def openai_variables():
    """Every variable of OpenAI's that the installed clients name, so that a new one is covered."""
    sdk, wrapper = (Path(each.__file__).parent for each in (openai, langchain_openai))
    files = [*sdk.glob("*.py"), *sdk.glob("lib/*.py"), *wrapper.glob("chat_models/*.py")]
    names = {name for file in files for name in re.findall(rb'"(OPENAI_\w+)"', file.read_bytes())}
    return set(map(bytes.decode, names)) - ADDRESSES


@pytest.fixture
def account(openai_variables, monkeypatch):
    for name in openai_variables:
        monkeypatch.setenv(name, f"hush-{name}")
    custom = "X-Team: hush-1\nauthorization: Bearer hush-2\nUser-Agent: hush-3"
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", custom)
    monkeypatch.setenv("KEY_A", "a-key")
    monkeypatch.setenv("KEY_B", "b-key")


def test_openais_variables_reach_no_other_server(serve, question, account, monkeypatch):
    (server, _), (default, _) = serve(RIGHT), serve(RIGHT)
    monkeypatch.setenv("OPENAI_BASE_URL", default.url)
    for spec in (f"openai:m@{server.url}", f"openai:n@{server.url}#KEY_A"):
        connect(spec).ask(question)
    connect("openai:o", LLMOptions(base_url=server.url)).ask(question)
    sent = [headers.get_all("Authorization") for headers in server.headers]
    assert sent == [["Bearer none"], ["Bearer a-key"], ["Bearer none"]]
    assert "hush" not in f"{list(map(str, server.headers))} {server.requests} {server.paths}"


@pytest.mark.parametrize("spec", ["openai:m", "openai:m@{url}/", "openai:m#OPENAI_API_KEY"])
def test_they_do_reach_openai_base_url(serve, question, account, monkeypatch, spec):
    server, _ = serve(RIGHT)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: maths")
    connect(spec.format(url=server.url)).ask(question)
    names = ("Authorization", "OpenAI-Organization", "OpenAI-Project", "X-Team")
    assert [server.headers[0][name] for name in names] == [
        "Bearer hush-OPENAI_API_KEY",
        "hush-OPENAI_ORG_ID",
        "hush-OPENAI_PROJECT_ID",
        "maths",
    ]


@pytest.mark.parametrize(
    ("address", "gets_it"),
    [
        (None, True),
        ("https://API.openai.com/v1/", True),
        ("https://eu.api.openai.com/v1", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example/v1", False),
        ("https://api.openai.com@example.org/v1", False),
        ("https://example.org/api.openai.com", False),
        ("https://api.openai.com/v1#KEY_A", False),
    ],
)
def test_only_openais_own_addresses_get_its_key(account, address, gets_it):
    endpoint = Endpoint.find(address)
    assert (endpoint.uses_openai_account, "hush" in endpoint.key) == (gets_it, gets_it)


def test_each_model_names_its_own_key_and_its_name_keeps_it(serve, question, account):
    server, _ = serve(RIGHT)
    options = LLMOptions(base_url=f"{server.url}#KEY_A", cache=False)
    specs = ["openai:m", "openai:m#KEY_B", f"openai:m@{server.url}#KEY_B", f"openai:m@{server.url}"]
    chats = [connect(spec, options) for spec in specs]
    for chat in [*chats, *(connect(chat.name, LLMOptions(cache=False)) for chat in chats)]:
        chat.ask(question)
    sent = [headers["Authorization"].split()[1] for headers in server.headers]
    assert sent == ["a-key", "b-key", "b-key", "none"] * 2


@pytest.mark.parametrize(
    ("spec", "stored"),
    [
        ("openai:m@http://me:hush@h:1/v1?t=hush#KEY_A", "openai:m@http://h:1/v1#KEY_A"),
        ("openai:m#KEY_A@http://h:1/v1", "openai:m@http://h:1/v1#KEY_A"),
        ("openai:m@https://api.openai.com/v1", "openai:m@https://api.openai.com/v1"),
        ("openai:m#KEY_A", "openai:m#KEY_A"),
        ("local", "local"),
    ],
)
def test_a_stored_spec_keeps_the_variable_and_no_secret(monkeypatch, spec, stored):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    assert without_credentials(spec) == stored


@pytest.mark.parametrize(
    ("spec", "variable"),
    [("openai:m", "OPENAI_API_KEY"), ("openai:m@http://127.0.0.1:9/v1#UNSET_KEY", "UNSET_KEY")],
)
def test_no_request_is_made_without_a_key_that_is_needed(question, monkeypatch, spec, variable):
    monkeypatch.setattr(ServerChat, "_send", lambda *_: pytest.fail("a request was made"))
    with pytest.raises(ServerDown, match=f"needs {variable}"):
        connect(spec).ask(question)


def test_a_refused_key_is_named_by_its_variable(serve, question, account):
    server, _ = serve(error(401))
    with pytest.raises(ServerDown, match="Check the key in KEY_A"):
        connect(f"openai:m@{server.url}#KEY_A").ask(question)


@pytest.mark.parametrize("variable", ["sk-hush", "gsk_hush1", "OPENAI_API_KEY"])
def test_a_key_in_place_of_a_variable_or_openais_for_another_server_is_refused(variable):
    with pytest.raises(InputError, match="variable") as refusal:
        connect(f"openai:m@http://127.0.0.1:9/v1#{variable}")
    assert "hush" not in str(refusal.value)
