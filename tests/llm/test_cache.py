"""The cache, the budget and the limit on concurrent calls."""

import json
import logging
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from unittest.mock import Mock

import pytest
from mock_server import HANG, RIGHT, completion

from whykt.llm import (
    BudgetSpent,
    LLMOptions,
    Prompt,
    cache,
    clear_cache,
    connect,
    erase_replies,
    metered,
)
from whykt.utils.errors import WhyktError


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
    server, chat = serve(RIGHT)
    chat.ask(question)
    assert not connect(f"openai:mock@{server.url}", LLMOptions(**option)).ask(question).cached


def test_another_model_endpoint_or_prompt_asks_again(serve, question):
    server, chat = serve(RIGHT)
    chat.ask(question)
    assert not connect(f"openai:other@{server.url}").ask(question).cached
    assert not serve(RIGHT)[1].ask(question).cached
    for change in ({"system": "a"}, {"user": "a"}, {"labels": ("right", "no")}, {"max_tokens": 3}):
        assert not chat.ask(replace(question, **change)).cached


@pytest.mark.parametrize("entry", ["right", '{"text": "wrong"}', "[1]", None])
def test_an_unreadable_entry_is_a_miss_and_is_replaced(serve, question, home, entry):
    _, chat = serve(RIGHT)
    chat.ask(question)
    with closing(sqlite3.connect(home / "replies" / "replies.sqlite")) as database, database:
        database.execute("UPDATE full_llm_cache SET response = ?", [entry])
    assert [chat.ask(question).cached for _ in range(2)] == [False, True]


@pytest.mark.parametrize("content", [b"not a database" * 100, b""])
def test_a_damaged_file_is_replaced(serve, question, home, content):
    _, chat = serve(RIGHT)
    chat.ask(question)
    (home / "replies" / "replies.sqlite").write_bytes(content)
    assert [chat.ask(question).cached for _ in range(2)] == [False, True]


def damage_home(home, kind, monkeypatch):
    if kind == "home is a file":
        home.write_text("a file, where a folder should be")
    elif kind == "no folder can be made":
        monkeypatch.setattr(cache, "cache_folder", Mock(side_effect=WhyktError("It is read-only")))
    else:
        (home / "replies" / kind.split()[0] / "inside").mkdir(parents=True)


DAMAGE = ["home is a file", "no folder can be made", "lock is a folder", "replies.sqlite is one"]


@pytest.mark.parametrize("kind", DAMAGE)
def test_an_unusable_home_costs_one_warning_and_no_reply(
    serve, question, home, caplog, monkeypatch, kind
):
    damage_home(home, kind, monkeypatch)
    _, chat = serve(RIGHT)
    assert [chat.ask(question).text for _ in range(2)] == ["right", "right"]
    assert caplog.text.count("aren't being cached") == 1


def test_a_full_disk_loses_no_reply_and_erasing_still_works(serve, question, essay, home):
    resource = pytest.importorskip("resource")
    _, chat = serve(RIGHT, json.dumps({"why": "x" * 50_000}))
    chat.ask(replace(question, students=("ann",)))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))  # no file may grow
    logging.disable()
    try:
        reply = chat.ask(essay)
        erase_replies("ann")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        logging.disable(logging.NOTSET)
    assert len(reply.text) > 50_000
    assert not any(b"mock-v1" in file.read_bytes() for file in (home / "replies").iterdir())


@pytest.mark.parametrize("erase", [clear_cache, lambda: erase_replies("ann")])
@pytest.mark.parametrize("kind", DAMAGE)
def test_erasing_claims_no_success_that_it_did_not_have(home, monkeypatch, kind, erase):
    damage_home(home, kind, monkeypatch)
    with pytest.raises(WhyktError, match="couldn't be erased"):
        erase()


def test_erasing_takes_a_students_replies_and_those_of_unknown_source(serve, question):
    _, chat = serve(RIGHT)
    fed_by = [("ann",), ("bob", "ann"), (), ("bob",)]
    prompts = [replace(question, user=str(each), students=each) for each in fed_by]
    for prompt in prompts:
        chat.ask(prompt)
    assert erase_replies("ann") == 3
    assert [chat.ask(prompt).cached for prompt in prompts] == [False, False, False, True]


class Shelf:
    """A `ReplyStore` in memory."""

    def __init__(self):
        self.entries = {}

    def get(self, key, students):
        return self.entries.get((key, *students))

    def put(self, key, entry, students):
        self.entries[(key, *students)] = entry


def test_another_store_replaces_the_disk_and_shares_the_budget(serve, question, home):
    server, chat = serve(RIGHT, max_calls=2)
    prompt, shelves = replace(question, students=("ann",)), [Shelf(), Shelf()]
    first = connect(chat, store=shelves[0])
    reply = first.ask(prompt)
    assert not connect(first, store=shelves[1]).ask(prompt).cached
    assert connect(chat.name, store=shelves[0]).ask(prompt) == replace(reply, cached=True)
    assert [key[1:] for key in shelves[0].entries] == [("ann",)]
    with pytest.raises(BudgetSpent):
        connect(chat, store=Shelf()).ask(prompt)
    assert (len(server.requests), home.exists()) == (2, False)


def test_a_store_gets_no_unusable_reply_and_nothing_with_the_cache_off(serve, question):
    shelf = Shelf()
    connect(serve("No idea")[1], store=shelf).ask(question)
    connect(serve(RIGHT, cache=False)[1], store=shelf).ask(question)
    assert shelf.entries == {}


def test_a_store_that_fails_loses_no_reply(serve, question):
    broken = Mock(**{"get.side_effect": RuntimeError, "put.side_effect": RuntimeError})
    assert connect(serve(RIGHT)[1], store=broken).ask(question).text == "right"


def test_the_budget_holds_across_threads_and_cached_replies_are_free(serve, question):
    server, chat = serve(RIGHT, max_calls=5)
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
        return RIGHT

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
        return RIGHT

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
    started, halfway = threading.Event(), threading.Event()

    def respond(body):
        started.set()
        number = int(body["messages"][0]["content"])
        if number == 5 and body["model"] == "first" and not halfway.is_set():
            halfway.set()
            return HANG
        label = ("right", "wrong")[number % 2]
        return completion(label, {label: 0.9})

    def run(model):
        chat = connect(f"openai:{model}@{server.url}")
        return [chat.ask(Prompt("", str(n), ("right", "wrong"))).text for n in range(10)]

    server, _ = serve(respond)
    command = [sys.executable, "-W", "error", "-c", RUN, f"openai:first@{server.url}"]
    with subprocess.Popen(command) as other:
        try:
            assert started.wait(120)
            beside = run("second")
            assert halfway.wait(120)
        finally:
            other.kill()
    assert beside == run("first") == run("second") == ["right", "wrong"] * 5
    for model, numbers in {"first": "01234556789", "second": "0123456789"}.items():
        bodies = [body for body in server.requests if body["model"] == model]
        assert "".join(body["messages"][0]["content"] for body in bodies) == numbers
