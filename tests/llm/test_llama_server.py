"""The OpenAI path against llama.cpp's server, with SmolLM2-135M-Instruct."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from jsonschema import validate
from pydantic import BaseModel

from whykt.llm import ContextOverflow, LLMOptions, Prompt, connect

URL = os.environ.get("WHYKT_TEST_LLAMA_URL")
pytestmark = pytest.mark.skipif(not URL, reason="needs llama-server: `source .ci/llama-server`")


@pytest.fixture(scope="module")
def chat():
    return connect(f"openai:smollm2-135m@{URL}", LLMOptions(cache=False))


def test_label_probabilities_agree_with_the_same_model_in_process(chat, question):
    local = connect("local:HuggingFaceTB/SmolLM2-135M-Instruct")
    prompts = [question, replace(question, user=question.user.replace("wrong.\n", "right.\n"))]
    with ThreadPoolExecutor(2) as pool:
        for prompt, reply in zip(prompts, pool.map(chat.ask, prompts), strict=True):
            assert reply.text in prompt.labels
            assert reply.probabilities == pytest.approx(local.ask(prompt).probabilities, abs=0.07)


def test_a_schema_is_enforced(chat, essay):
    reply = chat.ask(essay)
    validate(json.loads(reply.text), essay.schema)
    assert reply.model.startswith("smollm2-135m (")
    assert not reply.notes


class Opening(BaseModel):
    story: str


class Book(BaseModel):
    opening: Opening
    long: bool = True


def test_a_pydantic_model_whose_string_runs_on_is_still_filled_in(chat):
    sentences = "Once upon a time there was a little girl who lived in a small village. " * 6
    example = Book(opening=Opening(story=sentences)).model_dump_json()
    user = f"Copy this JSON exactly: {example}"
    reply = chat.ask(Prompt("", user, schema=Book.model_json_schema(), max_tokens=50))
    Book.model_validate_json(reply.text)
    assert "were given lengths" in reply.notes[0]


def test_a_cut_off_reply_is_noted(chat, essay):
    reply = chat.ask(replace(essay, max_tokens=5))
    assert (reply.reply_tokens, reply.notes) == (5, ("the reply was cut off at the token limit",))


def test_an_overflow_is_recognised(chat, question):
    with pytest.raises(ContextOverflow):
        chat.ask(replace(question, user="1 2 " * 5000))
