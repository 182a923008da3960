"""Graph-based Knowledge Tracing (Nakagawa et al., 2019), on the graph of transitions."""

import numpy as np
import torch
from torch import Tensor, nn

from ...records import Log
from .batching import Batch
from .embeddings import mean
from .exercise_encoder import Catalogue, Exercises
from .graphs import strongest, transitions
from .memory import Gates, concept_states
from .network import Network, Readout
from .predictor import NeuralPredictor
from .settings import Settings, Sizes


class GKTNetwork(Network):
    """A state a concept. An answer updates its own concepts, and sends messages to neighbours."""

    neighbours: Tensor
    edges: Tensor  # the weights out to each neighbour, and in from it

    def __init__(self, settings: Settings, sizes: Sizes) -> None:
        super().__init__(settings, sizes)
        width, self.blank, self.count = settings.width, sizes.concepts, settings.slots
        self.register_buffer("neighbours", torch.zeros(self.blank + 1, self.count).long())
        self.register_buffer("edges", torch.zeros(self.blank + 1, self.count, 2))
        self.first = nn.Parameter(torch.zeros(width))
        self.sender, self.receiver = (nn.Linear(width, width, bias=False) for _ in range(2))
        self.concept, self.kinds = nn.Linear(width, width), nn.Linear(3, 2 * width)
        self.gates, self.cell = Gates(width, width), nn.GRUCell(width, width)
        self.readout = Readout(2 * width, settings)

    def prepare(self, cohort: Log, catalogue: Catalogue) -> None:
        graph = transitions(cohort, catalogue.vocabulary)
        neighbours = strongest((graph + graph.T).tocsr(), self.count)
        own = np.arange(len(neighbours)).repeat(self.count)
        ways = [graph[own, neighbours.ravel()], graph[neighbours.ravel(), own]]
        self.neighbours.copy_(torch.tensor(neighbours))
        self.edges.copy_(torch.stack([*map(torch.tensor, ways)], -1).view_as(self.edges))

    def trace(self, batch: Batch, past: Tensor, answers: Tensor, asked: Tensor) -> Tensor:
        own, shares = batch.past.concepts, batch.past.shares
        others, edges = self._neighbours(batch.past)
        touched, pad = torch.cat([own, others], -1), nn.functional.pad
        shares, edges = pad(shares, (0, self.count)), pad(edges, (0, 0, own.shape[-1], 0))
        kinds = torch.cat([(shares > 0).float()[..., None], edges], -1)
        scale, shift = self.kinds(kinds).chunk(2, -1)
        drive = self.concept(self.exercises.each(touched)) + shift + answers[:, :, None]
        strength = scale * kinds.sum(-1, keepdim=True).sqrt()
        read = concept_states(batch, touched, self.first, self._update, shares, drive, strength)
        return self.readout(read, asked)

    def _neighbours(self, exercises: Exercises) -> tuple[Tensor, Tensor]:
        """The other concepts with the strongest edges to an exercise's own, and those edges."""
        own = exercises.concepts.clamp(max=self.blank)
        found = self.neighbours[own].flatten(-2)
        same = found[..., None] == found[..., None, :]
        edges = same.float() @ (self.edges[own] * exercises.shares[..., None, None]).flatten(-3, -2)
        spare = same.tril(-1).any(-1) | (found[..., None] == own[..., None, :]).any(-1)
        found, edges = found.masked_fill(spare, self.blank), edges * ~spare[..., None]
        best = edges.sum(-1).argsort(dim=-1, descending=True, stable=True)[..., : self.count]
        return found.gather(-1, best), edges.take_along_dim(best[..., None], -2)

    def _update(self, states: Tensor, shares: Tensor, drive: Tensor, strength: Tensor) -> Tensor:
        sent = self.sender(mean(states, shares))[:, None]
        message = (self.receiver(states) + sent + drive).relu() * strength
        erase, add = self.gates(message)
        gated = torch.addcmul(add, message, 1 - erase)
        return self.cell(gated.flatten(0, 1), states.flatten(0, 1)).view_as(states)


class GKT(NeuralPredictor):
    name = "gkt"
    architecture = GKTNetwork
    per_concept = True
    settings = Settings(width=24, slots=4, window=100, reach=1000, batch=4096, rate=1.5e-2)
