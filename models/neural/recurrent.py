"""Networks with one LSTM state for the whole student: DKT and KQN."""

from torch import Tensor, nn

from .batching import SequenceBatch
from .exercise_encoder import TableSizes
from .network import (
    Network,
    SequenceDropout,
    states_at,
)
from .predictor import NeuralPredictor
from .sequence import ConceptEmbedding, SequenceNetwork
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


class PublishedDKT(SequenceNetwork):
    """An LSTM over concepts with their outcomes, and an output for each concept."""

    def __init__(self, settings: NeuralSettings, sizes: TableSizes) -> None:
        super().__init__()
        width = settings.width
        self.answers = ConceptEmbedding(sizes, width, by_outcome=True)
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.dropout = SequenceDropout(settings.dropout)
        self.weight = ConceptEmbedding(sizes, width, std=width**-0.5)
        self.bias = ConceptEmbedding(sizes, 1, std=0)

    def steps(self, batch: SequenceBatch) -> Tensor:
        states = self.dropout(self.lstm(self.answers(batch.past, batch.outcome))[0])
        return (states * self.weight(batch.targets)).sum(-1) + self.bias(batch.targets)[..., 0]


class DKT(NeuralPredictor):
    """Deep Knowledge Tracing (Piech et al., 2015)."""

    name = "dkt"
    architecture = DKTNetwork
    published_architecture = PublishedDKT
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


class PublishedKQN(SequenceNetwork):
    """An LSTM's knowledge vector, times the concept's positive skill vector of length 1."""

    def __init__(self, settings: NeuralSettings, sizes: TableSizes) -> None:
        super().__init__()
        width = settings.width
        self.answers = ConceptEmbedding(sizes, width, by_outcome=True)
        self.concepts = ConceptEmbedding(sizes, width)
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.knowledge = nn.Sequential(nn.Linear(width, width), SequenceDropout(settings.dropout))
        self.skill = nn.Sequential(nn.ReLU(), nn.Linear(width, width), nn.ReLU())

    def steps(self, batch: SequenceBatch) -> Tensor:
        knowledge = self.knowledge(self.lstm(self.answers(batch.past, batch.outcome))[0])
        skill = nn.functional.normalize(self.skill(self.concepts(batch.targets)), dim=-1)
        return (knowledge * skill).sum(-1)


class KQN(NeuralPredictor):
    """Knowledge Query Network (Lee and Yeung, 2019)."""

    name = "kqn"
    architecture = KQNNetwork
    published_architecture = PublishedKQN
    per_concept = True
    settings = NeuralSettings(reach=1000)
