"""Attention over the visible past, and the transformers built on it: SAKT, SAINT and AKT."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from .batching import SequenceBatch
from .exercise_encoder import TableSizes
from .network import Network, Readout, SequenceDropout
from .predictor import NeuralPredictor
from .settings import NeuralSettings

_MAX_POWER = 2.5  # attention falls as a power of the gap; the heads' powers are spread below this


def gaps(steps: int, seen: Tensor) -> Tensor:
    """How long ago each step is, by row, 1, query and step. Negative past a query's `seen`."""
    return (seen[:, None, :, None] - torch.arange(steps, device=seen.device)).float()


def self_gaps(past: Tensor) -> Tensor:
    """The gaps from each step of the past to the others."""
    return gaps(past.shape[1], torch.arange(past.shape[1], device=past.device)[None])


def recency_bias(gap: Tensor, heads: int) -> Tensor:
    """What to add to attention's scores: -inf for the future, and more for the recent past."""
    powers = torch.arange(1, heads + 1, device=gap.device) * _MAX_POWER / (heads + 1)
    return gap.clamp(min=-1).log1p_().nan_to_num_(neginf=torch.inf) * -powers[:, None, None]


class CosineAttention(nn.Module):
    """The mean of the visible states, weighted by the cosine of their exercises to the target."""

    def __init__(self) -> None:
        super().__init__()
        self.sharpness = nn.Parameter(torch.ones(()))

    def forward(self, targets: Tensor, past: Tensor, states: Tensor, seen: Tensor) -> Tensor:
        query, keys = (nn.functional.normalize(each, dim=-1, eps=1e-3) for each in (targets, past))
        visible = recency_bias(gaps(past.shape[1], seen), 1)[:, 0]
        return visible.baddbmm(query * self.sharpness.exp(), keys.mT).softmax(-1) @ states


class MultiHeadAttention(nn.Module):
    """Multi-head attention, with a residual connection and layer normalisation."""

    def __init__(self, settings: NeuralSettings) -> None:
        super().__init__()
        width, self.heads = settings.width, settings.heads
        self.query, self.key, self.value, self.output = (nn.Linear(width, width) for _ in range(4))
        self.dropout, self.norm = SequenceDropout(settings.dropout), nn.LayerNorm(width)

    def forward(self, query: Tensor, keys: Tensor, values: Tensor, position: Tensor) -> Tensor:
        parts = self.query(query), self.key(keys), self.value(values)
        heads = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
        mixed = self.mix(*heads, position=position).transpose(1, 2).flatten(2)
        return self.norm(query + self.dropout(self.output(mixed)))

    def mix(self, query: Tensor, keys: Tensor, values: Tensor, position: Tensor) -> Tensor:
        """Each head's weighted mean of `values`. `position` is from `recency_bias`."""
        return scaled_dot_product_attention(query, keys, values, attn_mask=position)


class TransformerBlock(nn.Module):
    """A transformer's block: attention, and then a feed-forward layer."""

    def __init__(
        self, settings: NeuralSettings, attention: type[MultiHeadAttention] = MultiHeadAttention
    ) -> None:
        super().__init__()
        width, self.attention = settings.width, attention(settings)
        layers = nn.Linear(width, width), nn.ReLU(), SequenceDropout(settings.dropout)
        self.feed, self.norm = nn.Sequential(*layers, nn.Linear(width, width)), nn.LayerNorm(width)

    def forward(self, query: Tensor, keys: Tensor, values: Tensor, position: Tensor) -> Tensor:
        attended = self.attention(query, keys, values, position)
        return self.norm(attended + self.feed(attended))


class SAKTNetwork(Network):
    """The target attends to past answers, in one block."""

    def __init__(self, settings: NeuralSettings, sizes: TableSizes) -> None:
        super().__init__(settings, sizes)
        self.heads, self.block = settings.heads, TransformerBlock(settings)
        self.output = nn.Linear(settings.width, 1)

    def trace(self, batch: SequenceBatch, past: Tensor, answers: Tensor, targets: Tensor) -> Tensor:
        visible = recency_bias(gaps(past.shape[1], batch.seen), self.heads)
        return self.output(self.block(targets, answers, answers, visible))[..., 0]


class SAKT(NeuralPredictor):
    """Self-Attentive Knowledge Tracing (Pandey and Karypis, 2019)."""

    name = "sakt"
    architecture = SAKTNetwork


class SAINTNetwork(Network):
    """An encoder reads exercises. A decoder attends to the answers, and then to the encoder."""

    def __init__(self, settings: NeuralSettings, sizes: TableSizes) -> None:
        super().__init__(settings, sizes)
        self.heads, self.encoder = settings.heads, TransformerBlock(settings)
        self.responses, self.decoder = MultiHeadAttention(settings), TransformerBlock(settings)
        self.output = nn.Linear(settings.width, 1)

    def trace(self, batch: SequenceBatch, past: Tensor, answers: Tensor, targets: Tensor) -> Tensor:
        visible = recency_bias(gaps(past.shape[1], batch.seen), self.heads)
        encoded = self.encoder(past, past, past, recency_bias(self_gaps(past), self.heads))
        target = self.encoder(targets, past, past, visible)
        decoded = self.responses(target, answers, answers, visible)
        return self.output(self.decoder(decoded, encoded, encoded, visible))[..., 0]


class SAINT(NeuralPredictor):
    """Separated Self-Attentive Neural Knowledge Tracing (Choi et al., 2020)."""

    name = "saint"
    architecture = SAINTNetwork
    settings = NeuralSettings(window=100, reach=100, rate=3e-3)


class MonotonicAttention(MultiHeadAttention):
    """AKT's attention: a score decays with the gap, times the attention on the steps since."""

    def __init__(self, settings: NeuralSettings) -> None:
        super().__init__(settings)
        self.key = self.query
        self.decay = nn.Parameter(torch.linspace(-2, 1, self.heads)[:, None, None])

    def mix(self, query: Tensor, keys: Tensor, values: Tensor, position: Tensor) -> Tensor:
        """Each head's weighted mean of `values`. `position` is from `gaps`."""
        scores = (query / query.shape[-1] ** 0.5) @ keys.mT
        mask = torch.where(position < 0, -torch.inf, 0)
        with torch.no_grad():
            later_attention = (scores + mask).softmax(-1).cumsum_(-1).neg_().add_(1)
            distance = later_attention.mul_(position.clamp(min=0)).clamp_(min=0).sqrt_()
        decay = (distance * -nn.functional.softplus(self.decay)).exp()
        return torch.addcmul(mask, scores, decay).softmax(-1) @ values


class AKTNetwork(Network):
    """Two encoders put exercises and answers in context. A retriever finds answers by exercise."""

    def __init__(self, settings: NeuralSettings, sizes: TableSizes) -> None:
        super().__init__(settings, sizes)
        self.questions, self.knowledge, self.retriever = (
            TransformerBlock(settings, MonotonicAttention) for _ in range(3)
        )
        self.readout = Readout(2 * settings.width, settings)

    def trace(self, batch: SequenceBatch, past: Tensor, answers: Tensor, targets: Tensor) -> Tensor:
        earlier, visible = self_gaps(past), gaps(past.shape[1], batch.seen)
        keys = self.questions(past, past, past, earlier)
        target = self.questions(targets, past, past, visible)
        values = self.knowledge(answers, answers, answers, earlier)
        return self.readout(self.retriever(target, keys, values, visible), targets)


class AKT(NeuralPredictor):
    """Context-aware Attentive Knowledge Tracing (Ghosh et al., 2020)."""

    name = "akt"
    architecture = AKTNetwork
    settings = NeuralSettings(heads=2, window=100, reach=100, rate=3e-3)
