"""GPT-2's forward pass after a trainable prefix of keys and values.

The whole prefix stands for position 0, and shares that one position's attention.
"""

import math
from typing import Any

import torch
from torch import Tensor

KeysAndValues = list[tuple[Tensor, Tensor]]  # of each layer, by query, head, position and unit


def forward(
    gpt: Any, inputs: Tensor, cache: KeysAndValues, prefix: int = 1
) -> tuple[Tensor, KeysAndValues]:
    """Run GPT-2 on some positions that follow the cached ones.

    Args:
        gpt: A `GPT2Model`.
        inputs: Embeddings by query and position.
        cache: The keys and values of the earlier positions, if there are any.
        prefix: How many of the first entries of the cache together stand for position 0.

    Returns:
        The hidden states of `inputs`, and the cache with them added.
    """
    cached = cache[0][0].shape[2] if cache else 0
    first, mask = cached - prefix + 1, _mask(inputs, cached, prefix)
    hidden, extended = inputs + gpt.wpe.weight[first : first + inputs.shape[1]], []
    for layer, block in enumerate(gpt.h):
        parts = block.attn.c_attn(block.ln_1(hidden)).unflatten(2, (3, gpt.config.n_head, -1))
        queries, keys, values = parts.permute(2, 0, 3, 1, 4)
        if cache:
            keys = torch.cat([cache[layer][0].to(keys), keys], dim=2)
            values = torch.cat([cache[layer][1].to(values), values], dim=2)
        extended.append((keys, values))
        attended = _attend(queries * _scaling(gpt.config, layer), keys, values, mask)
        hidden = hidden + block.attn.c_proj(attended.transpose(1, 2).flatten(2))
        hidden = hidden + block.mlp(block.ln_2(hidden))
    return gpt.ln_f(hidden), extended


def _scaling(config: Any, layer: int) -> float:
    """The factor on a layer's attention scores."""
    scaling = (config.n_embd // config.n_head) ** -0.5 if config.scale_attn_weights else 1.0
    return scaling / (layer + 1) if config.scale_attn_by_inverse_layer_idx else scaling


def _attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """Spelt out, since in bfloat16 on a CPU torch's fused kernel trains three times slower."""
    return (queries @ keys.mT + mask.to(queries)).softmax(-1) @ values


def _mask(inputs: Tensor, cached: int, prefix: int) -> Tensor:
    """Hides the future, and shares one position's attention over the prefix: half for its first.

    So an untrained prefix of any length changes nothing, and a long one doesn't dilute the state.
    """
    new = inputs.shape[1]
    mask = inputs.new_full((new, cached + new), -torch.inf).triu(cached + 1)
    if prefix > 1:
        mask[:, 0], mask[:, 1:prefix] = -math.log(2), -math.log(2 * (prefix - 1))
    return mask
