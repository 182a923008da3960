from email.utils import formatdate
from types import SimpleNamespace

import pytest
from mock_server import DROP, HANG, MockServer, Response, error

from whykt.llm import BudgetSpent, CallFailed, ContextOverflow, ServerDown, connect, faults

PASSING = {
    "500": error(500),
    "429": error(429),
    "dropped": DROP,
    "not json": Response(b"<html>Bad gateway"),
    "no choices": Response({"choices": []}),
    "error in a 200": Response({"error": {"message": "overloaded"}}),
}
passing = pytest.mark.parametrize("fault", PASSING.values(), ids=PASSING)


@pytest.fixture
def clock(monkeypatch):
    """Time that passes only by sleeping."""
    clock = SimpleNamespace(now=0)
    clock.time = clock.monotonic = lambda: clock.now
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(faults, "time", clock)
    return clock


@passing
def test_a_passing_fault_is_retried(serve, question, fault):
    server, chat = serve(fault, fault, "right")
    assert (chat.ask(question).text, len(server.requests)) == ("right", 3)


def test_a_hang_times_out_and_is_retried(serve, question):
    _, chat = serve(HANG, "right", timeout=0.5)
    assert chat.ask(question).text == "right"


@pytest.mark.parametrize("header", [7, formatdate(7, usegmt=True)])
def test_retry_after_is_honoured(serve, question, clock, header):
    _, chat = serve(error(429, retry_after=header), "right")
    assert (chat.ask(question).text, clock.now) == ("right", 7)


@pytest.mark.parametrize("fault", [error(500), DROP, error(400)])
def test_one_bad_call_fails_alone(serve, question, essay, fault):
    _, chat = serve(lambda body: fault if "Explain" in str(body) else "right")
    with pytest.raises(CallFailed):
        chat.ask(essay)
    assert chat.ask(question).text == "right"


@passing
def test_nothing_but_failures_means_the_server_is_down(serve, question, fault):
    server, chat = serve(fault)
    with pytest.raises(ServerDown, match=server.url):
        chat.ask(question)
    assert len(server.requests) <= 2 * faults.RATE_LIMITED_ATTEMPTS


def test_a_server_that_is_down_is_left_alone_for_a_while(serve, question, clock):
    server, chat = serve(error(401), "right")
    for _ in range(3):
        with pytest.raises(ServerDown):
            chat.ask(question)
    assert len(server.requests) == 1
    clock.sleep(faults.STAYS_DOWN)
    assert chat.ask(question).text == "right"


def test_a_server_that_has_stopped_is_down(question):
    with MockServer(lambda body: "right") as server:
        chat = connect(f"openai:mock@{server.url}")
    with pytest.raises(ServerDown, match="Connection"):
        chat.ask(question)


@pytest.mark.parametrize(
    ("fault", "raised", "message"),
    [
        (error(401, "Incorrect API key"), ServerDown, "OPENAI_API_KEY"),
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
