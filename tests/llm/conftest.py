from contextlib import ExitStack
from enum import Enum
from typing import Any, Literal

import pytest
from mock_server import MockServer, in_turn
from pydantic import BaseModel, Field

from whykt.llm import LLMOptions, Prompt, connect, retry


@pytest.fixture(autouse=True)
def _isolated(home, monkeypatch):
    """An empty cache, none of the user's settings, and next to no pause between attempts."""
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setattr(retry, "FIRST_PAUSE", 0.001)


@pytest.fixture
def serve(monkeypatch):
    """Starts a mock on a `respond` function or on responses in turn; gives it and a chat to it."""
    # Each client would take 25 ms to load certificates, and the mock speaks no TLS.
    monkeypatch.setattr("ssl.SSLContext.load_verify_locations", lambda *_, **__: None)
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
    user += ' Give "why" and "level".'
    return Prompt("You are a teacher.", user, schema=schema, max_tokens=120)


class Mood(Enum):
    SURE = "sure"
    UNSURE = "unsure"


class Step(BaseModel):
    text: str
    record: int = Field(ge=1, le=40)
    done: bool


class Hint(BaseModel):
    """An ordinary model, with fields named as the keywords of a schema are."""

    title: str = Field(description="A few words.")
    first: Step = Field(description="What to do first.")
    chance: float = Field(gt=0, lt=1)
    type: Mood = Mood.SURE
    steps: list[Step] = []
    default: Step | None = None
    properties: list[str] = Field(min_length=1)


class Slip(BaseModel):
    kind: Literal["slip"]


class Gap(BaseModel):
    kind: Literal["gap"]
    concept: str


class Unusual(BaseModel):
    """What OpenAI's strict mode can't express."""

    cause: Slip | Gap = Field(discriminator="kind")
    counts: dict[str, int]
    tags: set[str] = Field(max_length=1)
    span: tuple[int, float]
    anything: Any


class Tree(BaseModel):
    name: str
    children: list["Tree"] = []


@pytest.fixture(scope="session")
def shapes():
    """Pydantic models, by name."""
    return {shape.__name__: shape for shape in (Hint, Unusual, Tree)}


@pytest.fixture
def hint():
    user = "Give a hint for 3/4 + 1/8."
    return Prompt("", user, schema=Hint.model_json_schema(), max_tokens=150)
