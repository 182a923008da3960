"""Exercises and answers as vectors."""

import torch
from torch import Tensor, nn

from .batching import BLANK
from .exercise_encoder import Exercises
from .settings import Settings, Sizes

SPREAD = 0.3  # of first values
# The shares of training exercises passed off as new, which teach what to do with a new one.
_NEW_EXERCISES, _NEW_CONCEPTS = 0.1, 0.01


def table(known: int, width: int, spread: float = SPREAD) -> nn.Embedding:
    """A vector for each of `known` things, and then zeros for anything else."""
    first = torch.cat([spread * torch.randn(known, width), torch.zeros(1, width)])
    return nn.Embedding.from_pretrained(first, freeze=False, padding_idx=known)


class ExerciseEmbedding(nn.Module):
    """The mean of an exercise's concepts, moved by its text and its own vector."""

    def __init__(self, settings: Settings, sizes: Sizes) -> None:
        super().__init__()
        width, self.blank, self.ids = settings.width, sizes.concepts, settings.exercise_ids
        self.concepts = table(sizes.concepts, width)
        self.own = table(sizes.common, width, SPREAD / 3)
        self.ease = table(sizes.exercises, 1, 0)
        self.text = nn.Parameter(SPREAD * torch.randn(sizes.text, width))

    def forward(self, exercises: Exercises) -> tuple[Tensor, Tensor]:
        """The vectors, and each exercise's ease in log-odds."""
        named = self._kept(exercises, _NEW_EXERCISES)
        ease = self.ease(exercises.slot) * named * self.ids
        vectors = self.of_concepts(exercises)
        if self.ids and len(self.own.weight) > 1:
            vectors = vectors + self.own(exercises.common) * named
        if len(self.text):
            vectors = vectors + (exercises.text * named) @ self.text
        return vectors, ease[..., 0]

    def of_concepts(self, exercises: Exercises) -> Tensor:
        shares = exercises.shares * self._kept(exercises, _NEW_CONCEPTS)
        return mean(self.each(exercises.concepts), shares)

    def each(self, concepts: Tensor) -> Tensor:
        return self.concepts(concepts.clamp(max=self.blank))

    def _kept(self, exercises: Exercises, hidden: float) -> Tensor:
        draws = torch.ones_like(exercises.shares[..., :1])
        return (draws.uniform_() >= hidden).float() if self.training else draws


class AnswerEmbedding(nn.Module):
    """An exercise's vector through one layer if the answer was right, and another if wrong."""

    def __init__(self, width: int, output: int) -> None:
        super().__init__()
        self.shared, self.signed = (nn.Linear(width, output, bias=False) for _ in range(2))
        self.outcomes = table(BLANK, output)

    def forward(self, exercises: Tensor, outcome: Tensor) -> Tensor:
        sign = (2.0 * outcome - 1)[..., None]  # a blank's vector is zeros
        return torch.addcmul(
            self.shared(exercises) + self.outcomes(outcome), sign, self.signed(exercises)
        )


def mean(vectors: Tensor, shares: Tensor) -> Tensor:
    """The weighted mean over the last axis but one."""
    return (vectors * shares[..., None]).sum(-2)
