"""Dynamic Key-Value Memory Network (Zhang et al., 2017)."""

from typing import Any

import torch
from torch import Tensor, nn

from .batching import Batch
from .memory import Gates, Writes
from .network import Network, Readout, at
from .predictor import NeuralPredictor
from .settings import Settings, Sizes


class DKVMNNetwork(Network):
    """Fixed keys say which slots an exercise draws on. Each answer erases and adds to them."""

    def __init__(self, settings: Settings, sizes: Sizes) -> None:
        super().__init__(settings, sizes)
        width = settings.width
        self.keys = nn.Parameter(torch.randn(width, settings.slots))
        self.first = nn.Parameter(torch.zeros(settings.slots, width))
        self.gates, self.readout = Gates(width, width), Readout(2 * width, settings)

    def trace(self, batch: Batch, past: Tensor, answers: Tensor, asked: Tensor) -> Tensor:
        weights = (past[:, 1:] @ self.keys).softmax(-1)[..., None]
        memories: Any = Writes.apply(self.first, weights, *self.gates(answers[:, 1:, None]))
        read = (asked @ self.keys).softmax(-1)[:, :, None] @ at(memories, batch.seen)
        return self.readout(read[:, :, 0], asked)


class DKVMN(NeuralPredictor):
    name = "dkvmn"
    architecture = DKVMNNetwork
    per_concept = True
    settings = Settings(width=32, reach=1000, batch=1024, rate=1e-2)
