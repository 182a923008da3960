"""The programs that a network learns from, and their batches."""

import hashlib
import math
from collections.abc import Iterator
from itertools import count

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ....records import Log, Queries
from ....utils.arrays import Ints
from .knowledge_state import HistoryEncoder
from .networks import OKTNetwork
from .representation import END, TextRepresentation
from .settings import Settings

_POOL = 16  # batches whose programs are sorted by length together, to save padding
_STATE_BATCH_FACTOR = 4  # the state's batches are larger, since the generator takes no part


def submitted(log: Log) -> Ints:
    """The rows of `log` that hold a program."""
    return np.flatnonzero(log.response >= 0)


def first_and_last(log: Log) -> Ints:
    """The rows of each student's first and last program for a problem. The rest are near copies."""
    rows = submitted(log)
    pairs = pd.Series(log.student[rows].astype(np.int64) * len(log.bank) + log.exercise[rows])
    return rows[~(pairs.duplicated(keep="first") & pairs.duplicated(keep="last")).to_numpy()]


class ProgramExamples:
    """Programs to generate, each from the submissions before it.

    Args:
        log: The submissions.
        rows: Those to learn from.
        texts: The tokenizer and the projections.
        settings: The hyperparameters.
        device: Where the tensors go.
    """

    def __init__(
        self,
        log: Log,
        rows: Ints,
        texts: TextRepresentation,
        settings: Settings,
        device: torch.device,
    ) -> None:
        self.histories = HistoryEncoder(Queries.at_rows(log, rows), texts, settings.window, device)
        tokens, self.batch = self.histories.tokens, settings.batch
        programs = (tokens[code] for code in self.histories.program[rows])
        self.programs = [[*program, END][: settings.program_tokens] for program in programs]
        self.lengths = np.array([len(program) for program in self.programs])

    def __len__(self) -> int:
        return len(self.programs)

    def digest(self) -> str:
        """A hash of all that training reads."""
        histories, log = self.histories, self.histories.queries.history
        content = hashlib.sha256(repr(self.programs).encode())
        vectors = histories.prompts[log.exercise], histories.programs[histories.program]
        for array in (*vectors, log.starts, log.correct, log.score, histories.queries.seen):
            content.update(array.tobytes())
        return content.hexdigest()

    def batches(self, seed: int) -> Iterator[Ints]:
        """The positions of each batch's examples, epoch after epoch, in an order set by `seed`."""
        for epoch in count():
            random = np.random.default_rng([abs(seed), epoch])
            pools = _chunks(random.permutation(len(self)), _POOL * self.batch)
            batches = [batch for pool in pools for batch in self._by_length(pool)]
            yield from (batches[index] for index in random.permutation(len(batches)))

    def loss(self, network: OKTNetwork, chosen: Ints) -> Tensor:
        """The summed loss of `network` on the `chosen` examples."""
        batch = self.histories[chosen]
        conditioning = network.conditioning(batch.prompt, network.state(batch))
        return network.generator.loss(conditioning, [self.programs[index] for index in chosen])

    @torch.no_grad()
    def mean_loss(self, network: OKTNetwork, limit: int) -> float:
        """The loss per token, or per vector, over at most `limit` evenly spaced examples."""
        chosen = np.arange(0, len(self), math.ceil(len(self) / limit))
        total = sum(float(self.loss(network, batch)) for batch in self._by_length(chosen))
        return total / int(self.lengths[chosen].sum())

    def _by_length(self, chosen: Ints) -> list[Ints]:
        return _chunks(chosen[np.argsort(self.lengths[chosen], kind="stable")], self.batch)


class StateExamples(ProgramExamples):
    """The same rows for the estimator alone, whose target is each program's vector."""

    def __init__(
        self,
        log: Log,
        rows: Ints,
        texts: TextRepresentation,
        settings: Settings,
        device: torch.device,
    ) -> None:
        super().__init__(log, rows, texts, settings, device)
        vectors = self.histories.programs[self.histories.program[rows]]
        self.vectors, self.lengths = torch.from_numpy(vectors).to(device), np.ones(len(rows), int)
        self.batch *= _STATE_BATCH_FACTOR

    def loss(self, network: OKTNetwork, chosen: Ints) -> Tensor:
        errors = network.state(self.histories[chosen]) - self.vectors[torch.from_numpy(chosen)]
        return errors.square().mean(1).sum()


def _chunks(items: Ints, size: int) -> list[Ints]:
    return [items[start : start + size] for start in range(0, len(items), size)]
