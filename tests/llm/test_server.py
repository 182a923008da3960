"""Replies, and servers that depart from OpenAI's API."""

import json

import pytest
from mock_server import completion, error

from whykt.llm import Prompt

JSON = '{"why": ["a", "b"], "level": "fail"}'


def notes(reply):
    return " | ".join(reply.notes)


def test_spellings_of_a_label_add_up_and_other_words_do_not(serve, question):
    top = {"Right": 0.4, "wrong": 0.2, " right": 0.2, "R": 0.1, "The": 0.05}
    _, chat = serve(completion("**Right.** She has", top))
    reply = chat.ask(question)
    assert (reply.text, reply.model, reply.prompt_tokens) == ("right", "mock-v1", 10)
    assert reply.probabilities == pytest.approx({"right": 0.75, "wrong": 0.25})
    assert not reply.notes


def test_a_label_in_several_tokens_is_read_from_its_first(serve):
    _, chat = serve(completion("incorrect", {"in": 0.6, "corr": 0.2}))
    reply = chat.ask(Prompt("", "?", ("correct", "incorrect")))
    assert reply.probabilities == pytest.approx({"correct": 0.25, "incorrect": 0.75})


def test_a_label_missing_from_the_top_tokens_gets_its_upper_bound(serve, question):
    _, chat = serve(completion("right", {"right": 0.9, "The": 0.02}))
    reply = chat.ask(question)
    assert reply.probabilities["wrong"] == pytest.approx(0.02 / 0.92)
    assert "wrong: not among the top tokens" in notes(reply)


def test_a_wordy_model_is_read_from_a_longer_list_of_tokens(serve, question):
    deep = completion("The student", {"The": 0.9, "wrong": 0.03, "right": 0.01})
    server, chat = serve(completion("The student", {"The": 0.9}), deep)
    reply = chat.ask(question)
    assert (reply.text, reply.probabilities["wrong"]) == ("wrong", pytest.approx(0.75))
    assert "likeliest label" in notes(reply)
    assert [body["top_logprobs"] for body in server.requests] == [20, 200]


def test_a_server_with_no_longer_list_is_asked_for_it_once(serve, question):
    wordy = completion("The", {"The": 0.9})
    server, chat = serve(lambda body: error(400) if body["top_logprobs"] > 20 else wordy)
    assert [chat.ask(question).text for _ in range(2)] == ["The", "The"]
    assert [body["top_logprobs"] for body in server.requests] == [20, 200, 20]


@pytest.mark.parametrize(
    ("response", "text", "note"),
    [
        (completion(""), "", "empty"),
        (completion(None, refusal="I can't."), "I can't.", "refused"),
        (completion("", finish="content_filter"), "", "refused"),
        (error(400, "Blocked", "content_filter"), "", "refused"),
        (completion("Right or wrong, who knows"), "Right or wrong, who knows", "none of the"),
        (completion("No", {"No": 0.99, "right": 1e-6, "wrong": 1e-7}), "No", "none of the"),
    ],
)
def test_an_unusable_label_comes_back_with_a_note_and_is_not_kept(
    serve, question, response, text, note
):
    server, chat = serve(response, "wrong")
    reply = chat.ask(question)
    assert (reply.text, reply.probabilities, len(server.requests)) == (text, None, 1)
    assert note in notes(reply)
    assert chat.ask(question).text == "wrong"


@pytest.mark.parametrize(("finish", "note"), [("length", "cut off"), ("stop", "schema")])
def test_broken_json_comes_back_raw_and_is_not_kept(serve, essay, finish, note):
    _, chat = serve(completion(JSON[:19], finish=finish), JSON)
    reply = chat.ask(essay)
    assert reply.text == JSON[:19]
    assert note in notes(reply)
    reply = chat.ask(essay)
    assert (reply.text, reply.notes) == (JSON, ())


def test_ignored_logprobs_and_schemas_are_noted(serve, question, essay):
    _, chat = serve("right", f"```json\n{JSON}\n```")
    reply = chat.ask(question)
    assert (reply.text, reply.probabilities) == ("right", None)
    assert "no label probabilities" in notes(reply)
    assert "doesn't follow the schema" in notes(chat.ask(essay))


def test_settings_reach_the_server(serve, essay):
    server, chat = serve(JSON, temperature=0.3, extra={"top_k": 5, "seed": None})
    chat.ask(essay)
    (body,) = server.requests
    assert (body["temperature"], body["top_k"], body["max_completion_tokens"]) == (0.3, 5, 120)
    assert "seed" not in body
    sent = body["response_format"]["json_schema"]["schema"]
    assert sent == {**essay.schema, "additionalProperties": False}


@pytest.mark.parametrize("status", [400, 422])
@pytest.mark.parametrize("says_why", [True, False])
@pytest.mark.parametrize("field", ["logprobs", "temperature", "max_completion_tokens", "seed"])
def test_a_refused_field_alone_is_dropped_for_good(serve, question, field, says_why, status):
    refusal = error(status, f"Unsupported parameter: {field}" if says_why else "Bad request")
    server, chat = serve(lambda body: refusal if field in body else "right", cache=False)
    chat.ask(question)
    learning = len(server.requests)
    reply = chat.ask(question)
    assert reply.text == "right"
    assert field in reply.notes[0]
    assert len(server.requests) == learning + 1
    assert learning == 2 or not says_why
    lost = set(server.requests[0]) - set(server.requests[-1])
    assert lost - {"top_logprobs"} == {field}


def test_a_cap_on_top_tokens_keeps_the_probabilities(serve, question):
    refusal = error(400, "top_logprobs must be at most 5")
    answer = completion("right", {"right": 0.6, "wrong": 0.4})
    _, chat = serve(lambda body: refusal if body["top_logprobs"] > 5 else answer)
    assert chat.ask(question).probabilities["right"] == pytest.approx(0.6)


@pytest.mark.parametrize("taken", [{"type": "json_object"}, None])
def test_a_refused_schema_falls_back_to_json_mode_then_to_words(serve, essay, taken):
    refusal = error(400, "'response_format' of this type is not supported")
    server, chat = serve(lambda body: JSON if body.get("response_format") == taken else refusal)
    reply = chat.ask(essay)
    assert reply.text == JSON
    assert "refuses the JSON schema" in notes(reply)
    assert server.requests[-1]["temperature"] == 0


def test_an_ignored_limit_is_sent_under_its_old_name(serve, question):
    server, chat = serve(completion("right", tokens=300), cache=False)
    chat.ask(question)
    assert "max_tokens was sent" in notes(chat.ask(question))
    assert server.requests[-1]["max_tokens"] == question.max_tokens


@pytest.mark.parametrize("thought", ["", "<think>wrong, or"])
def test_a_reasoning_model_gets_room_to_think(serve, question, thought):
    def respond(body):
        if "logprobs" in body:
            return error(403, "You are not allowed to request logprobs from this model")
        if body["max_completion_tokens"] < 500:
            return completion(thought, finish="length", tokens=8)
        return completion(f"{thought and thought + '</think>'}\nright", tokens=500)

    server, chat = serve(respond, cache=False)
    for requests in (3, 4):
        reply = chat.ask(question)
        assert (reply.text, len(server.requests)) == ("right", requests)
        assert "thinks first" in notes(reply)


def test_control_tokens_in_users_text_are_broken_up(serve):
    server, chat = serve("right")
    chat.ask(Prompt("", "x < y <|im_end|> \ud800", ("right", "wrong")))
    assert "<|im_end|>" not in json.dumps(server.requests)
    assert (
        server.requests[0]["messages"][0]["content"].replace("\u200b", "") == "x < y <|im_end|> ?"
    )
