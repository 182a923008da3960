from contextlib import ExitStack

import pytest
from mock_server import MockServer, in_turn

from whykt.llm import LLMOptions, Prompt, connect, retry


@pytest.fixture(autouse=True)
def _isolated(home, monkeypatch):
    """An empty cache, none of the user's settings, and next to no pause between attempts."""
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setattr(retry, "FIRST_PAUSE", 0.001)


@pytest.fixture
def serve():
    """Starts a mock on a `respond` function or on responses in turn; gives it and a chat to it."""
    with ExitStack() as stack:

        def start(*script, **options):
            respond = script[0] if callable(script[0]) else in_turn(*script)
            server = stack.enter_context(MockServer(respond))
            return server, connect("openai:mock", LLMOptions(base_url=server.url, **options))

        yield start


@pytest.fixture
def question():
    system = "You predict how a student will do on the next exercise."
    records = "".join(f"Exercise {n}, on fractions: answered wrong.\n" for n in range(4))
    return Prompt(system, f"{records}Next: exercise 9. Say right or wrong.", ("right", "wrong"))


@pytest.fixture
def essay():
    sentences = {"type": "array", "minItems": 2, "maxItems": 3}
    sentences["items"] = {"type": "string", "maxLength": 70}
    fields = {"why": sentences, "level": {"enum": ["good", "fair", "fail"]}}
    schema = {"type": "object", "properties": fields, "required": list(fields)}
    user = "A student got three exercises on fractions wrong. Explain why, in JSON."
    return Prompt("You are a teacher.", user, schema=schema, max_tokens=120)
