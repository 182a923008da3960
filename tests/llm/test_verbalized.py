"""A model with no usable logprobs is asked for percentages."""

from dataclasses import replace

import pytest
from langchain_core.language_models import FakeListChatModel
from mock_server import RIGHT, completion, error

from whykt.llm import BudgetSpent, Chat, LLMOptions, Prompt, Reply, connect

STATED = '{"right": 30, "wrong": 70}'


def only_zero_and_sentinels(body):
    response = completion("right", {"right": 1, "wrong": 1})
    response.body["choices"][0]["logprobs"]["content"][0]["top_logprobs"][1]["logprob"] = -9999
    return response


NO_LOGPROBS = {
    "ignored": lambda body: "right",
    "DeepSeek": only_zero_and_sentinels,
    "refused": lambda body: error(400, "No logprobs") if "logprobs" in body else "right",
}


class Own(Chat):
    name, context_tokens, concurrency = "own", 1000, 1

    def __init__(self, stated):
        self.stated, self.prompts = stated, []

    def ask(self, prompt):
        self.prompts.append(prompt)
        return Reply(self.stated if prompt.schema else "**Right**", "own-1")


@pytest.mark.parametrize("label", NO_LOGPROBS.values(), ids=NO_LOGPROBS)
def test_a_server_is_asked_twice_only_the_first_time(serve, question, label):
    server, chat = serve(lambda body: STATED if "response_format" in body else label(body))
    first = chat.ask(question)
    learning = len(server.requests)
    second = chat.ask(replace(question, user="Another"))
    assert len(server.requests) == learning + 1
    assert (first.prompt_tokens, second.prompt_tokens, chat.calls) == (20, 10, 2)
    for reply in (first, second):
        assert (reply.text, reply.probabilities) == ("wrong", {"right": 0.3, "wrong": 0.7})
        assert "asked for each label's chance" in reply.notes[-1]
    assert connect(chat.name).ask(question) == replace(first, cached=True)


def test_a_langchain_model_is_asked_too(question):
    chat = connect(FakeListChatModel(responses=["right", STATED]))
    assert chat.ask(question).probabilities == {"right": 0.3, "wrong": 0.7}


@pytest.mark.parametrize(
    ("stated", "right"),
    [
        ('{"right": 100, "wrong": 0}', 100 / 101),
        ('{"right": 0, "wrong": 100}', 1 / 101),
        ('{"Right": "80%", "Wrong": "20 %"}', 0.8),
        ('<think>{"right": 1}</think>```json\n{"right": 0.25, "wrong": 0.75}\n```', 0.25),
        ('{"right": 60, "wrong": 60}', 0.5),
    ],
)
def test_stated_numbers_become_probabilities_short_of_certainty(question, stated, right):
    reply = connect(Own(stated)).ask(question)
    assert reply.probabilities == pytest.approx({"right": right, "wrong": 1 - right})


def test_each_of_several_labels_gets_its_share():
    chat = connect(Own('{"A": 20, "Right": 50, "a": 30}'))
    reply = chat.ask(Prompt("", "?", ("A", "Right", "a")))
    assert (reply.text, reply.probabilities) == ("Right", {"A": 0.2, "Right": 0.5, "a": 0.3})


@pytest.mark.parametrize(
    "stated",
    [
        "No idea",
        '{"right": 70}',
        '{"right": 0, "wrong": 0}',
        '{"right": -5, "wrong": 105}',
        '{"right": 5, "wrong": NaN}',
        '{"right": true, "wrong": false}',
    ],
)
def test_unusable_numbers_leave_the_one_word(question, stated):
    chat = connect(Own(stated))
    for reply in (chat.ask(question), chat.ask(question)):
        assert (reply.text, reply.probabilities) == ("**Right**", None)
        assert "gave none" in reply.notes[-1]


def test_one_label_without_logprobs_does_not_give_them_up(serve, question):
    _, chat = serve(RIGHT, "right", STATED, RIGHT, cache=False)
    chances = [chat.ask(question).probabilities["right"] for _ in range(3)]
    assert chances == pytest.approx([0.8, 0.3, 0.8])


def test_a_confident_label_with_real_logprobs_is_kept(serve, question):
    server, chat = serve(completion("right", {"right": 1, "wrong": 1e-8}))
    assert chat.ask(question).probabilities["wrong"] == pytest.approx(1e-8)
    assert len(server.requests) == 1


def test_a_users_chat_is_budgeted_and_told_whose_records_it_gets(question):
    chat = connect(own := Own(STATED), LLMOptions(max_calls=1))
    chat.ask(replace(question, students=("ann",)))
    assert [prompt.students for prompt in own.prompts] == [("ann",)] * 2
    with pytest.raises(BudgetSpent):
        chat.ask(question)
