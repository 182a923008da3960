"""What every network has: embeddings below it, and the log-odds of a right answer above."""

import torch
from torch import Tensor, nn

from ...records import Log
from .batching import Batch
from .embeddings import SPREAD, AnswerEmbedding, ExerciseEmbedding
from .exercise_encoder import Catalogue
from .settings import Settings, Sizes


class Network(nn.Module):
    def __init__(self, settings: Settings, sizes: Sizes) -> None:
        super().__init__()
        self.exercises = ExerciseEmbedding(settings, sizes)
        self.answers = AnswerEmbedding(settings.width, settings.width)
        self.direction = nn.Parameter(SPREAD * torch.randn(settings.width))  # of ease
        self.base = nn.Parameter(torch.zeros(()))

    def prepare(self, cohort: Log, catalogue: Catalogue) -> None:
        """Fill the buffers that come from counting, before any training."""

    def trace(self, batch: Batch, past: Tensor, answers: Tensor, asked: Tensor) -> Tensor:
        """Log-odds by row and query, from the vectors of past exercises, answers and targets."""
        raise NotImplementedError

    def forward(self, batch: Batch) -> Tensor:
        """A target's ease is only added. Layers that saw it would learn a rare one's outcomes."""
        (past, past_ease), (asked, ease) = self.exercises(batch.past), self.exercises(batch.asked)
        past = torch.addcmul(past, past_ease.detach()[..., None], self.direction)
        return self.base + ease + self.trace(batch, past, self.answers(past, batch.outcome), asked)


class Readout(nn.Module):
    """One hidden layer from what is known of the student, and the target, to log-odds."""

    def __init__(self, inputs: int, settings: Settings) -> None:
        super().__init__()
        hidden, output = nn.Linear(inputs, settings.width), nn.Linear(settings.width, 1)
        self.layers = nn.Sequential(hidden, nn.ReLU(), Dropout(settings.dropout), output)

    def forward(self, *parts: Tensor) -> Tensor:
        return self.layers(torch.cat(parts, -1))[..., 0]


class Dropout(nn.Module):
    """Drops the same units all along a row, which saves drawing a number for each step."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        return values * nn.functional.dropout(torch.ones_like(values[:, :1]), self.rate)


def at(states: Tensor, steps: Tensor) -> Tensor:
    """For each row, its states at that row's `steps`."""
    rows = torch.arange(len(states), device=steps.device).view(-1, *[1] * (steps.dim() - 1))
    picked = states.flatten(0, 1).index_select(0, (rows * states.shape[1] + steps).flatten())
    return picked.unflatten(0, steps.shape)
