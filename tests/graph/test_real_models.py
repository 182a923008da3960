"""Whole traces on SmolLM2-135M, in process and behind llama.cpp's server."""

import os

import pytest
from scripted import EXERCISES, small_class

from whykt.graph import Tracer


@pytest.fixture(params=["local", "server"])
def llm(request):
    if request.param == "local":
        return "local:HuggingFaceTB/SmolLM2-135M-Instruct"
    if url := os.environ.get("WHYKT_TEST_LLAMA_URL"):
        return f"openai:smollm2-135m@{url}"
    pytest.skip("no llama-server: `source .ci/llama-server` starts one")


@pytest.mark.parametrize("recipe", ["grounded", "paper", "direct"])
def test_a_small_model_always_gives_usable_replies(llm, recipe):
    tracer = Tracer(small_class(), EXERCISES, llm=llm, recipe=recipe, select="similar", shots=1)
    result = tracer.trace("pupil-a", at=4)
    assert result.failures == []
    assert 0 < result.prediction.llm_probability < 1
    assert "pending" not in {claim.status for claim in result.claims + result.interpretations}
    if recipe == "grounded":
        assert "checked" in {claim.status for claim in result.claims + result.interpretations}
