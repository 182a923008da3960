"""The cache, the budget and the limit on concurrent calls."""

import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest
from mock_server import HANG, completion

from whykt.llm import BudgetSpent, LLMOptions, clear_cache, connect, metered


def variants(prompt, count):
    return [replace(prompt, user=f"Question {n}") for n in range(count)]


def test_a_reply_is_paid_for_once_until_the_cache_is_cleared(serve, question):
    server, chat = serve(completion("right", {"right": 0.9}))
    first = chat.ask(question)
    again = connect(f"openai:mock@{server.url}", LLMOptions(timeout=9, temperature=0))
    assert again.ask(question) == replace(first, cached=True)
    assert len(server.requests) == 1
    clear_cache()
    assert [chat.ask(question).cached for _ in range(2)] == [False, True]


@pytest.mark.parametrize(
    "option",
    [{"temperature": 1}, {"extra": {"top_p": 1}}, {"repeat": 1}, {"seed": 1}, {"cache": False}],
)
def test_other_settings_ask_again(serve, question, option):
    server, chat = serve("right")
    chat.ask(question)
    assert not connect(f"openai:mock@{server.url}", LLMOptions(**option)).ask(question).cached


def test_another_model_endpoint_or_prompt_asks_again(serve, question):
    server, chat = serve("right")
    chat.ask(question)
    assert not connect(f"openai:other@{server.url}").ask(question).cached
    assert not serve("right")[1].ask(question).cached
    for change in ({"system": "a"}, {"user": "a"}, {"labels": ("right", "no")}, {"max_tokens": 3}):
        assert not chat.ask(replace(question, **change)).cached


@pytest.mark.parametrize("entry", ["right", '{"text": "wrong"}', "[1]", None])
def test_an_unreadable_entry_is_a_miss_and_is_replaced(serve, question, home, entry):
    _, chat = serve("right")
    chat.ask(question)
    with closing(sqlite3.connect(home / "replies" / "replies.sqlite")) as database, database:
        database.execute("UPDATE full_llm_cache SET response = ?", [entry])
    assert [chat.ask(question).cached for _ in range(2)] == [False, True]


@pytest.mark.parametrize("content", [b"not a database" * 100, b""])
def test_a_damaged_file_is_replaced(serve, question, home, content):
    _, chat = serve("right")
    chat.ask(question)
    (home / "replies" / "replies.sqlite").write_bytes(content)
    assert [chat.ask(question).cached for _ in range(2)] == [False, True]


def test_a_cache_that_cannot_be_written_costs_only_a_warning(serve, question, home, caplog):
    home.write_text("a file, where a folder should be")
    assert serve("right")[1].ask(question).text == "right"
    assert caplog.text.count("aren't being cached") == 1


def test_the_budget_holds_across_threads_and_cached_replies_are_free(serve, question):
    server, chat = serve("right", max_calls=5)
    prompts = variants(question, 20)
    with ThreadPoolExecutor(20) as pool:
        calls = [pool.submit(chat.ask, prompt) for prompt in prompts]
    assert sum(isinstance(call.exception(), BudgetSpent) for call in calls) == 15
    paid = [prompt for prompt, call in zip(prompts, calls, strict=True) if not call.exception()]
    assert [chat.ask(prompt).cached for prompt in paid] == [True] * 5
    assert len(server.requests) == 5


def test_calls_run_together_up_to_the_limit(serve, question):
    together, inside, peaks = threading.Barrier(4, timeout=30), [], []

    def respond(body):
        inside.append(None)
        together.wait()
        threading.Event().wait(0.05)  # leave the door open for a fifth
        peaks.append(len(inside))
        inside.pop()
        return "right"

    _, chat = serve(respond, concurrency=4, cache=False)
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(chat.ask, variants(question, 12)))
    assert max(peaks) == 4


def test_identical_concurrent_prompts_are_paid_for_once(serve, question, monkeypatch):
    arrived = threading.Semaphore(0)

    class Watched(Future):
        def result(self):
            arrived.release()
            return super().result()

    def respond(body):
        for _ in range(5):
            arrived.acquire(timeout=5)
        return "right"

    monkeypatch.setattr(metered, "Future", Watched)
    server, chat = serve(respond, cache=False)
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(chat.ask, [question] * 6))
    assert (len(server.requests), sum(reply.cached for reply in replies)) == (1, 5)


RUN = """
import sys
from whykt.llm import Prompt, connect
chat = connect(sys.argv[1])
print(*(chat.ask(Prompt("", str(n), ("right", "wrong"))).text for n in range(10)))
"""


def test_a_killed_run_resumes_without_paying_again_beside_another_process(serve):
    halfway = threading.Event()

    def respond(body):
        number = int(body["messages"][0]["content"])
        if number == 5 and not halfway.is_set():
            halfway.set()
            return HANG
        return ("right", "wrong")[number % 2]

    server, _ = serve(respond)

    def start(model):
        command = [sys.executable, "-W", "error", "-c", RUN, f"openai:{model}@{server.url}"]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    with start("first") as run:
        reached = halfway.wait(60)
        run.kill()
    assert reached
    for run in [start("first"), start("second")]:
        assert run.communicate()[0].split() == [b"right", b"wrong"] * 5
    asked = [body["messages"][0]["content"] for body in server.requests if body["model"] == "first"]
    assert "".join(asked) == "01234556789"
