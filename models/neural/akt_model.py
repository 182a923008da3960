"""Context-aware Attentive Knowledge Tracing (Ghosh et al., 2020)."""

import torch
from torch import Tensor, nn

from .attention import Attention, Block, gaps, own_gaps
from .batching import Batch
from .network import Network, Readout
from .predictor import NeuralPredictor
from .settings import Settings, Sizes


class MonotonicAttention(Attention):
    """Scores decay with the gap, times the attention that the steps since then have drawn."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.key = self.query
        self.decay = nn.Parameter(torch.linspace(-2, 1, self.heads)[:, None, None])

    def mix(self, query: Tensor, keys: Tensor, values: Tensor, position: Tensor) -> Tensor:
        """`position` is from `gaps`."""
        scores = (query / query.shape[-1] ** 0.5) @ keys.mT
        hidden = torch.where(position < 0, -torch.inf, 0)
        with torch.no_grad():
            since = (scores + hidden).softmax(-1).cumsum_(-1).neg_().add_(1)
            distance = since.mul_(position.clamp(min=0)).clamp_(min=0).sqrt_()
        left = (distance * -nn.functional.softplus(self.decay)).exp()
        return torch.addcmul(hidden, scores, left).softmax(-1) @ values


class AKTNetwork(Network):
    """Two encoders put exercises and answers in context. A retriever finds answers by exercise."""

    def __init__(self, settings: Settings, sizes: Sizes) -> None:
        super().__init__(settings, sizes)
        self.questions, self.knowledge, self.retriever = (
            Block(settings, MonotonicAttention) for _ in range(3)
        )
        self.readout = Readout(2 * settings.width, settings)

    def trace(self, batch: Batch, past: Tensor, answers: Tensor, asked: Tensor) -> Tensor:
        earlier, visible = own_gaps(past), gaps(past.shape[1], batch.seen)
        keys = self.questions(past, past, past, earlier)
        target = self.questions(asked, past, past, visible)
        values = self.knowledge(answers, answers, answers, earlier)
        return self.readout(self.retriever(target, keys, values, visible), asked)


class AKT(NeuralPredictor):
    name = "akt"
    architecture = AKTNetwork
    settings = Settings(heads=2, window=100, reach=100, rate=3e-3)
