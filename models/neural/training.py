"""The one training loop."""

import time
from copy import deepcopy

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from ...records import Log, Queries
from ...records.arrays import Floats
from ...records.progress import progress
from .batching import Batch, Batcher
from .exercise_encoder import Catalogue
from .network import Network
from .settings import Settings

_HELD_OUT = 10  # one student in this many validates
_STEPS = 24  # a small cohort's batches shrink, to give an epoch about this many
_SMALLEST, _PREDICTED = 256, 8192  # answers a batch
_GAIN = 2e-4  # in log loss, for an epoch to count as progress


@torch.no_grad()
def log_odds(network: Network, batcher: Batcher) -> Floats:
    """For each of the batcher's queries, in their order."""
    network.eval()
    queries, values = [], []
    for batch in batcher.batches(_PREDICTED):
        real = batch.query >= 0
        queries.append(batch.query[real])
        values.append(network(batch)[real])
    return torch.cat(values)[torch.cat(queries).argsort()].cpu().double().numpy()


class Examples:
    """Every answer of some students, each asked for after the ones before it."""

    def __init__(self, log: Log, catalogue: Catalogue, window: int, device: torch.device) -> None:
        queries = Queries.at_rows(log, np.arange(len(log)))
        self.batcher = Batcher(queries, catalogue, window, window, device)
        self.correct = torch.tensor(log.correct, dtype=torch.float32, device=device)

    def loss(self, network: Network) -> float:
        predicted = torch.from_numpy(log_odds(network, self.batcher))
        return float(binary_cross_entropy_with_logits(predicted, self.correct.cpu().double()))


class Trainer:
    """AdamW on log loss. A moving average of the weights is what is validated and kept."""

    def __init__(
        self, network: Network, cohort: Log, catalogue: Catalogue, settings: Settings, seed: int
    ) -> None:
        self.network, self.settings, self.random = network, settings, np.random.default_rng(seed)
        training, validation = _split(cohort, self.random)
        self.training, self.validation = (
            Examples(log, catalogue, settings.window, network.base.device)
            for log in (training, validation)
        )
        self.size = min(settings.batch, max(len(training) // _STEPS, _SMALLEST))
        self.memory = max(1, len(training) / self.size / 2)  # of the average, in steps
        base = np.log((training.correct.sum() + 1) / ((1 - training.correct).sum() + 1))
        torch.nn.init.constant_(network.base, float(base))
        self.average, self.steps = deepcopy(network).to(network.base.device), 0
        self.optimiser = _optimiser(network, settings)
        self.losses: list[float] = []  # on the validation students, by epoch

    def run(self, epochs: int, seconds: float, name: str) -> str | None:
        """Leave the network at its best epoch. Says so if the time limit ended training."""
        best, stopped = deepcopy(self.average.state_dict()), None
        deadline = time.process_time() + seconds
        for _ in progress(iter(range(epochs)), f"Training {name}, epochs"):  # of no known number
            finished = self.epoch(deadline)
            self.losses.append(self.validation.loss(self.average))
            if self.losses[-1] == min(self.losses):
                best = deepcopy(self.average.state_dict())
            if not finished:
                stopped = f"stopped at its limit of {seconds / 60:g} CPU minutes"
            if stopped or self._stalled():
                break
        self.network.load_state_dict(best)
        return stopped

    def epoch(self, deadline: float) -> bool:
        """One pass over the training students; False if the time ran out."""
        self.network.train()
        for batch in self.training.batcher.batches(self.size, self.random):
            self._step(batch)
            if time.process_time() > deadline:
                return False
        return True

    def _step(self, batch: Batch) -> None:
        network, correct = self.network, self.training.correct
        losses = binary_cross_entropy_with_logits(
            network(batch), correct[batch.query], reduction="none"
        )
        real = batch.query >= 0
        squares = network.exercises.ease.weight.square().sum()
        prior = squares / (2 * self.settings.ease_variance * len(correct))
        self.optimiser.zero_grad()
        (((losses + prior) * real).sum() / self.size).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        self.optimiser.step()
        self.steps += 1
        with torch.no_grad():
            for kept, latest in zip(self.average.parameters(), network.parameters(), strict=True):
                kept.lerp_(latest, 1 / min(self.memory, 1 + self.steps / 4))

    def _stalled(self) -> bool:
        patience = self.settings.patience
        earlier, lately = self.losses[:-patience], self.losses[-patience:]
        return bool(earlier) and min(lately) > min(earlier) - _GAIN


def _optimiser(network: Network, settings: Settings) -> torch.optim.Optimizer:
    """Eases are seldom updated, so they take longer steps, and have a prior in place of decay."""
    ease = network.exercises.ease.weight
    groups = [
        {"params": [each for each in network.parameters() if each is not ease]},
        {"params": [ease], "lr": settings.ease_rate, "weight_decay": 0},
    ]
    return torch.optim.AdamW(groups, settings.rate, weight_decay=settings.decay, fused=True)


def _split(cohort: Log, random: np.random.Generator) -> tuple[Log, Log]:
    """Training and validation students. A lone student is both."""
    held_out = random.permutation(len(cohort.students)) % _HELD_OUT == 0
    training = held_out if held_out.all() else ~held_out
    return cohort.of_students(training), cohort.of_students(held_out)
