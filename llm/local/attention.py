"""A forward pass over pieces of several texts, each attending to its own keys and values alone."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

# Architectures that mix tokens only by plain attention. A test compares each with transformers.
ARCHITECTURES = ("gemma3_text", "llama", "mistral", "qwen2", "qwen3", "smollm3")


@dataclass
class KVCache:
    """The keys and values of one text. A layer's are shaped (2, heads, capacity, size)."""

    capacity: int
    layers: dict[int, Tensor] = field(default_factory=dict)

    def write(self, layer: int, start: int, pair: Tensor) -> Tensor:
        """Store keys and values from position `start`, and return all of them up to their end."""
        if layer not in self.layers:
            self.layers[layer] = pair.new_empty(2, pair.shape[1], self.capacity, pair.shape[3])
        end = start + pair.shape[2]
        self.layers[layer][:, :, start:end] = pair
        return self.layers[layer][:, :, :end]

    def copy(self, start: int, end: int) -> Tensor:
        return torch.stack([pair[:, :, start:end] for pair in self.layers.values()])

    def restore(self, start: int, block: Tensor) -> None:
        for layer, pair in enumerate(block):
            self.write(layer, start, pair)


@dataclass(frozen=True)
class Span:
    """Consecutive tokens of one text, from position `start`."""

    kv_cache: KVCache
    start: int
    tokens: list[int]


def use_batched_attention(model: Any) -> bool:
    """Ready `model` for `forward`, if that would compute what its own attention does."""
    rope = str(getattr(model.config, "rope_parameters", ""))  # two kinds follow the longest text
    if model.config.model_type not in ARCHITECTURES or "dynamic" in rope or "longrope" in rope:
        return False
    AttentionInterface.register("whykt", _attend)
    model.set_attn_implementation("whykt")
    return True


def forward(model: Any, spans: list[Span], rows: list[int], padding: int = 0) -> Tensor:
    """The logits at `rows` of the spans laid end to end."""
    tokens = [token for span in spans for token in span.tokens] + [0] * padding
    places = [span.start + at for span in spans for at in range(len(span.tokens))] + [0] * padding
    output = model(
        input_ids=torch.tensor([tokens], device=model.device),
        position_ids=torch.tensor([places], device=model.device),
        logits_to_keep=torch.tensor(rows, dtype=torch.long, device=model.device),
        use_cache=False,
        spans=spans,
    )
    return output.logits[0].float().cpu()


def _attend(
    module: Any, query: Tensor, key: Tensor, value: Tensor, _mask: Any, **settings: Any
) -> tuple[Tensor, None]:
    """transformers' attention interface. Tensors come in as (1, heads, tokens, size)."""
    output, pairs, at = torch.zeros_like(query), torch.cat([key, value]), 0
    window, scale = settings.get("sliding_window"), settings.get("scaling")
    for span in settings["spans"]:
        rows = slice(at, at := at + len(span.tokens))
        past = span.kv_cache.write(module.layer_idx, span.start, pairs[:, :, rows])
        output[:, :, rows] = _causal(query[:, :, rows], past, window, scale)
    return output.transpose(1, 2).contiguous(), None


def _causal(query: Tensor, past: Tensor, window: int | None, scale: float | None) -> Tensor:
    count, length = query.shape[2], past.shape[2]
    if count == 1:  # no mask is needed, so heads that share keys can go through as one
        past = past[:, :, -window:] if window else past
        grouped = query.reshape(1, past.shape[1], -1, query.shape[3])
        mixed = scaled_dot_product_attention(grouped, past[:1], past[1:], scale=scale)
        return mixed.reshape(query.shape)
    mask = query.new_ones(count, length, dtype=torch.bool).tril(length - count)
    mask = mask.triu(length - count - window + 1) if window else mask
    return scaled_dot_product_attention(
        query, past[:1], past[1:], mask, scale=scale, enable_gqa=True
    )
