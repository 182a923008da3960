"""Recurrent networks that read the exercises' texts: EERNN and EKT.

Each has a Markov variant, which predicts from its latest state, and one with attention over its
past states.
"""

import torch
from torch import Tensor, nn

from .attention import CosineAttention
from .batching import SequenceBatch
from .exercise_encoder import TableSizes
from .network import Network, Readout, states_at, weighted_mean
from .predictor import NeuralPredictor
from .settings import NeuralSettings


class MarkovEERNN(Network):
    """An LSTM over answers. Its latest state and the target's vector give the prediction."""

    def __init__(self, settings: NeuralSettings, sizes: TableSizes) -> None:
        super().__init__(settings, sizes)
        self.lstm = nn.LSTM(settings.width, settings.width, batch_first=True)
        self.readout = Readout(2 * settings.width, settings)

    def trace(self, batch: SequenceBatch, past: Tensor, answers: Tensor, targets: Tensor) -> Tensor:
        return self.readout(states_at(self.lstm(answers)[0], batch.seen), targets)


class AttentiveEERNN(MarkovEERNN):
    """Reads the states that followed exercises like the target, in place of the latest."""

    def __init__(self, settings: NeuralSettings, sizes: TableSizes) -> None:
        super().__init__(settings, sizes)
        self.recall = CosineAttention()

    def trace(self, batch: SequenceBatch, past: Tensor, answers: Tensor, targets: Tensor) -> Tensor:
        return self.readout(self.recall(targets, past, self.lstm(answers)[0], batch.seen), targets)


class EERNNM(NeuralPredictor):
    """Exercise-Enhanced Recurrent Neural Network (Su et al., 2018), Markov variant."""

    name = "eernn-m"
    needs = ("text",)
    architecture = MarkovEERNN
    settings = NeuralSettings(reach=1000)


class EERNNA(NeuralPredictor):
    """EERNN with attention over past states."""

    name = "eernn-a"
    needs = ("text",)
    architecture = AttentiveEERNN


class MarkovEKT(Network):
    """An LSTM state for each memory slot, which an exercise's concepts write and read by weight."""

    def __init__(self, settings: NeuralSettings, sizes: TableSizes) -> None:
        super().__init__(settings, sizes)
        width = settings.width
        self.keys = nn.Parameter(torch.randn(width, settings.slots))
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.readout = Readout(2 * width, settings)

    def trace(self, batch: SequenceBatch, past: Tensor, answers: Tensor, targets: Tensor) -> Tensor:
        write_weights, read_weights = (
            (self.exercises.of_concepts(each) @ self.keys).softmax(-1)
            for each in (batch.past, batch.targets)
        )
        inputs = write_weights.mT[..., None] * answers[:, None]  # [row, slot, step, width]
        states = self.lstm(inputs.flatten(0, 1))[0].unflatten(0, inputs.shape[:2]).transpose(1, 2)
        return self.readout(
            weighted_mean(self.knowledge(states, batch.seen, past, targets), read_weights), targets
        )

    def knowledge(self, states: Tensor, seen: Tensor, past: Tensor, targets: Tensor) -> Tensor:
        """The slots' states as each query finds them."""
        return states_at(states, seen)


class AttentiveEKT(MarkovEKT):
    """Reads the states that followed exercises like the target, in place of the latest."""

    def __init__(self, settings: NeuralSettings, sizes: TableSizes) -> None:
        super().__init__(settings, sizes)
        self.recall = CosineAttention()

    def knowledge(self, states: Tensor, seen: Tensor, past: Tensor, targets: Tensor) -> Tensor:
        return self.recall(targets, past, states.flatten(2), seen).unflatten(2, states.shape[2:])


class EKTM(NeuralPredictor):
    """Exercise-aware Knowledge Tracing (Liu et al., 2019), Markov variant."""

    name = "ekt-m"
    needs = ("text",)
    architecture = MarkovEKT
    per_concept = True
    settings = NeuralSettings(width=32, slots=8, reach=1000, rate=1e-2)


class EKTA(NeuralPredictor):
    """EKT with attention over past states."""

    name = "ekt-a"
    needs = ("text",)
    architecture = AttentiveEKT
    per_concept = True
    settings = NeuralSettings(width=32, slots=8, rate=1e-2)
