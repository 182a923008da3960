"""The engine against transformers' own forward pass, on tiny models with random weights."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from whykt.llm.local import engine
from whykt.llm.local.attention import ARCHITECTURES
from whykt.llm.local.engine import BLOCK, BatchingEngine, engine_for

PROMPT = random.Random(0).choices(range(200), k=2 * BLOCK + 9)
STEPS = [[5], [6, 7, 8], list(range(12)), [9]]


def tiny(architecture, **settings):
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 64, "head_dim": 16, "vocab_size": 200}
    sizes |= {"num_hidden_layers": 4, "num_attention_heads": 4, "num_key_value_heads": 2}
    ids = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    config = AutoConfig.for_model(architecture, initializer_range=0.1, **sizes, **ids, **settings)
    return AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)


def logits_along(runner, prompt):
    def writer():
        seen = []
        for step in [[], *STEPS]:
            seen.append((yield step))
        return torch.stack(seen)

    return runner.run(prompt, 17, writer())


@pytest.mark.parametrize("architecture", [*ARCHITECTURES, "gpt2", "lfm2"])
def test_logits_match_transformers(architecture):
    settings = {
        "mistral": {"sliding_window": 50},
        "gemma3_text": {"sliding_window": 50},
        "lfm2": {"layer_types": ["conv", "full_attention"] * 2},
    }
    model = tiny(architecture, **settings.get(architecture, {}))
    whole = torch.tensor([PROMPT + [token for step in STEPS for token in step]])
    expected = model(whole).logits[0, [len(PROMPT) - 1 + n for n in (0, 1, 4, 16, 17)]]
    runner = engine_for(model)
    assert isinstance(runner, BatchingEngine) == (architecture in ARCHITECTURES)
    torch.testing.assert_close(logits_along(runner, PROMPT), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_neither_company_nor_reuse_changes_a_bit(dtype):
    model = tiny("llama").to(dtype)
    prompts = [PROMPT[:end] for end in (3, BLOCK, BLOCK + 1, *range(2 * BLOCK, 2 * BLOCK + 8))]
    alone = [logits_along(engine_for(model), prompt) for prompt in prompts]
    shared, company = engine_for(model), []
    model.register_forward_pre_hook(
        lambda _, args, given: company.append(len({id(span.kv_cache) for span in given["spans"]})),
        with_kwargs=True,
    )
    with ThreadPoolExecutor(len(prompts)) as pool:
        with shared._lock:  # hold them back until all have come
            together = pool.map(partial(logits_along, shared), prompts)
            while len(shared._jobs) < len(prompts):
                time.sleep(0.01)
        assert all(map(torch.equal, alone, together))
    assert max(company) == engine.WIDTH
    assert shared.reused_tokens == 14 * BLOCK


def test_a_full_store_of_prefixes_keeps_the_openings(monkeypatch):
    monkeypatch.setattr(engine, "PREFIX_BYTES", 4 * 2 * 32 * BLOCK * 4)  # one block
    runner = engine_for(tiny("llama"))
    assert torch.equal(logits_along(runner, PROMPT), logits_along(runner, PROMPT))
    assert runner.reused_tokens == BLOCK


def test_a_failed_call_leaves_the_engine_usable():
    runner = engine_for(tiny("llama"))
    with pytest.raises(IndexError):
        logits_along(runner, [10**6])
    assert logits_along(runner, [1]).isfinite().all()
