"""Networks with a memory that each answer erases from and adds to: DKVMN and DKVMN-CA."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from .batching import SequenceBatch
from .exercise_encoder import TableSizes
from .network import (
    Network,
    Readout,
    SequenceDropout,
    embedding_table,
    states_at,
    weighted_mean,
)
from .predictor import NeuralPredictor
from .sequence import ConceptEmbedding, SequenceNetwork
from .settings import NeuralSettings

_DURATION_BANDS = 12  # bands of seconds, each twice as long as the last


class DKVMNNetwork(Network):
    """Fixed keys say which slots an exercise draws on. Each answer erases and adds to them."""

    def __init__(self, settings: NeuralSettings, sizes: TableSizes) -> None:
        super().__init__(settings, sizes)
        width = settings.width
        self.keys = nn.Parameter(torch.randn(width, settings.slots))
        self.first = nn.Parameter(torch.zeros(settings.slots, width))  # the initial memory
        self.gates, self.readout = EraseAddGates(width, width), Readout(2 * width, settings)

    def trace(self, batch: SequenceBatch, past: Tensor, answers: Tensor, targets: Tensor) -> Tensor:
        weights = (past[:, 1:] @ self.keys).softmax(-1)[..., None]
        memories: Any = MemoryWrites.apply(self.first, weights, *self.gates(answers[:, 1:, None]))
        read = (targets @ self.keys).softmax(-1)[:, :, None] @ states_at(memories, batch.seen)
        return self.readout(read[:, :, 0], targets)


class PublishedDKVMN(SequenceNetwork):
    """A key-value memory that is addressed by concept, with a tanh summary layer."""

    def __init__(self, settings: NeuralSettings, sizes: TableSizes) -> None:
        super().__init__()
        width = settings.width
        self.concepts = ConceptEmbedding(sizes, width)
        self.answers = ConceptEmbedding(sizes, width, by_outcome=True)
        self.keys = nn.Parameter(torch.randn(width, settings.slots))
        self.first = nn.Parameter(torch.zeros(settings.slots, width))
        self.gates = EraseAddGates(width, width)
        summary = nn.Linear(2 * width, width), nn.Tanh(), SequenceDropout(settings.dropout)
        self.output = nn.Sequential(*summary, nn.Linear(width, 1))

    def steps(self, batch: SequenceBatch) -> Tensor:
        targets = self.concepts(batch.targets)
        weights = (targets @ self.keys).softmax(-1)
        gates = self.gates(self.answers(batch.past, batch.outcome)[:, 1:, None])
        memories: Any = MemoryWrites.apply(self.first, weights[:, :-1, :, None], *gates)
        read = (weights[:, :, None] @ memories)[:, :, 0]
        return self.output(torch.cat([read, targets], -1))[..., 0]


class DKVMN(NeuralPredictor):
    """Dynamic Key-Value Memory Network (Zhang et al., 2017)."""

    name = "dkvmn"
    architecture = DKVMNNetwork
    published_architecture = PublishedDKVMN
    per_concept = True
    settings = NeuralSettings(width=32, reach=1000, batch=1024, rate=1e-2)


class ConceptAwareNetwork(Network):
    """A slot for each concept. An answer and its duration write only to its own concepts."""

    def __init__(self, settings: NeuralSettings, sizes: TableSizes) -> None:
        super().__init__(settings, sizes)
        width = settings.width
        self.first = nn.Parameter(torch.zeros(width))  # every concept's initial state
        self.durations = embedding_table(_DURATION_BANDS, width)
        self.gates, self.readout = EraseAddGates(2 * width, width), Readout(2 * width, settings)

    def trace(self, batch: SequenceBatch, past: Tensor, answers: Tensor, targets: Tensor) -> Tensor:
        band = (
            (batch.duration + 1)
            .log2()
            .clamp(0, _DURATION_BANDS - 1)
            .nan_to_num(_DURATION_BANDS)
            .long()
        )
        gates = self.gates(torch.cat([answers, self.durations(band)], -1)[:, :, None])
        concepts, shares = batch.past.concepts, batch.past.shares
        read = concept_states(batch, concepts, self.first, write, shares[..., None], *gates)
        return self.readout(read, targets)


class ConceptAwareDKVMN(NeuralPredictor):
    """Concept-aware DKVMN (Ai et al., 2019)."""

    name = "dkvmn-ca"
    architecture = ConceptAwareNetwork
    per_concept = True
    settings = NeuralSettings(width=32, reach=1000, rate=1e-2)


class EraseAddGates(nn.Module):
    """From an answer, the share of each unit to erase and the amount to add."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.layer = nn.Linear(inputs, 2 * width)

    def forward(self, answers: Tensor) -> tuple[Tensor, Tensor]:
        erase, add = self.layer(answers).chunk(2, -1)
        return erase.sigmoid(), add.tanh()


def write(memory: Tensor, weights: Tensor, erase: Tensor, add: Tensor) -> Tensor:
    """One write: `memory` (1 - `weights` `erase`) + `weights` `add`, in two passes over it."""
    return torch.addcmul(memory, weights, torch.addcmul(add, memory, erase, value=-1))


class MemoryWrites(torch.autograd.Function):
    """`write` at every step, which gives memories by row, step, slot and unit.

    The recurrence is linear, and so is its gradient's, so each takes one operation a step.
    """

    @staticmethod
    def forward(ctx: Any, initial: Tensor, weights: Tensor, erase: Tensor, add: Tensor) -> Tensor:
        retained = torch.addcmul(initial.new_ones(()), weights, erase, value=-1)
        memories = initial.new_empty(len(retained), retained.shape[1] + 1, *initial.shape)
        memories[:, 0] = initial
        torch.mul(weights, add, out=memories[:, 1:])
        for before, after, share in _by_step(memories[:, :-1], memories[:, 1:], retained):
            after.addcmul_(before, share)
        ctx.save_for_backward(weights, erase, add, retained, memories)
        return memories

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, ...]:
        weights, erase, add, retained, memories = ctx.saved_tensors
        total = gradients[0].clone()
        for before, after, share in reversed(_by_step(total[:, :-1], total[:, 1:], retained)):
            before.addcmul_(after, share)
        grad_added = total[:, 1:].contiguous()
        grad_retained = grad_added * memories[:, :-1]
        grad_weights = (add @ grad_added.mT - erase @ grad_retained.mT).mT
        return (
            total[:, 0].sum(0),
            grad_weights,
            -(weights.mT @ grad_retained),
            weights.mT @ grad_added,
        )


def concept_states(
    batch: SequenceBatch,
    touched: Tensor,
    initial: Tensor,
    update: Callable[..., Tensor],
    *inputs: Tensor,
) -> Tensor:
    """For each query, the mean state of its concepts, in a memory with a state per concept.

    Only the states that a step touches are computed, so the cost doesn't grow with the number of
    concepts.

    Args:
        batch: The batch.
        touched: By row and step, the concepts whose states the step replaces.
        initial: Every concept's state before its first write.
        update: Gives their new states, from their old ones and the step's part of each input.
        inputs: Tensors by row and step.
    """
    cells = _memory_cells(touched)
    memory = initial.expand(int(cells.max()) + 1, -1)
    written = []
    for places, *step in _by_step(cells, *inputs):
        states = update(memory.index_select(0, places.flatten()).unflatten(0, places.shape), *step)
        memory = memory.index_copy(0, places.flatten(), states.flatten(0, 1))
        written.append(states)
    history = torch.cat([initial.expand(len(touched), 1, -1), *written], 1)
    return weighted_mean(states_at(history, _latest_writes(touched, batch)), batch.targets.shares)


def _by_step(*inputs: Tensor) -> list[tuple[Tensor, ...]]:
    return list(zip(*(each.unbind(1) for each in inputs), strict=True))


def _memory_cells(touched: Tensor) -> Tensor:
    """A number for each concept of each row."""
    rows = torch.arange(len(touched), device=touched.device)[:, None, None]
    return torch.unique(touched * len(touched) + rows, return_inverse=True)[1]


def _latest_writes(touched: Tensor, batch: SequenceBatch) -> Tensor:
    """For each concept of each query, its latest visible write, counted from 1; or 0."""
    writes, concepts = touched[0].numel(), batch.targets.concepts
    numbers = torch.arange(1, writes + 1, device=touched.device)
    keys = nn.functional.pad((touched.flatten(1) * (writes + 1) + numbers).sort().values, (1, 0))
    earliest = concepts * (writes + 1)
    last = earliest + (batch.seen[..., None] + 1) * touched.shape[-1]
    found = torch.searchsorted(keys, last.flatten(1), right=True) - 1
    return (keys.gather(1, found).view_as(concepts) - earliest).clamp(min=0)
