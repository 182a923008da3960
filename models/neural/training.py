"""The training loop of every network, with early stopping and a time limit."""

import time
from copy import deepcopy

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from ...records import Log, Queries
from ...utils.arrays import Floats
from ...utils.progress import progress
from .batching import Batcher, SequenceBatch
from .exercise_encoder import ExerciseEncoder
from .network import BaseNetwork
from .settings import NeuralSettings

_VALIDATION_ONE_IN = 10  # students
_STEPS_AN_EPOCH = 24  # a small cohort's batches shrink, to give an epoch about this many
_MIN_BATCH, _PREDICTION_BATCH = 256, 8192  # in answers
_MIN_GAIN = 2e-4  # in log loss, for an epoch to count as progress


@torch.no_grad()
def predict_log_odds(network: BaseNetwork, batcher: Batcher) -> Floats:
    """The log-odds that `network` gives each of the queries of `batcher`, in their order."""
    network.eval()
    queries, values = [], []
    for batch in batcher.batches(_PREDICTION_BATCH):
        not_padding = batch.query >= 0
        queries.append(batch.query[not_padding])
        values.append(network(batch)[not_padding])
    return torch.cat(values)[torch.cat(queries).argsort()].cpu().double().numpy()


class _AnswerSet:
    """Every answer of some students, each predicted from the ones before it."""

    def __init__(
        self, log: Log, encoder: ExerciseEncoder, window: int, network: BaseNetwork
    ) -> None:
        queries = Queries.at_rows(log, np.arange(len(log)))
        self.batcher = Batcher(
            queries, encoder, window, window, network.base.device, network.in_sequence
        )
        self.correct = torch.tensor(log.correct, dtype=torch.float32, device=network.base.device)

    def loss(self, network: BaseNetwork) -> float:
        predicted = torch.from_numpy(predict_log_odds(network, self.batcher))
        return float(binary_cross_entropy_with_logits(predicted, self.correct.cpu().double()))


class NetworkTrainer:
    """AdamW on log loss. A moving average of the weights is what is validated and kept.

    Args:
        network: The network to train, in place.
        cohort: The students, of whom some are held out for validation.
        encoder: The encoder of their exercises.
        settings: The hyperparameters.
        seed: The seed of the split and of the order of batches.
    """

    def __init__(
        self,
        network: BaseNetwork,
        cohort: Log,
        encoder: ExerciseEncoder,
        settings: NeuralSettings,
        seed: int,
    ) -> None:
        self.network, self.settings, self.random = network, settings, np.random.default_rng(seed)
        training, validation = _validation_split(cohort, self.random)
        self.training, self.validation = (
            _AnswerSet(log, encoder, settings.window, network) for log in (training, validation)
        )
        self.batch_size = min(settings.batch, max(len(training) // _STEPS_AN_EPOCH, _MIN_BATCH))
        self.average_span = max(1, len(training) / self.batch_size / 2)  # in steps
        base = np.log((training.correct.sum() + 1) / ((1 - training.correct).sum() + 1))
        torch.nn.init.constant_(network.base, float(base))
        self.average, self.steps = deepcopy(network).to(network.base.device), 0
        self.optimiser = _optimiser(network, settings)
        self.losses: list[float] = []  # on the validation students, by epoch

    def run(self, epochs: int, seconds: float, name: str) -> str | None:
        """Train, and leave the network at its best epoch.

        Args:
            epochs: The most epochs.
            seconds: The most CPU time.
            name: The model's name, for the progress display.

        Returns:
            A message if the time limit ended training, and otherwise None.
        """
        best, stopped = deepcopy(self.average.state_dict()), None
        deadline = time.process_time() + seconds
        # An iterator has no length, so the display shows no total: training usually stops early.
        for _ in progress(iter(range(epochs)), f"Training {name}, epochs"):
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
        """One pass over the training students. False if the CPU time passed `deadline` first."""
        self.network.train()
        for batch in self.training.batcher.batches(self.batch_size, self.random):
            self._step(batch)
            if time.process_time() > deadline:
                return False
        return True

    def _step(self, batch: SequenceBatch) -> None:
        network, correct = self.network, self.training.correct
        losses = binary_cross_entropy_with_logits(
            network(batch), correct[batch.query], reduction="none"
        )
        not_padding = batch.query >= 0
        squares = sum(each.square().sum() for each in network.eases())
        prior = squares / (2 * self.settings.ease_variance * len(correct))
        self.optimiser.zero_grad()
        (((losses + prior) * not_padding).sum() / self.batch_size).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        self.optimiser.step()
        self.steps += 1
        with torch.no_grad():
            for averaged, latest in zip(
                self.average.parameters(), network.parameters(), strict=True
            ):
                averaged.lerp_(latest, 1 / min(self.average_span, 1 + self.steps / 4))

    def _stalled(self) -> bool:
        patience = self.settings.patience
        earlier, recent = self.losses[:-patience], self.losses[-patience:]
        return bool(earlier) and min(recent) > min(earlier) - _MIN_GAIN


def _optimiser(network: BaseNetwork, settings: NeuralSettings) -> torch.optim.Optimizer:
    """Eases are seldom updated, so they take longer steps, and have a prior in place of decay."""
    eases = network.eases()
    groups = [
        {"params": [each for each in network.parameters() if all(each is not e for e in eases)]},
        {"params": eases, "lr": settings.ease_rate, "weight_decay": 0},
    ]
    return torch.optim.AdamW(groups, settings.rate, weight_decay=settings.decay, fused=True)


def _validation_split(cohort: Log, random: np.random.Generator) -> tuple[Log, Log]:
    """Training and validation students. A lone student is both."""
    held_out = random.permutation(len(cohort.students)) % _VALIDATION_ONE_IN == 0
    training = held_out if held_out.all() else ~held_out
    return cohort.of_students(training), cohort.of_students(held_out)
