"""GPT-2's forward pass, after keys and values that may themselves be trained."""

import math
from typing import Any

import torch
from torch import Tensor

Memory = list[tuple[Tensor, Tensor]]  # each layer's keys and values: [query, head, position, width]


def read(gpt: Any, inputs: Tensor, memory: Memory, prefix: int = 1) -> tuple[Tensor, Memory]:
    """The hidden states of `inputs`, and the memory with them added.

    The first `prefix` entries of the memory together stand for position 0.
    """
    known = memory[0][0].shape[2] if memory else 0
    first, mask = known - prefix + 1, _mask(inputs, known, prefix)
    hidden, longer = inputs + gpt.wpe.weight[first : first + inputs.shape[1]], []
    for layer, block in enumerate(gpt.h):
        parts = block.attn.c_attn(block.ln_1(hidden)).unflatten(2, (3, gpt.config.n_head, -1))
        asking, keys, values = parts.permute(2, 0, 3, 1, 4)
        if memory:
            keys = torch.cat([memory[layer][0].to(keys), keys], dim=2)
            values = torch.cat([memory[layer][1].to(values), values], dim=2)
        longer.append((keys, values))
        attended = _attend(asking * block.attn.scaling, keys, values, mask)
        hidden = hidden + block.attn.c_proj(attended.transpose(1, 2).flatten(2))
        hidden = hidden + block.mlp(block.ln_2(hidden))
    return gpt.ln_f(hidden), longer


def _attend(asking: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """Spelt out, since in bfloat16 on a CPU torch's fused kernel trains three times slower."""
    return (asking @ keys.mT + mask.to(asking)).softmax(-1) @ values


def _mask(inputs: Tensor, known: int, prefix: int) -> Tensor:
    """Hides the future, and shares one position's attention over the prefix: half for its first.

    So a prefix of any length starts out harmless, and doesn't drown the knowledge state.
    """
    new = inputs.shape[1]
    mask = inputs.new_full((new, known + new), -torch.inf).triu(known + 1)
    if prefix > 1:
        mask[:, 0], mask[:, 1:prefix] = -math.log(2), -math.log(2 * (prefix - 1))
    return mask
