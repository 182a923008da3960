"""Whole traces on small models, in process and behind llama.cpp's server."""

import os

import pytest
from scripted import EXERCISES, small_class
from tiny_llm import SMOLLM2, save_tiny_model
from transformers import AutoTokenizer

from whykt.graph import Tracer


@pytest.fixture(scope="module")
def random_weights(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("tiny"), AutoTokenizer.from_pretrained(SMOLLM2))


def usable_statuses(llm, recipe):
    """The statuses of a trace's claims, once it is clear that every reply could be used."""
    settings = {"recipe": recipe, "select": "similar", "shots": 1, "llm_probability": True}
    tracer = Tracer(small_class(), EXERCISES, llm=llm, **settings)
    result = tracer.trace("pupil-a", at=2)
    assert result.failures == []
    assert 0 < result.prediction.llm_probability < 1
    statuses = {claim.status for claim in result.claims + result.interpretations}
    assert "pending" not in statuses
    return statuses


@pytest.mark.parametrize("recipe", ["paper", "direct"])
def test_even_a_model_with_random_weights_gives_usable_replies(random_weights, recipe):
    usable_statuses(random_weights, recipe)


def test_a_small_model_gives_usable_replies_and_no_filler():
    assert usable_statuses(f"local:{SMOLLM2}", "grounded") == {"computed"}


@pytest.mark.parametrize("recipe", ["grounded", "paper", "direct"])
def test_so_does_it_behind_llama_cpp(recipe):
    if not (url := os.environ.get("WHYKT_TEST_LLAMA_URL")):
        pytest.skip("no llama-server: `source .ci/llama-server` starts one")
    statuses = usable_statuses(f"openai:smollm2-135m@{url}", recipe)
    assert recipe != "grounded" or statuses == {"computed"}
