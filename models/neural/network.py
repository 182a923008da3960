"""The base of every network: embeddings of exercises and answers, and the layers they share."""

import torch
from torch import Tensor, nn

from ...records import Log
from .batching import BLANK, SequenceBatch
from .exercise_encoder import ExerciseEncoder, ExerciseTensors, TableSizes
from .settings import NeuralSettings

INIT_STD = 0.3  # the standard deviation of initial embeddings
# How often training hides an exercise's identity, or its concepts, to prepare for unseen ones.
_EXERCISE_DROPOUT, _CONCEPT_DROPOUT = 0.1, 0.01


class BaseNetwork(nn.Module):
    """What the trainer needs of a network. `forward(batch)` gives log-odds by row and query."""

    in_sequence = False  # whether its batches have a target for each step; see `Batcher`

    def __init__(self) -> None:
        super().__init__()
        self.base = nn.Parameter(torch.zeros(()))

    def prepare(self, cohort: Log, encoder: ExerciseEncoder) -> None:
        """Fill any buffers that are counted from the `cohort`, before training starts."""

    def eases(self) -> list[Tensor]:
        """The parameters that belong to single exercises."""
        return []


class Network(BaseNetwork):
    """Embeds exercises and answers, and leaves the rest to a subclass's `trace`.

    `attention.SAKTNetwork` is the shortest example.

    Args:
        settings: The hyperparameters.
        sizes: The numbers of exercises and concepts in the cohort.
    """

    def __init__(self, settings: NeuralSettings, sizes: TableSizes) -> None:
        super().__init__()
        self.exercises = ExerciseEmbedding(settings, sizes)
        self.answers = AnswerEmbedding(settings.width, settings.width)
        # The direction in which a past exercise's ease moves its embedding.
        self.direction = nn.Parameter(INIT_STD * torch.randn(settings.width))

    def eases(self) -> list[Tensor]:
        return [self.exercises.ease.weight]

    def trace(self, batch: SequenceBatch, past: Tensor, answers: Tensor, targets: Tensor) -> Tensor:
        """Compute log-odds by row and query. A query may read only the steps up to its `seen`.

        Args:
            batch: The raw input.
            past: The embeddings of the answered exercises, by row and step.
            answers: The same, combined with their outcomes.
            targets: The embeddings of the exercises to predict, by row and query.
        """
        raise NotImplementedError

    def forward(self, batch: SequenceBatch) -> Tensor:
        """The log-odds of a right answer, by row and query.

        A target's ease is only added at the end. Layers that saw it could memorise the outcomes of
        a rare exercise.
        """
        past, past_ease = self.exercises(batch.past)
        targets, ease = self.exercises(batch.targets)
        past = torch.addcmul(past, past_ease.detach()[..., None], self.direction)
        return (
            self.base + ease + self.trace(batch, past, self.answers(past, batch.outcome), targets)
        )


class ExerciseEmbedding(nn.Module):
    """The mean of an exercise's concept embeddings, plus its own and its text's."""

    def __init__(self, settings: NeuralSettings, sizes: TableSizes) -> None:
        super().__init__()
        width, self.padding, self.use_ids = settings.width, sizes.concepts, settings.exercise_ids
        self.concepts = embedding_table(sizes.concepts, width)
        self.own = embedding_table(sizes.common, width, INIT_STD / 3)
        self.ease = embedding_table(sizes.exercises, 1, 0)
        self.text = nn.Parameter(INIT_STD * torch.randn(sizes.text, width))

    def forward(self, exercises: ExerciseTensors) -> tuple[Tensor, Tensor]:
        """The vectors, and each exercise's ease in log-odds."""
        identified = self._dropout_mask(exercises, _EXERCISE_DROPOUT)
        ease = self.ease(exercises.slot) * identified * self.use_ids
        vectors = self.of_concepts(exercises)
        if self.use_ids and len(self.own.weight) > 1:
            vectors = vectors + self.own(exercises.common) * identified
        if len(self.text):
            vectors = vectors + (exercises.text * identified) @ self.text
        return vectors, ease[..., 0]

    def of_concepts(self, exercises: ExerciseTensors) -> Tensor:
        """The mean of the embeddings of each exercise's concepts."""
        shares = exercises.shares * self._dropout_mask(exercises, _CONCEPT_DROPOUT)
        return weighted_mean(self.concept_vectors(exercises.concepts), shares)

    def concept_vectors(self, concepts: Tensor) -> Tensor:
        """The embedding of each concept slot; zeros for padding and for an unseen concept."""
        return self.concepts(concepts.clamp(max=self.padding))

    def _dropout_mask(self, exercises: ExerciseTensors, rate: float) -> Tensor:
        draws = torch.ones_like(exercises.shares[..., :1])
        return (draws.uniform_() >= rate).float() if self.training else draws


class AnswerEmbedding(nn.Module):
    """An exercise's vector through one layer if the answer was right, and another if wrong."""

    def __init__(self, width: int, output: int) -> None:
        super().__init__()
        self.shared, self.signed = (nn.Linear(width, output, bias=False) for _ in range(2))
        self.outcomes = embedding_table(BLANK, output)

    def forward(self, exercises: Tensor, outcome: Tensor) -> Tensor:
        sign = (2.0 * outcome - 1)[..., None]  # a blank's vector is zeros
        return torch.addcmul(
            self.shared(exercises) + self.outcomes(outcome), sign, self.signed(exercises)
        )


class Readout(nn.Module):
    """An MLP with one hidden layer, from vectors of total width `inputs` to log-odds."""

    def __init__(self, inputs: int, settings: NeuralSettings) -> None:
        super().__init__()
        hidden, output = nn.Linear(inputs, settings.width), nn.Linear(settings.width, 1)
        self.layers = nn.Sequential(hidden, nn.ReLU(), SequenceDropout(settings.dropout), output)

    def forward(self, *parts: Tensor) -> Tensor:
        return self.layers(torch.cat(parts, -1))[..., 0]


class SequenceDropout(nn.Module):
    """Drops the same units all along a row, which saves drawing a number for each step."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        return values * nn.functional.dropout(torch.ones_like(values[:, :1]), self.rate)


def embedding_table(known: int, width: int, std: float = INIT_STD) -> nn.Embedding:
    """A trainable vector for each of `known` things, and then fixed zeros for anything else."""
    initial = torch.cat([std * torch.randn(known, width), torch.zeros(1, width)])
    return nn.Embedding.from_pretrained(initial, freeze=False, padding_idx=known)


def weighted_mean(vectors: Tensor, shares: Tensor) -> Tensor:
    """The mean of `vectors` over the last axis but one, with the weights `shares`."""
    return (vectors * shares[..., None]).sum(-2)


def states_at(states: Tensor, steps: Tensor) -> Tensor:
    """For each row of `states`, those at that row's `steps`."""
    rows = torch.arange(len(states), device=steps.device).view(-1, *[1] * (steps.dim() - 1))
    picked = states.flatten(0, 1).index_select(0, (rows * states.shape[1] + steps).flatten())
    return picked.unflatten(0, steps.shape)
