"""Pydantic's schemas, on servers and on LangChain models."""

import json
from dataclasses import replace

import pytest
from jsonschema import Draft202012Validator
from langchain_core.language_models import FakeListChatModel
from langchain_openai import ChatOpenAI
from mock_server import completion, error

from whykt.llm import connect

STEP = {"text": "Use eighths.", "record": 2, "done": False}
FILLED = {"title": "Eighths", "first": STEP, "chance": 0.5, "type": "sure", "steps": [STEP]}
FILLED |= {"default": None, "properties": ["halving"]}
HINT = json.dumps(FILLED)


def sent_format(server):
    return server.requests[-1]["response_format"]["json_schema"]


def objects_in(value):
    if isinstance(value, dict | list):
        yield from [value] if isinstance(value, dict) else []
        for part in value.values() if isinstance(value, dict) else value:
            yield from objects_in(part)


def test_an_ordinary_model_is_sent_by_strict_modes_rules_and_still_binds(serve, hint):
    before = json.dumps(hint.schema)
    server, chat = serve(HINT)
    assert (chat.ask(hint).notes, sent_format(server)["strict"]) == ((), True)
    schema = sent_format(server)["schema"]
    for part in objects_in(schema):
        assert "$ref" not in part or len(part) == 1
        if part.get("type") == "object":
            assert (part["required"], part["additionalProperties"]) == (
                [*part["properties"]],
                False,
            )
    assert not any("default" in field for field in schema["properties"].values())
    fits = Draft202012Validator(schema).is_valid
    assert fits(FILLED)
    faults = [{"chance": 1}, {"type": "x"}, {"first": STEP | {"record": 41}}, {"properties": []}]
    assert not any(fits(FILLED | fault) for fault in faults)
    assert json.dumps(hint.schema) == before


@pytest.mark.parametrize("name", ["Unusual", "Tree"])
def test_what_strict_mode_cannot_express_is_sent_without_it(serve, hint, shapes, name):
    server, chat = serve("{}")
    chat.ask(replace(hint, schema=shapes[name].model_json_schema()))
    assert (sent_format(server)["strict"], len(server.requests)) == (False, 1)
    value = {"cause": {"kind": "slip"}, "counts": {"a": 1}, "tags": [], "span": [1, 2.5]}
    value = value | {"anything": {"a": 1}} if name == "Unusual" else {"name": "a"}
    Draft202012Validator(sent_format(server)["schema"]).validate(value)


def test_a_prompt_that_does_not_describe_its_json_is_given_the_schema(serve, hint):
    server, chat = serve(HINT)
    described = replace(hint, user=f"Reply with JSON like this: {HINT}")
    chat.ask(hint)
    chat.ask(described)
    first, second = (body["messages"][-1]["content"] for body in server.requests)
    assert json.loads(first[first.index("{") :]) == hint.schema
    assert second == described.user


def test_a_string_that_runs_to_the_limit_is_bounded_from_then_on(serve, hint):
    def respond(body):
        bounded = "maxLength" in json.dumps(body["response_format"])
        return HINT if bounded else completion('{"title": "and so on and', finish="length")

    server, chat = serve(respond, cache=False)
    assert [chat.ask(hint).text for _ in range(2)] == [HINT, HINT]
    assert len(server.requests) == 3
    fits = Draft202012Validator(sent_format(server)["schema"]).is_valid
    assert fits(FILLED)
    assert not fits(FILLED | {"title": "x" * 300})
    assert not fits(FILLED | {"steps": [STEP] * 30})


class ByToolCall(ChatOpenAI):
    """As the providers whose structured output is a call of a tool."""

    def with_structured_output(self, schema, **settings):
        return super().with_structured_output(schema, method="function_calling", **settings)


def langchain_chat(server, kind=ChatOpenAI):
    return connect(kind(model="m", base_url=server.url, api_key="k", max_retries=0))


def test_a_langchain_model_gets_the_schema(serve, hint):
    server, _ = serve(HINT)
    reply = langchain_chat(server).ask(hint)
    assert (reply.text, reply.notes, reply.prompt_tokens) == (HINT, (), 10)
    assert [*sent_format(server)["schema"]["properties"]] == [*FILLED]


def test_a_langchain_models_tool_call_is_read_as_its_json(serve, hint):
    call = {"id": "1", "type": "function", "function": {"name": "reply", "arguments": HINT}}
    server, _ = serve(completion(None, finish="tool_calls", tool_calls=[call]))
    reply = langchain_chat(server, ByToolCall).ask(hint)
    assert (json.loads(reply.text), reply.notes) == (FILLED, ())
    assert [*server.requests[0]["tools"][0]["function"]["parameters"]["properties"]] == [*FILLED]


@pytest.mark.parametrize(
    ("response", "note"),
    [
        (completion(HINT[:20], finish="length"), "cut off"),
        (completion("", finish="content_filter"), "refused"),
        (completion(None, refusal="I can't."), "refused"),
        (completion("Use eighths."), "doesn't follow"),
    ],
)
def test_a_langchain_models_unusable_reply_is_paid_for_once(serve, hint, response, note):
    server, _ = serve(response)
    assert note in langchain_chat(server).ask(hint).notes[0]
    assert len(server.requests) == 1


def test_a_langchain_model_that_takes_no_schema_is_asked_in_words(serve, hint):
    server, _ = serve(lambda body: error(400) if "response_format" in body else HINT)
    for chat in (connect(FakeListChatModel(responses=[HINT])), langchain_chat(server)):
        for user in ("One", "Two"):
            reply = chat.ask(replace(hint, user=user))
            assert reply.text == HINT
            assert "wasn't held to it" in reply.notes[0]
    assert ["response_format" in body for body in server.requests] == [True, False, False]
    assert '"chance"' in server.requests[-1]["messages"][-1]["content"]
