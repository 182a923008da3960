"""Attention over the visible past."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from .network import Dropout
from .settings import Settings

_STEEPEST = 2.5  # the last head's weights fall with the gap to this power


def gaps(steps: int, seen: Tensor) -> Tensor:
    """[row, 1, query, step]: how long ago each step is. It is negative where it is not visible."""
    return (seen[:, None, :, None] - torch.arange(steps, device=seen.device)).float()


def own_gaps(past: Tensor) -> Tensor:
    """The gaps from each step of the past to the others."""
    return gaps(past.shape[1], torch.arange(past.shape[1], device=past.device)[None])


def recency(gap: Tensor, heads: int) -> Tensor:
    """What to add to attention's scores: it hides the future, and favours the recent past."""
    powers = torch.arange(1, heads + 1, device=gap.device) * _STEEPEST / (heads + 1)
    return gap.clamp(min=-1).log1p_().nan_to_num_(neginf=torch.inf) * -powers[:, None, None]


class Recall(nn.Module):
    """The mean of the visible states, weighted by the cosine of their exercises to the target."""

    def __init__(self) -> None:
        super().__init__()
        self.sharpness = nn.Parameter(torch.ones(()))

    def forward(self, asked: Tensor, past: Tensor, states: Tensor, seen: Tensor) -> Tensor:
        query, keys = (nn.functional.normalize(each, dim=-1, eps=1e-3) for each in (asked, past))
        visible = recency(gaps(past.shape[1], seen), 1)[:, 0]
        return visible.baddbmm(query * self.sharpness.exp(), keys.mT).softmax(-1) @ states


class Attention(nn.Module):
    """Multi-head attention, added to its query and normalised."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        width, self.heads = settings.width, settings.heads
        self.query, self.key, self.value, self.output = (nn.Linear(width, width) for _ in range(4))
        self.dropout, self.norm = Dropout(settings.dropout), nn.LayerNorm(width)

    def forward(self, query: Tensor, keys: Tensor, values: Tensor, position: Tensor) -> Tensor:
        parts = self.query(query), self.key(keys), self.value(values)
        heads = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
        mixed = self.mix(*heads, position=position).transpose(1, 2).flatten(2)
        return self.norm(query + self.dropout(self.output(mixed)))

    def mix(self, query: Tensor, keys: Tensor, values: Tensor, position: Tensor) -> Tensor:
        """`position` is from `recency`."""
        return scaled_dot_product_attention(query, keys, values, attn_mask=position)


class Block(nn.Module):
    """A transformer's block: attention, and then a feed-forward layer."""

    def __init__(self, settings: Settings, attention: type[Attention] = Attention) -> None:
        super().__init__()
        width, self.attention = settings.width, attention(settings)
        layers = nn.Linear(width, width), nn.ReLU(), Dropout(settings.dropout)
        self.feed, self.norm = nn.Sequential(*layers, nn.Linear(width, width)), nn.LayerNorm(width)

    def forward(self, query: Tensor, keys: Tensor, values: Tensor, position: Tensor) -> Tensor:
        attended = self.attention(query, keys, values, position)
        return self.norm(attended + self.feed(attended))
