"""Recurrent networks that read the exercises' texts: EERNN and EKT.

Each has a Markov variant, which predicts from its latest state, and one with attention over its
past states.
"""

import pandas as pd
import torch
from torch import Tensor, nn

from ...records import Log
from .attention import CosineAttention
from .batching import SequenceBatch
from .exercise_encoder import TableSizes
from .network import (
    INIT_STD,
    Network,
    Readout,
    states_at,
    weighted_mean,
)
from .predictor import NeuralPredictor
from .sequence import ConceptEmbedding, SequenceNetwork, a_step_later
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


class PublishedMarkovEERNN(SequenceNetwork):
    """An LSTM over the text's vector, in one half of its input if right and the other if wrong."""

    def __init__(self, settings: NeuralSettings, sizes: TableSizes) -> None:
        super().__init__()
        width = settings.width
        self.text = nn.Parameter(INIT_STD * torch.randn(sizes.text, width))
        self.lstm = nn.LSTM(2 * width, width, batch_first=True)
        self.readout = Readout(2 * width, settings)

    def steps(self, batch: SequenceBatch) -> Tensor:
        targets = batch.targets.text @ self.text
        past, outcome = a_step_later(targets), batch.outcome[..., None]
        answers = torch.cat([past * (outcome == 1), past * (outcome == 0)], -1)
        return self.readout(self.knowledge(batch, answers, targets), targets)

    def knowledge(self, batch: SequenceBatch, answers: Tensor, targets: Tensor) -> Tensor:
        return self.recall(self.lstm(answers)[0], targets)

    def recall(self, states: Tensor, targets: Tensor) -> Tensor:
        return states


class EERNNM(NeuralPredictor):
    """Exercise-Enhanced Recurrent Neural Network (Su et al., 2018), Markov variant."""

    name = "eernn-m"
    needs = ("text",)
    architecture = MarkovEERNN
    published_architecture = PublishedMarkovEERNN
    settings = NeuralSettings(reach=1000)


class _CosineRecall:
    def recall(self, states: Tensor, targets: Tensor) -> Tensor:
        """The sum of the states so far, each times the cosine of its exercise to the target."""
        unit = nn.functional.normalize(targets, dim=-1, eps=1e-3)
        return (unit @ a_step_later(unit).mT).tril() @ states


class PublishedAttentiveEERNN(_CosineRecall, PublishedMarkovEERNN):
    pass


class EERNNA(NeuralPredictor):
    """EERNN with attention over past states."""

    name = "eernn-a"
    needs = ("text",)
    architecture = AttentiveEERNN
    published_architecture = PublishedAttentiveEERNN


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


class PublishedMarkovEKT(PublishedMarkovEERNN):
    """An LSTM state for each memory slot, which is fed and read by the concept's impact on it."""

    def __init__(self, settings: NeuralSettings, sizes: TableSizes) -> None:
        super().__init__(settings, sizes)
        self.concepts = ConceptEmbedding(sizes, settings.width)
        self.keys = nn.Parameter(torch.randn(settings.width, settings.slots))

    def knowledge(self, batch: SequenceBatch, answers: Tensor, targets: Tensor) -> Tensor:
        impact = (self.concepts(batch.targets) @ self.keys).softmax(-1)
        inputs = a_step_later(impact).mT[..., None] * answers[:, None]  # by row, slot and step
        states = self.lstm(inputs.flatten(0, 1))[0].unflatten(0, inputs.shape[:2]).transpose(1, 2)
        recalled = self.recall(states.flatten(2), targets).unflatten(2, states.shape[2:])
        return weighted_mean(recalled, impact)


class _EKT(NeuralPredictor):
    needs = ("text",)
    per_concept = True

    def mastery(self, log: Log) -> pd.DataFrame | None:
        """As published, it reads a target by its text, which a bare concept lacks."""
        return None if self.settings.published else super().mastery(log)


class EKTM(_EKT):
    """Exercise-aware Knowledge Tracing (Liu et al., 2019), Markov variant."""

    name = "ekt-m"
    architecture = MarkovEKT
    published_architecture = PublishedMarkovEKT
    settings = NeuralSettings(width=32, slots=8, reach=1000, rate=1e-2)


class PublishedAttentiveEKT(_CosineRecall, PublishedMarkovEKT):
    pass


class EKTA(_EKT):
    """EKT with attention over past states."""

    name = "ekt-a"
    architecture = AttentiveEKT
    published_architecture = PublishedAttentiveEKT
    settings = NeuralSettings(width=32, slots=8, rate=1e-2)
