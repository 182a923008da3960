"""Attention over the past, and the transformers built on it: SAKT, SAINT, AKT, simpleKT."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from ...utils.errors import InputError
from .batching import BLANK, SequenceBatch
from .exercise_encoder import TableSizes
from .network import INIT_STD, Network, Readout, SequenceDropout, embedding_table
from .predictor import NeuralPredictor
from .sequence import ConceptEmbedding, SequenceNetwork, a_step_later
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


def _heads(settings: NeuralSettings) -> int:
    if settings.width % settings.heads:
        raise InputError(f"The {settings.heads} heads must divide the width, {settings.width}.")
    return settings.heads


class MultiHeadAttention(nn.Module):
    """Multi-head attention, with a residual connection and layer normalisation."""

    def __init__(self, settings: NeuralSettings) -> None:
        super().__init__()
        width, self.heads = settings.width, _heads(settings)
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


def _causal(steps: Tensor, marker: bool = True) -> Tensor:
    """The gaps between steps, negative where hidden. Only step 0 needs to see the start marker."""
    gap = self_gaps(steps)
    if not marker:
        gap[..., 1:, 0] = -1
    return gap


def _mask(gap: Tensor) -> Tensor:
    return torch.where(gap < 0, -torch.inf, 0)


def _positions(table: nn.Embedding, batch: SequenceBatch) -> Tensor:
    return table.weight[: batch.outcome.shape[1]]


class PublishedSAKT(SequenceNetwork):
    """The target's concept attends to earlier concepts with their outcomes and positions."""

    def __init__(self, settings: NeuralSettings, sizes: TableSizes) -> None:
        super().__init__()
        width = settings.width
        self.concepts = ConceptEmbedding(sizes, width)
        self.answers = ConceptEmbedding(sizes, width, by_outcome=True)
        self.positions = embedding_table(settings.reach, width, INIT_STD / 3)
        self.block = TransformerBlock(settings)
        self.output = nn.Sequential(SequenceDropout(settings.dropout), nn.Linear(width, 1))

    def steps(self, batch: SequenceBatch) -> Tensor:
        answers = self.answers(batch.past, batch.outcome) + _positions(self.positions, batch)
        visible = _mask(_causal(answers, marker=False))
        attended = self.block(self.concepts(batch.targets), answers, answers, visible)
        return self.output(attended)[..., 0]


class SAKT(NeuralPredictor):
    """Self-Attentive Knowledge Tracing (Pandey and Karypis, 2019)."""

    name = "sakt"
    architecture = SAKTNetwork
    published_architecture = PublishedSAKT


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


class PublishedSAINT(SequenceNetwork):
    """A transformer. Its encoder reads exercises, and its decoder reads outcomes alone."""

    def __init__(self, settings: NeuralSettings, sizes: TableSizes) -> None:
        super().__init__()
        width = settings.width
        self.exercises = embedding_table(sizes.exercises, width)
        self.concepts = ConceptEmbedding(sizes, width)
        self.outcomes = embedding_table(BLANK + 1, width)
        self.positions = embedding_table(settings.reach, width)
        size: Any = {"d_model": width, "nhead": _heads(settings), "dim_feedforward": width}
        size |= {"dropout": 0, "batch_first": True, "norm_first": True}
        self.encoder = nn.TransformerEncoderLayer(**size)
        self.decoder = nn.TransformerDecoderLayer(**size)
        self.norm, self.dropout = nn.LayerNorm(width), SequenceDropout(settings.dropout)
        self.output = nn.Linear(width, 1)

    def steps(self, batch: SequenceBatch) -> Tensor:
        positions, targets = _positions(self.positions, batch), batch.targets
        exercises = self.dropout(self.exercises(targets.slot) + self.concepts(targets) + positions)
        mask = _mask(_causal(exercises))[0, 0]
        encoded = self.norm(self.encoder(exercises, mask, is_causal=True))
        outcomes = self.outcomes(batch.outcome) + positions
        causal = {"tgt_is_causal": True, "memory_is_causal": True}
        decoded = self.decoder(outcomes, encoded, mask, mask, **causal)
        return self.output(self.dropout(decoded))[..., 0]


class SAINT(NeuralPredictor):
    """Separated Self-Attentive Neural Knowledge Tracing (Choi et al., 2020)."""

    name = "saint"
    architecture = SAINTNetwork
    published_architecture = PublishedSAINT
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


def _two_layer_readout(settings: NeuralSettings) -> nn.Sequential:
    width, dropout = settings.width, SequenceDropout(settings.dropout)
    return nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), dropout, Readout(width, settings))


class PublishedAKT(SequenceNetwork):
    """Rasch embeddings, two encoders and a retriever, all with monotonic attention."""

    def __init__(self, settings: NeuralSettings, sizes: TableSizes) -> None:
        super().__init__()
        width = settings.width
        self.concepts, self.variation = (ConceptEmbedding(sizes, width, std=1) for _ in range(2))
        self.outcomes, self.outcome_variation = (embedding_table(BLANK, width, 1) for _ in range(2))
        self.difficulty = embedding_table(sizes.exercises, 1, 0)
        self.questions = MonotonicAttention(settings)
        self.knowledge, self.retriever = (
            TransformerBlock(settings, MonotonicAttention) for _ in range(2)
        )
        self.readout = _two_layer_readout(settings)

    def eases(self) -> list[Tensor]:
        return [self.difficulty.weight]

    def steps(self, batch: SequenceBatch) -> Tensor:
        difficulty = self.difficulty(batch.targets.slot)
        targets = self.concepts(batch.targets) + difficulty * self.variation(batch.targets)
        answers = a_step_later(targets) + self.outcomes(batch.outcome)
        answers = answers + a_step_later(difficulty) * self.outcome_variation(batch.outcome)
        earlier = _causal(answers, marker=False)
        questions = self.questions(targets, targets, targets, _causal(targets))
        values = self.knowledge(answers, answers, answers, earlier)
        # An answer is a step older to the target than it is to itself.
        gap = torch.where(earlier < 0, earlier, earlier + 1)
        retrieved = self.retriever(questions, a_step_later(questions), values, gap)
        return self.readout(torch.cat([retrieved, targets], -1))


class AKT(NeuralPredictor):
    """Context-aware Attentive Knowledge Tracing (Ghosh et al., 2020)."""

    name = "akt"
    architecture = AKTNetwork
    published_architecture = PublishedAKT
    settings = NeuralSettings(heads=2, window=100, reach=100, rate=3e-3)


class _SharedKeyAttention(MultiHeadAttention):
    def __init__(self, settings: NeuralSettings) -> None:
        super().__init__(settings)
        self.key = self.query


def _sinusoids(steps: int, width: int) -> Tensor:
    unit = torch.arange(width)
    angles = torch.arange(steps)[:, None] / 10_000 ** ((unit - unit % 2) / width)
    return torch.where(unit % 2 == 0, angles.sin(), angles.cos())


class PublishedSimpleKT(SequenceNetwork):
    """Plain attention over sinusoidal positions, and a difficulty vector for each exercise."""

    def __init__(self, settings: NeuralSettings, sizes: TableSizes) -> None:
        super().__init__()
        width = settings.width
        self.concepts, self.variation = (ConceptEmbedding(sizes, width, std=1) for _ in range(2))
        self.outcomes = embedding_table(BLANK, width, 1)
        self.difficulty = embedding_table(sizes.exercises, width, 0)
        self.block = TransformerBlock(settings, _SharedKeyAttention)
        self.readout = _two_layer_readout(settings)

    def eases(self) -> list[Tensor]:
        return [self.difficulty.weight]

    def steps(self, batch: SequenceBatch) -> Tensor:
        concepts, exercises = self.concepts(batch.targets), batch.targets
        targets = concepts + self.difficulty(exercises.slot) * self.variation(exercises)
        positions = _sinusoids(*targets.shape[1:]).to(targets.device)
        queries = targets + positions
        values = a_step_later(concepts + positions) + self.outcomes(batch.outcome)
        visible = _mask(_causal(values, marker=False))
        attended = self.block(queries, a_step_later(queries), values, visible)
        return self.readout(torch.cat([attended, targets], -1))


class SimpleKT(NeuralPredictor):
    """simpleKT (Liu et al., 2023). Its one network is the published one."""

    name = "simplekt"
    published_architecture = PublishedSimpleKT
    settings = NeuralSettings(published=True, rate=2e-3, ease_rate=0.01, ease_variance=0.05)

    def configure(self, changes: Mapping[str, Any]) -> None:
        super().configure({**changes, "published": True})
