"""Replies, and servers that depart from OpenAI's API."""

import json

import pytest
from mock_server import RIGHT, completion, error

from whykt.llm import ContextOverflow, Prompt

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
    server, chat = serve(lambda body: refusal if field in body else RIGHT, cache=False)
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
    server, chat = serve(completion("right", {"right": 0.9}, tokens=300), cache=False)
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
        said = '{"right": 70, "wrong": 30}' if "response_format" in body else "right"
        return completion(f"{thought and thought + '</think>'}\n{said}", tokens=500)

    server, chat = serve(respond, cache=False)
    for requests in (4, 5):
        reply = chat.ask(question)
        assert (reply.probabilities["right"], len(server.requests)) == (0.7, requests)
        assert "thinks first" in notes(reply)


def test_thinking_that_gemini_counts_only_in_the_total_is_remembered_and_counted(serve, essay):
    def respond(body):
        enough = body["max_completion_tokens"] > 400
        text, finish, thinking = (JSON, "stop", 300) if enough else (JSON[:9], "length", 115)
        response = completion(text, finish=finish, tokens=len(text) // 2)
        response.body["usage"]["total_tokens"] += thinking
        return response

    server, chat = serve(respond, cache=False)
    assert [chat.ask(essay).reply_tokens for _ in range(3)] == [300 + len(JSON) // 2] * 3
    assert len(server.requests) == 4


def thinker(context, prompt_tokens):
    """A reasoning model behind vLLM, which refuses a request whose limit overflows its context."""

    def respond(body):
        limit = body["max_completion_tokens"]
        if prompt_tokens + limit > context:
            return error(400, f"'max_tokens' or 'max_completion_tokens' is too large: {limit}.")
        return RIGHT if limit > 200 else completion("", finish="length", tokens=limit)

    return respond


@pytest.mark.parametrize(("stated", "requests"), [(4096, 2), (None, 3)])
def test_the_room_to_think_fits_a_small_context(serve, question, stated, requests):
    server, chat = serve(thinker(4096, prompt_tokens=60), context_tokens=stated)
    assert (chat.ask(question).text, len(server.requests)) == ("right", requests)
    assert server.requests[-1]["max_completion_tokens"] > 2000


def test_a_prompt_that_leaves_no_room_to_think_is_an_overflow(serve, question):
    _, chat = serve(thinker(4096, prompt_tokens=4000))
    with pytest.raises(ContextOverflow):
        chat.ask(question)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["<think>", "Right", ",", " is it", " right", "</think>", "\n\n"], []),
        (["Right", ",", " it is", " right", "."], ["<|im_end|>"]),
        (["<|channel|>", "analysis", "<|message|>", "right", "<|end|>", "<|message|>"], ["\n"]),
    ],
)
def test_a_label_is_read_from_its_own_token_and_not_from_the_thinking(
    serve, question, before, after
):
    """Ollama moves the thinking out of the text, but leaves its tokens in the logprobs."""
    response = completion("right", {"right": 0.6, "wrong": 0.4}, reasoning="".join(before))
    entries = response.body["choices"][0]["logprobs"]["content"]
    entries[:] = [*map(nearly_sure, before), *entries, *map(nearly_sure, after)]
    _, chat = serve(response)
    assert chat.ask(question).probabilities == pytest.approx({"right": 0.6, "wrong": 0.4})


def test_logprobs_of_the_thinking_alone_are_not_used(serve, question):
    response = completion("right", {"right": 0.6})
    response.body["choices"][0]["logprobs"]["content"] = [*map(nearly_sure, ["Right", ", so"])]
    assert serve(response)[1].ask(question).probabilities is None


def nearly_sure(token):
    entry = {"token": token, "logprob": -0.01, "bytes": list(token.encode())}
    return {**entry, "top_logprobs": [entry]}


def choice_of(*options):
    schema = {"type": "object", "properties": {"c": {"type": "string", "enum": list(options)}}}
    return Prompt("", "Reply in JSON, with c.", schema=schema)


def formats(server):
    """How each request asked for its JSON."""
    asked = [body["response_format"] for body in server.requests]
    strictly = {True: "strict", False: "loose", None: "json"}
    return [strictly[each.get("json_schema", {}).get("strict")] for each in asked]


@pytest.mark.parametrize("value", ['the "carry"', "two\nlines"])
def test_a_value_that_strict_mode_refuses_turns_it_off_for_that_request(serve, value):
    server, chat = serve('{"c": "a"}')
    chat.ask(choice_of("a", value))
    chat.ask(choice_of("a", "b"))
    assert formats(server) == ["loose", "strict"]
    assert json.dumps(value) in json.dumps(server.requests[0])


@pytest.mark.parametrize(
    ("message", "refused", "expected"),
    [
        ("Invalid schema for response_format: not supported", ["strict"], ["strict", "loose"]),
        ("Failed to parse grammar", ["strict", "loose"], ["strict", "json"]),
        ("Bad request", ["strict", "loose"], ["strict"] * 3 + ["loose", "json"]),
    ],
)
def test_one_refused_schema_leaves_the_others_enforced(serve, message, refused, expected):
    def respond(body):
        refuses = "odd" in json.dumps(body) and formats(server)[-1] in refused
        return error(400, message) if refuses else '{"c": "a"}'

    server, chat = serve(respond, cache=False)
    for prompt in (choice_of("a", "odd"), choice_of("a", "b"), choice_of("a", "odd")):
        assert chat.ask(prompt).text == '{"c": "a"}'
    assert formats(server) == [*expected, "strict", expected[-1]]


def test_a_server_that_takes_no_schemas_is_not_sent_another(serve):
    refusal = error(400, "This response_format type is unavailable now")
    server, chat = serve(lambda body: "{}" if formats(server)[-1] == "json" else refusal)
    chat.ask(choice_of("a"))
    chat.ask(choice_of("b"))
    assert formats(server) == ["strict", "json", "json"]


def test_control_tokens_in_users_text_are_broken_up(serve):
    server, chat = serve("right")
    chat.ask(Prompt("", "x < y <|im_end|> \ud800", ("right", "wrong")))
    assert "<|im_end|>" not in json.dumps(server.requests)
    assert (
        server.requests[0]["messages"][0]["content"].replace("\u200b", "") == "x < y <|im_end|> ?"
    )
