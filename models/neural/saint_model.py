"""Separated Self-Attentive Neural Knowledge Tracing (Choi et al., 2020)."""

from torch import Tensor, nn

from .attention import Attention, Block, gaps, own_gaps, recency
from .batching import Batch
from .network import Network
from .predictor import NeuralPredictor
from .settings import Settings, Sizes


class SAINTNetwork(Network):
    """An encoder reads exercises. A decoder attends to the answers, and then to the encoder."""

    def __init__(self, settings: Settings, sizes: Sizes) -> None:
        super().__init__(settings, sizes)
        self.heads, self.encoder = settings.heads, Block(settings)
        self.responses, self.decoder = Attention(settings), Block(settings)
        self.output = nn.Linear(settings.width, 1)

    def trace(self, batch: Batch, past: Tensor, answers: Tensor, asked: Tensor) -> Tensor:
        visible = recency(gaps(past.shape[1], batch.seen), self.heads)
        encoded = self.encoder(past, past, past, recency(own_gaps(past), self.heads))
        target = self.encoder(asked, past, past, visible)
        decoded = self.responses(target, answers, answers, visible)
        return self.output(self.decoder(decoded, encoded, encoded, visible))[..., 0]


class SAINT(NeuralPredictor):
    name = "saint"
    architecture = SAINTNetwork
    settings = Settings(window=100, reach=100, rate=3e-3)
