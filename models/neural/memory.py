"""Memories that are written an answer at a time."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from .batching import Batch
from .embeddings import mean
from .network import at


class Gates(nn.Module):
    """From an answer, the share of each unit to erase and the amount to add."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.layer = nn.Linear(inputs, 2 * width)

    def forward(self, answers: Tensor) -> tuple[Tensor, Tensor]:
        erase, add = self.layer(answers).chunk(2, -1)
        return erase.sigmoid(), add.tanh()


def write(memory: Tensor, weights: Tensor, erase: Tensor, add: Tensor) -> Tensor:
    """M (1 - w e) + w a, in two passes over M."""
    return torch.addcmul(memory, weights, torch.addcmul(add, memory, erase, value=-1))


class Writes(torch.autograd.Function):
    """`write` at every step: [row, step, slot, unit] memories, starting with `first`.

    The recurrence is linear, and so is its gradient's. Each takes one operation a step.
    """

    @staticmethod
    def forward(ctx: Any, first: Tensor, weights: Tensor, erase: Tensor, add: Tensor) -> Tensor:
        kept = torch.addcmul(first.new_ones(()), weights, erase, value=-1)
        memories = first.new_empty(len(kept), kept.shape[1] + 1, *first.shape)
        memories[:, 0] = first
        torch.mul(weights, add, out=memories[:, 1:])
        for before, after, share in _by_step(memories[:, :-1], memories[:, 1:], kept):
            after.addcmul_(before, share)
        ctx.save_for_backward(weights, erase, add, kept, memories)
        return memories

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, ...]:
        weights, erase, add, kept, memories = ctx.saved_tensors
        total = gradients[0].clone()
        for before, after, share in reversed(_by_step(total[:, :-1], total[:, 1:], kept)):
            before.addcmul_(after, share)
        of_added = total[:, 1:].contiguous()
        of_kept = of_added * memories[:, :-1]
        of_weights = (add @ of_added.mT - erase @ of_kept.mT).mT
        return total[:, 0].sum(0), of_weights, -(weights.mT @ of_kept), weights.mT @ of_added


def concept_states(
    batch: Batch, touched: Tensor, first: Tensor, update: Callable[..., Tensor], *inputs: Tensor
) -> Tensor:
    """For each query, the mean state of its concepts, in a memory with a state per concept.

    `touched` is [row, step, n]: the concepts whose states a step replaces by `update(states,
    *inputs)`. No other state is computed, so the cost doesn't grow with the number of concepts.
    """
    cells = _cells(touched)
    memory = first.expand(int(cells.max()) + 1, -1)
    written = []
    for places, *step in _by_step(cells, *inputs):
        states = update(memory.index_select(0, places.flatten()).unflatten(0, places.shape), *step)
        memory = memory.index_copy(0, places.flatten(), states.flatten(0, 1))
        written.append(states)
    history = torch.cat([first.expand(len(touched), 1, -1), *written], 1)
    return mean(at(history, _latest(touched, batch)), batch.asked.shares)


def _by_step(*inputs: Tensor) -> list[tuple[Tensor, ...]]:
    return list(zip(*(each.unbind(1) for each in inputs), strict=True))


def _cells(touched: Tensor) -> Tensor:
    """A number for each concept of each row."""
    rows = torch.arange(len(touched), device=touched.device)[:, None, None]
    return torch.unique(touched * len(touched) + rows, return_inverse=True)[1]


def _latest(touched: Tensor, batch: Batch) -> Tensor:
    """For each concept of each query, its latest visible write, counted from 1; or 0."""
    writes, concepts = touched[0].numel(), batch.asked.concepts
    numbers = torch.arange(1, writes + 1, device=touched.device)
    keys = nn.functional.pad((touched.flatten(1) * (writes + 1) + numbers).sort().values, (1, 0))
    earliest = concepts * (writes + 1)
    last = earliest + (batch.seen[..., None] + 1) * touched.shape[-1]
    found = torch.searchsorted(keys, last.flatten(1), right=True) - 1
    return (keys.gather(1, found).view_as(concepts) - earliest).clamp(min=0)
