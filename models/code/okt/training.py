"""The training loop of both stages. However often it is interrupted, the result is the same."""

import math
import time
from dataclasses import dataclass
from itertools import islice

import torch

from ....records import InputError
from ....records.arrays import Ints
from ....records.progress import progress
from .checkpoints import read_checkpoint, write_checkpoint
from .examples import Examples
from .networks import Network

SAVE_EVERY = 60.0  # seconds
_WARM_UP = 0.05  # of the steps
_CHECKS, _CHECKED = 4, 256  # validations after the start, and examples in each


@dataclass(frozen=True)
class Plan:
    title: str
    epochs: float
    steps: int  # at most
    rates: dict[str, float]  # by the part of the network, 0 to leave it be; "" for the rest
    seed: int


class Trainer:
    """AdamW on the examples' loss, at a rate that rises and then falls to zero."""

    def __init__(
        self, network: Network, training: Examples, validation: Examples, plan: Plan
    ) -> None:
        self.network, self.training, self.validation = network, training, validation
        self.plan, self.step = plan, 0
        self.steps = min(plan.steps, math.ceil(plan.epochs * len(training) / training.batch))
        self.losses: list[float] = []  # on the validation students, from before the first step
        self.tuned, groups = {}, []
        for name, weights in network.named_parameters():
            if rate := plan.rates.get(name.partition(".")[0], plan.rates.get("")):
                self.tuned[name] = weights
                groups.append({"params": [weights], "peak": rate})
        self.optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)

    def run(self, checkpoint: str, seconds: float) -> bool:
        """Go on from the checkpoint, if there is one. False if the CPU time ran out."""
        self._resume(checkpoint)
        deadline, saved = time.process_time() + seconds, time.monotonic()
        if not self.losses:
            self._validate()
        batches = islice(self.training.batches(self.plan.seed), self.step, self.steps)
        for batch in progress(batches, self.plan.title, self.steps - self.step):
            self._step(batch)
            if self.step * _CHECKS // self.steps > (self.step - 1) * _CHECKS // self.steps:
                self._validate()
            late = time.process_time() > deadline
            if late or self.step == self.steps or time.monotonic() - saved >= SAVE_EVERY:
                self._save(checkpoint)
                saved = time.monotonic()
            if late:
                break
        return self.step == self.steps

    def _step(self, batch: Ints) -> None:
        share = min((self.step + 1) / (_WARM_UP * self.steps), 1 - self.step / self.steps)
        for group in self.optimiser.param_groups:
            group["lr"] = share * group["peak"]
        loss = self.training.loss(self.network, batch)
        if not loss.isfinite():
            raise InputError(f"{self.plan.title}: the loss is not finite. Set a lower rate.")
        (loss / (self.training.lengths.mean() * self.training.batch)).backward()
        torch.nn.utils.clip_grad_norm_(self.tuned.values(), 1.0, foreach=True)
        self.optimiser.step()
        self.optimiser.zero_grad()
        self.step += 1

    def _validate(self) -> None:
        self.losses.append(self.validation.mean_loss(self.network, _CHECKED))

    def _save(self, checkpoint: str) -> None:
        optimiser = self.optimiser.state_dict() if self.step < self.steps else None
        weights = {name: each.detach() for name, each in self.tuned.items()}
        content = {"step": self.step, "losses": self.losses, "optimiser": optimiser}
        write_checkpoint(checkpoint, content | {"weights": weights})

    def _resume(self, checkpoint: str) -> None:
        if saved := read_checkpoint(checkpoint):
            self.step, self.losses = saved["step"], saved["losses"]
            self.network.load_state_dict(saved["weights"], strict=False)
            if saved["optimiser"]:
                self.optimiser.load_state_dict(saved["optimiser"])
