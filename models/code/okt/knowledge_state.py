"""Knowledge estimation. A state is the expected vector of the student's next program."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ....records import Queries
from ....utils.arrays import Ints
from .representation import TextRepresentation, program_of, prompt_of
from .settings import HEADS, Settings

OUTCOME_FEATURES = 4  # of a step: right, wrong, the score, and whether its exercise is the target
_LAYERS = 2  # of the Transformer encoder


class HistoryBatch(NamedTuple):
    """What a network is shown of some queries.

    Attributes:
        prompt: The vector of each target's prompt.
        steps: By query and step: a prompt's vector, a program's, and the outcome features. The
            past submissions come first, then the target with its previous attempt, then zeros.
        seen: How many of each query's steps are past ones.
    """

    prompt: Tensor
    steps: Tensor
    seen: Tensor


class HistoryEncoder:
    """Gives a `HistoryBatch` when it is indexed with the positions of some of its queries.

    Args:
        queries: The queries.
        representation: The vectors of prompts and programs.
        window: How many of the latest submissions a query is shown.
        device: Where the tensors go.
    """

    def __init__(
        self,
        queries: Queries,
        representation: TextRepresentation,
        window: int,
        device: torch.device,
    ) -> None:
        self.queries, self.window, self.device = queries, window, device
        log, encode = queries.history, representation.tokenizer.encode
        self.prompts = representation.prompts(encode(map(prompt_of, log.bank)))
        codes, self.program = np.unique(log.response, return_inverse=True)
        self.tokens = encode(program_of(log, code) for code in codes)
        self.programs = representation.programs(self.tokens)

    def __getitem__(self, chosen: Ints) -> HistoryBatch:
        queries = self.queries.take(chosen)
        log, count = queries.history, np.minimum(queries.seen, self.window)
        query, step = np.nonzero(np.arange(self.window) < count[:, None])
        rows = (log.starts[queries.student] + queries.seen - count)[query] + step
        right, exercise = log.correct[rows], log.exercise[rows]
        score = np.where(np.isnan(log.score[rows]), right, log.score[rows])
        same = exercise == queries.exercise[query]
        outcome = np.column_stack([right, 1 - right, score, same])
        past = np.hstack([self.prompts[exercise], self.programs[self.program[rows]], outcome])
        prompt = self.prompts[queries.exercise]
        steps = np.zeros((len(queries), self.window + 1, past.shape[1]), np.float32)
        steps[query, step] = past
        latest = np.full(len(queries), -1)
        np.maximum.at(latest, query[same], np.flatnonzero(same))
        tried = np.flatnonzero(latest >= 0)
        steps[tried, count[tried]] = past[latest[tried]]  # the target repeats its last attempt
        steps[np.arange(len(queries)), count, : prompt.shape[1]] = prompt
        arrays = prompt, steps, count.astype(np.int64)
        return HistoryBatch(*(torch.from_numpy(each).to(self.device) for each in arrays))


class StateEstimator(nn.Module):
    """Estimates the state as a change from the previous attempt's vector, which is zero if none."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        width = self.width = settings.width
        self.texts, self.marks = nn.Linear(2 * width, width), nn.Linear(OUTCOME_FEATURES, width)
        self.change = zero_linear(width, width)

    def forward(self, batch: HistoryBatch) -> Tensor:
        steps, target = batch.steps, (torch.arange(len(batch.seen)), batch.seen)
        inputs = self.texts(steps[..., :-OUTCOME_FEATURES]) + self.marks(
            steps[..., -OUTCOME_FEATURES:]
        )
        previous = steps[target][:, self.width : -OUTCOME_FEATURES]
        return previous + self.change(self.encode(inputs, batch.seen)[target])

    def encode(self, inputs: Tensor, seen: Tensor) -> Tensor:
        """A vector for each step, from it and the steps before."""
        raise NotImplementedError


class TransformerEstimator(StateEstimator):
    """A causal Transformer encoder, with an embedding of each step's age."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        width = settings.width
        self.age, self.norm = nn.Embedding(settings.window + 1, width), nn.LayerNorm(width)
        nn.init.normal_(self.age.weight, std=0.3)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(width, HEADS, width, 0, batch_first=True, norm_first=True)
            for _ in range(_LAYERS)
        )

    def encode(self, inputs: Tensor, seen: Tensor) -> Tensor:
        places = torch.arange(inputs.shape[1], device=inputs.device)
        hidden = inputs + self.age((seen[:, None] - places).clamp(min=0))
        for layer in self.layers:
            hidden = layer(hidden, places > places[:, None], is_causal=True)
        return self.norm(hidden)


class LSTMEstimator(StateEstimator):
    """An LSTM over the steps."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.lstm = nn.LSTM(settings.width, settings.width, batch_first=True)

    def encode(self, inputs: Tensor, seen: Tensor) -> Tensor:
        return self.lstm(inputs)[0]


def zero_linear(inputs: int, outputs: int) -> nn.Linear:
    """A layer that starts at zero, so that adding it changes nothing until it is trained."""
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
