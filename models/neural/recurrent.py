"""Networks with one LSTM state for the whole student: DKT and KQN."""

from torch import Tensor, nn

from .batching import SequenceBatch
from .exercise_encoder import TableSizes
from .network import Network, SequenceDropout, states_at
from .predictor import NeuralPredictor
from .settings import NeuralSettings


class DKTNetwork(Network):
    """An LSTM over answers. Of its output layer, only the row of the target is computed."""

    def __init__(self, settings: NeuralSettings, sizes: TableSizes) -> None:
        super().__init__(settings, sizes)
        width = settings.width
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.dropout = SequenceDropout(settings.dropout)
        self.weight, self.bias = nn.Linear(width, width), nn.Linear(width, 1)

    def trace(self, batch: SequenceBatch, past: Tensor, answers: Tensor, targets: Tensor) -> Tensor:
        state = self.dropout(states_at(self.lstm(answers)[0], batch.seen))
        return (state * self.weight(targets)).sum(-1) + self.bias(targets)[..., 0]


class DKT(NeuralPredictor):
    """Deep Knowledge Tracing (Piech et al., 2015)."""

    name = "dkt"
    architecture = DKTNetwork
    per_concept = True
    settings = NeuralSettings(reach=1000)


class KQNNetwork(Network):
    """The dot product of a knowledge vector and a positive skill vector of length 1."""

    def __init__(self, settings: NeuralSettings, sizes: TableSizes) -> None:
        super().__init__(settings, sizes)
        width = settings.width
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.knowledge = nn.Sequential(SequenceDropout(settings.dropout), nn.Linear(width, width))
        self.skill = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )

    def trace(self, batch: SequenceBatch, past: Tensor, answers: Tensor, targets: Tensor) -> Tensor:
        knowledge = self.knowledge(states_at(self.lstm(answers)[0], batch.seen))
        return (knowledge * nn.functional.normalize(self.skill(targets), dim=-1)).sum(-1)


class KQN(NeuralPredictor):
    """Knowledge Query Network (Lee and Yeung, 2019)."""

    name = "kqn"
    architecture = KQNNetwork
    per_concept = True
    settings = NeuralSettings(reach=1000)
