import signal
import threading
from dataclasses import replace
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from mock_server import DROP, HANG, RIGHT, MockServer, Response, error

from whykt.llm import (
    BudgetSpent,
    CallFailed,
    ContextOverflow,
    ServerDown,
    connect,
    map_concurrently,
    retry,
)
from whykt.llm.chat import CallCancelled

PASSING = {
    "500": error(500),
    "429": error(429),
    "dropped": DROP,
    "not json": Response(b"<html>Bad gateway"),
    "no choices": Response({"choices": []}),
    "error in a 200": Response({"error": {"message": "overloaded"}}),
}
passing = pytest.mark.parametrize("fault", PASSING.values(), ids=PASSING)

GEMINI_OVERFLOW = "The input token count (34000) exceeds the maximum number of tokens allowed (9)."


def gemini_error(status, message):
    return Response([{"error": {"code": status, "message": message, "status": "FAILED"}}], status)


@pytest.fixture
def clock(monkeypatch):
    """Time that passes only by sleeping."""
    clock = SimpleNamespace(now=0)
    clock.time = clock.monotonic = lambda: clock.now
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(retry, "time", clock)
    monkeypatch.setattr(retry, "sleep", clock.sleep)
    return clock


@passing
def test_a_passing_fault_is_retried(serve, question, fault):
    server, chat = serve(fault, fault, RIGHT)
    assert (chat.ask(question).text, len(server.requests)) == ("right", 3)


def test_a_hang_times_out_and_is_retried(serve, question):
    _, chat = serve(HANG, RIGHT, timeout=0.5)
    assert chat.ask(question).text == "right"


@pytest.mark.parametrize(
    "headers",
    [
        {"Retry-After": 7},
        {"Retry-After": formatdate(7, usegmt=True)},
        {"retry-after-ms": 7000},
        {"retry-after-ms": 7000, "Retry-After": 8},
        {"retry-after-ms": "soon", "Retry-After": 7},
    ],
)
def test_retry_after_is_honoured(serve, question, clock, headers):
    _, chat = serve(replace(error(429), headers=headers), RIGHT)
    assert (chat.ask(question).text, clock.now) == ("right", 7)


def test_pauses_double(serve, question, clock, monkeypatch):
    monkeypatch.setattr(retry, "FIRST_PAUSE", 1)
    _, chat = serve(*[error(429)] * 5, RIGHT)
    chat.ask(question)
    assert 31 <= clock.now <= 31 + 5  # 1 + 2 + 4 + 8 + 16, each with up to 1 of jitter


@pytest.mark.parametrize("fault", [error(500), DROP, error(400)])
def test_one_bad_call_fails_alone(serve, question, essay, fault):
    _, chat = serve(lambda body: fault if "Explain" in str(body) else RIGHT)
    with pytest.raises(CallFailed):
        chat.ask(essay)
    assert chat.ask(question).text == "right"


@passing
def test_nothing_but_failures_means_the_server_is_down(serve, question, fault):
    server, chat = serve(fault)
    with pytest.raises(ServerDown, match=server.url):
        chat.ask(question)
    assert len(server.requests) <= 2 * retry.RATE_LIMITED_ATTEMPTS


def test_a_server_that_is_down_is_left_alone_for_a_while(serve, question, clock):
    server, chat = serve(error(401), RIGHT)
    for _ in range(3):
        with pytest.raises(ServerDown):
            chat.ask(question)
    assert len(server.requests) == 1
    clock.sleep(retry.STAYS_DOWN)
    assert chat.ask(question).text == "right"


def test_a_server_that_has_stopped_is_down(question):
    with MockServer(lambda body: "right") as server:
        chat = connect(f"openai:mock@{server.url}")
    with pytest.raises(ServerDown, match="Connection"):
        chat.ask(question)


@pytest.mark.parametrize(
    ("fault", "raised", "message"),
    [
        (error(401, "Incorrect API key"), ServerDown, "v1#MY_API_KEY"),
        (error(403, "Your country is not supported"), ServerDown, "country"),
        (gemini_error(400, "API key not valid."), ServerDown, "not valid.*#MY_API_KEY"),
        (gemini_error(404, "models/x is not found"), ServerDown, "models/x is not found"),
        (gemini_error(400, GEMINI_OVERFLOW), ContextOverflow, "34000"),
        (error(400, "Your credit balance is too low to access the API."), BudgetSpent, "credit"),
        (error(400, "You have reached your specified API usage limits."), BudgetSpent, "limits"),
        (error(404, "No such model"), ServerDown, "model's name"),
        (error(429, "See billing", "insufficient_quota"), BudgetSpent, "quota"),
        (error(402), BudgetSpent, "quota"),
        (error(429, retry_after=3600), BudgetSpent, "3600 seconds"),
        (error(400, "Too many", "context_length_exceeded"), ContextOverflow, "Too many"),
        (error(400, "This model's maximum context length is 9"), ContextOverflow, "is 9"),
        (error(500, "Context size has been exceeded."), ContextOverflow, "exceeded"),
    ],
)
def test_a_lasting_fault_is_raised_at_once(serve, question, fault, raised, message):
    server, chat = serve(fault)
    with pytest.raises(raised, match=message):
        chat.ask(question)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "refusal",
    [
        gemini_error(400, 'Invalid JSON payload received. Unknown name "temperature"'),
        Response({"detail": [{"loc": ["body", "temperature"], "msg": "Extra input"}]}, 422),
        Response({"error": {"message": "Provider", "metadata": {"raw": "no temperature"}}}, 400),
    ],
    ids=["Gemini", "FastAPI", "OpenRouter"],
)
def test_an_error_in_another_shape_still_names_the_refused_field(serve, question, refusal):
    server, chat = serve(lambda body: refusal if "temperature" in body else RIGHT)
    assert (chat.ask(question).text, len(server.requests)) == ("right", 2)


def test_a_prompt_that_openrouter_flags_is_refused_alone(serve, question, essay):
    flagged = {"code": 403, "message": "m requires moderation on X. Your input was flagged."}
    flagged["metadata"] = {"reasons": ["violence"], "flagged_input": "an insufficient balance"}
    server, chat = serve(Response({"error": flagged}, 403), RIGHT)
    reply = chat.ask(essay)
    assert (reply.text, len(server.requests)) == ("", 1)
    assert "content filter" in reply.notes[0]
    assert chat.ask(question).text == "right"


@pytest.mark.parametrize("stall", [HANG, error(429, retry_after=100)], ids=["in flight", "paused"])
def test_ctrl_c_abandons_the_calls_of_every_thread(serve, question, stall):
    def interrupt():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    def respond(body):
        together.wait()
        return stall

    def ask(number):
        try:
            return chat.ask(replace(question, user=str(number)))
        except Exception as failure:
            failures.append(type(failure))

    together, failures = threading.Barrier(3, interrupt, timeout=60), []
    server, chat = serve(respond, concurrency=3, cache=False)
    with pytest.raises(KeyboardInterrupt):
        list(map_concurrently(ask, range(100), workers=3))
    assert (failures, len(server.requests)) == ([CallCancelled] * 3, 3)


def test_a_failure_comes_after_earlier_results_and_spares_calls_in_flight(serve, question):
    arrived, failed = threading.Event(), threading.Event()

    def respond(body):
        arrived.set()
        failed.wait(60)
        threading.Event().wait(0.25)  # longer than a cancelled call would wait
        return RIGHT

    def work(number):
        if number == 1:
            arrived.wait(60)
            failed.set()
            raise BudgetSpent
        return number and chat.ask(question)

    _, chat = serve(respond)
    results = map_concurrently(work, range(3), workers=3)
    assert next(results) == 0
    with pytest.raises(BudgetSpent):
        next(results)
    assert chat.ask(question).cached
