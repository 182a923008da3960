"""Self-Attentive Knowledge Tracing (Pandey and Karypis, 2019)."""

from torch import Tensor, nn

from .attention import Block, gaps, recency
from .batching import Batch
from .network import Network
from .predictor import NeuralPredictor
from .settings import Settings, Sizes


class SAKTNetwork(Network):
    """The target attends to past answers, in one block."""

    def __init__(self, settings: Settings, sizes: Sizes) -> None:
        super().__init__(settings, sizes)
        self.heads, self.block = settings.heads, Block(settings)
        self.output = nn.Linear(settings.width, 1)

    def trace(self, batch: Batch, past: Tensor, answers: Tensor, asked: Tensor) -> Tensor:
        visible = recency(gaps(past.shape[1], batch.seen), self.heads)
        return self.output(self.block(asked, answers, answers, visible))[..., 0]


class SAKT(NeuralPredictor):
    name = "sakt"
    architecture = SAKTNetwork
