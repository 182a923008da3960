"""Exercise-aware Knowledge Tracing (Liu et al., 2019)."""

import torch
from torch import Tensor, nn

from .attention import Recall
from .batching import Batch
from .embeddings import mean
from .network import Network, Readout, at
from .settings import Settings, Sizes


class MarkovEKT(Network):
    """An LSTM state for each slot of knowledge. An answer reaches it by its concepts' impact."""

    def __init__(self, settings: Settings, sizes: Sizes) -> None:
        super().__init__(settings, sizes)
        width = settings.width
        self.keys = nn.Parameter(torch.randn(width, settings.slots))
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.readout = Readout(2 * width, settings)

    def trace(self, batch: Batch, past: Tensor, answers: Tensor, asked: Tensor) -> Tensor:
        written, read = (
            (self.exercises.of_concepts(each) @ self.keys).softmax(-1)
            for each in (batch.past, batch.asked)
        )
        inputs = written.mT[..., None] * answers[:, None]  # [row, slot, step, width]
        states = self.lstm(inputs.flatten(0, 1))[0].unflatten(0, inputs.shape[:2]).transpose(1, 2)
        return self.readout(mean(self.knowledge(states, batch.seen, past, asked), read), asked)

    def knowledge(self, states: Tensor, seen: Tensor, past: Tensor, asked: Tensor) -> Tensor:
        """The slots' states as each query finds them."""
        return at(states, seen)


class AttentiveEKT(MarkovEKT):
    """Reads the states that followed exercises like the target, in place of the latest."""

    def __init__(self, settings: Settings, sizes: Sizes) -> None:
        super().__init__(settings, sizes)
        self.recall = Recall()

    def knowledge(self, states: Tensor, seen: Tensor, past: Tensor, asked: Tensor) -> Tensor:
        return self.recall(asked, past, states.flatten(2), seen).unflatten(2, states.shape[2:])
