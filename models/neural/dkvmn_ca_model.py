"""Concept-aware DKVMN (Ai et al., 2019)."""

import torch
from torch import Tensor, nn

from .batching import Batch
from .embeddings import table
from .memory import Gates, concept_states, write
from .network import Network, Readout
from .predictor import NeuralPredictor
from .settings import Settings, Sizes

_DURATIONS = 12  # bands of seconds, each twice as long as the last


class ConceptAwareNetwork(Network):
    """A slot a concept. An answer and its duration write to the exercise's own concepts alone."""

    def __init__(self, settings: Settings, sizes: Sizes) -> None:
        super().__init__(settings, sizes)
        width = settings.width
        self.first = nn.Parameter(torch.zeros(width))
        self.durations = table(_DURATIONS, width)
        self.gates, self.readout = Gates(2 * width, width), Readout(2 * width, settings)

    def trace(self, batch: Batch, past: Tensor, answers: Tensor, asked: Tensor) -> Tensor:
        band = (batch.duration + 1).log2().clamp(0, _DURATIONS - 1).nan_to_num(_DURATIONS).long()
        gates = self.gates(torch.cat([answers, self.durations(band)], -1)[:, :, None])
        concepts, shares = batch.past.concepts, batch.past.shares
        read = concept_states(batch, concepts, self.first, write, shares[..., None], *gates)
        return self.readout(read, asked)


class ConceptAwareDKVMN(NeuralPredictor):
    name = "dkvmn-ca"
    architecture = ConceptAwareNetwork
    per_concept = True
    settings = Settings(width=32, reach=1000, rate=1e-2)
