"""Dynamic Key-Value Memory Network (Zhang et al., 2017)."""

import torch
from torch import Tensor, nn

from .batching import Batch
from .embeddings import mean
from .memory import Gates, by_step, write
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
        weights = (past @ self.keys).softmax(-1)[..., None]
        memories = [self.first.expand(len(past), -1, -1)]
        for step in by_step(weights, *self.gates(answers[:, :, None]))[1:]:
            memories.append(write(memories[-1], *step))
        read = mean(at(torch.stack(memories, 1), batch.seen), (asked @ self.keys).softmax(-1))
        return self.readout(read, asked)


class DKVMN(NeuralPredictor):
    name = "dkvmn"
    architecture = DKVMNNetwork
    per_concept = True
    settings = Settings(width=32, reach=1000, rate=1e-2)
