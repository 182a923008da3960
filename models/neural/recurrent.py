"""Deep Knowledge Tracing (Piech et al., 2015)."""

from torch import Tensor, nn

from .batching import Batch
from .network import Dropout, Network, at
from .predictor import NeuralPredictor
from .settings import Settings, Sizes


class DKTNetwork(Network):
    """An LSTM over answers. Of its output layer, only the row of the asked exercise is computed."""

    def __init__(self, settings: Settings, sizes: Sizes) -> None:
        super().__init__(settings, sizes)
        width = settings.width
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.dropout = Dropout(settings.dropout)
        self.weight, self.bias = nn.Linear(width, width), nn.Linear(width, 1)

    def trace(self, batch: Batch, past: Tensor, answers: Tensor, asked: Tensor) -> Tensor:
        state = self.dropout(at(self.lstm(answers)[0], batch.seen))
        return (state * self.weight(asked)).sum(-1) + self.bias(asked)[..., 0]


class DKT(NeuralPredictor):
    name = "dkt"
    architecture = DKTNetwork
    per_concept = True
    settings = Settings(reach=1000)
