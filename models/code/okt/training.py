"""Training, in three stages. However often it is interrupted, the result is the same.

1. "base" fine-tunes the generator to write programs from their prompts.
2. "state" trains the estimator to predict the vector of a student's next program.
3. "steering" trains all that isn't frozen to write that program from the state.
"""

import math
import time
from collections.abc import Callable
from dataclasses import astuple, dataclass, field
from itertools import islice

import torch

from ....llm.local.checkpoint import Checkpoint
from ....records import InputError, Log
from ....records.folds import student_folds
from ....utils.arrays import Ints
from ....utils.progress import progress
from ...neural.runtime import best_device, seeded
from .checkpoints import checkpoint_name, read_checkpoint, write_checkpoint
from .examples import ProgramExamples, StateExamples, first_and_last, submitted
from .generator import PROMPT_POSITIONS, ProgramGenerator
from .networks import OKTNetwork
from .representation import TextRepresentation
from .settings import Settings

SAVE_EVERY = 60.0  # seconds
_VALIDATION_ONE_IN = 10  # students
_VALIDATIONS, _VALIDATION_EXAMPLES = 4, 256  # in each stage, besides one at its start
_WARM_UP = 0.05  # the share of a stage's steps over which the learning rate rises
_RETUNING = 0.2  # a part that is already trained goes on at this share of `base_rate`


@dataclass(frozen=True)
class TrainedOKT:
    """The result of `train`. It is not `finished` if a stage ran out of time."""

    representation: TextRepresentation
    network: OKTNetwork
    losses: dict[str, list[float]]  # on the validation students, by stage
    finished: bool = True


def train(
    cohort: Log, architecture: type[OKTNetwork], settings: Settings, seed: int, seconds: float
) -> TrainedOKT:
    """Run the three stages, each from its checkpoint if it has one.

    Args:
        cohort: The training students, with at least one program among them.
        architecture: The class of the network.
        settings: The hyperparameters.
        seed: The seed of the initial weights, the split and the order of batches.
        seconds: The most CPU time for each stage.
    """
    base, logs = _base_model(settings), validation_split(cohort, seed)
    texts = TextRepresentation.fit(logs[0], settings)
    identity: list[object] = [base.version, texts.tokenizer.definition]
    stages = _Stages(logs, texts, settings, seed, seconds, identity)
    with seeded(seed):
        generator = ProgramGenerator.pretrained(base, texts.tokenizer, settings)
    stages.fine_tune(OKTNetwork(generator, settings))
    if not architecture.tunes_generator:
        generator.freeze()
    with seeded(seed):
        network = architecture(generator, settings)
    stages.estimate(network)
    stages.steer(network)
    generator.freeze()
    return TrainedOKT(texts, network, stages.losses, stages.finished)


def validation_split(cohort: Log, seed: int) -> tuple[Log, Log]:
    """Training and validation students, of those with a program. A lone student is both."""
    authors = sorted(set(cohort.student[submitted(cohort)]), key=lambda code: cohort.students[code])
    cohort = cohort.of_students(authors)
    held_out = student_folds(cohort, _VALIDATION_ONE_IN, seed) == 0
    training = held_out if held_out.all() else ~held_out
    return cohort.of_students(training), cohort.of_students(held_out)


def _base_model(settings: Settings) -> Checkpoint:
    base = Checkpoint.find(str(settings.base))
    needed = max(settings.program_tokens + PROMPT_POSITIONS + 8, settings.prefix)  # 8 for padding
    if needed > base.positions:
        raise InputError(
            f"{base.source}: it has {base.positions} positions, and these settings need {needed}. "
            "Lower program_tokens or prefix."
        )
    return base


@dataclass(frozen=True)
class StagePlan:
    """The length and the learning rates of one stage."""

    title: str
    epochs: float
    steps: int  # at most
    rates: dict[str, float]  # by the part of the network, 0 to freeze it; "" for the rest
    seed: int


@dataclass
class _Stages:
    """The stages in turn. Each one's checkpoint is keyed by all that came before it."""

    logs: tuple[Log, Log]
    texts: TextRepresentation
    settings: Settings
    seed: int
    seconds: float
    identity: list[object]
    losses: dict[str, list[float]] = field(default_factory=dict)
    finished: bool = True

    def fine_tune(self, network: OKTNetwork) -> None:
        settings, title = self.settings, "Fine-tuning the base model"
        rates = {"generator": settings.base_rate}
        plan = StagePlan(title, settings.base_epochs, settings.base_steps, rates, self.seed)
        self._run("base", network, self._examples(first_and_last), plan, settings.of_base)

    def estimate(self, network: OKTNetwork) -> None:
        settings, title = self.settings, "Learning the knowledge state"
        rates = {"estimator": settings.state_rate}
        plan = StagePlan(title, settings.state_epochs, settings.state_steps, rates, self.seed)
        key = type(network).__name__, settings.window, astuple(plan)[1:]
        self._run("state", network, self._examples(submitted, StateExamples), plan, key)

    def steer(self, network: OKTNetwork) -> None:
        settings, retuning_rate = self.settings, self.settings.base_rate * _RETUNING
        rates = {
            "": settings.rate,
            "estimator": retuning_rate,
            "generator": retuning_rate if network.tunes_generator else 0,
        }
        plan = StagePlan(
            "Steering the generator", settings.epochs, settings.steps, rates, self.seed
        )
        self._run("steering", network, self._examples(submitted), plan, astuple(settings)[1:])

    def _examples(
        self, rows: Callable[[Log], Ints], kind: type[ProgramExamples] = ProgramExamples
    ) -> list[ProgramExamples]:
        return [kind(log, rows(log), self.texts, self.settings, best_device()) for log in self.logs]

    def _run(
        self,
        stage: str,
        network: OKTNetwork,
        examples: list[ProgramExamples],
        plan: StagePlan,
        key: object,
    ) -> None:
        trainer = StageTrainer(network.to(best_device()), examples[0], examples[1], plan)
        self.identity += [*(each.digest() for each in examples), key, self.seed]
        self.finished &= trainer.run(checkpoint_name(*self.identity), self.seconds)
        self.identity.append(trainer.step)
        self.losses[stage] = trainer.losses


class StageTrainer:
    """AdamW on the examples' loss, at a learning rate that warms up and then decays linearly.

    Args:
        network: The network to train, in place.
        training: The examples to learn from.
        validation: The examples whose loss is recorded.
        plan: The stage's plan.
    """

    def __init__(
        self,
        network: OKTNetwork,
        training: ProgramExamples,
        validation: ProgramExamples,
        plan: StagePlan,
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
            validations_due = self.step * _VALIDATIONS // self.steps
            self._step(batch)
            if self.step * _VALIDATIONS // self.steps > validations_due:
                self._validate()
            out_of_time = time.process_time() > deadline
            if out_of_time or self.step == self.steps or time.monotonic() - saved >= SAVE_EVERY:
                self._save(checkpoint)
                saved = time.monotonic()
            if out_of_time:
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
        self.losses.append(self.validation.mean_loss(self.network, _VALIDATION_EXAMPLES))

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
