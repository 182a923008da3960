"""Knowledge Query Network (Lee and Yeung, 2019)."""

from torch import Tensor, nn

from .batching import Batch
from .network import Dropout, Network, at
from .predictor import NeuralPredictor
from .settings import Settings, Sizes


class KQNNetwork(Network):
    """The dot product of a knowledge vector and a positive skill vector of length 1."""

    def __init__(self, settings: Settings, sizes: Sizes) -> None:
        super().__init__(settings, sizes)
        width = settings.width
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.knowledge = nn.Sequential(Dropout(settings.dropout), nn.Linear(width, width))
        self.skill = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )

    def trace(self, batch: Batch, past: Tensor, answers: Tensor, asked: Tensor) -> Tensor:
        knowledge = self.knowledge(at(self.lstm(answers)[0], batch.seen))
        return (knowledge * nn.functional.normalize(self.skill(asked), dim=-1)).sum(-1)


class KQN(NeuralPredictor):
    name = "kqn"
    architecture = KQNNetwork
    per_concept = True
    settings = Settings(reach=1000)
