"""Fitting: the base model learns the code, an estimator the state, and then the state steers."""

from collections.abc import Callable
from dataclasses import astuple, dataclass, field

from ....llm.local.checkpoint import Checkpoint
from ....records import InputError, Log
from ....records.arrays import Ints
from ....records.folds import student_folds
from ...neural.runtime import best_device, seeded
from .checkpoints import checkpoint_name
from .examples import Examples, Sketches, first_and_last, submitted
from .generator import SLOTS, Generator
from .networks import Network
from .representation import Representation
from .settings import Settings
from .training import Plan, Trainer

_HELD_OUT = 10  # one student in this many validates
_RETUNING = 0.2  # of the base's rate, for a part that goes on learning


@dataclass(frozen=True)
class Fitted:
    representation: Representation
    network: Network
    losses: dict[str, list[float]]  # on the validation students, by stage
    finished: bool = True


def train(
    cohort: Log, kind: type[Network], settings: Settings, seed: int, seconds: float
) -> Fitted:
    """`seconds` limits each stage's CPU time. The cohort has at least one program."""
    base, logs = _base(settings), split(cohort, seed)
    texts = Representation.learn(logs[0], settings)
    identity: list[object] = [base.version, texts.vocabulary.definition]
    course = _Course(logs, texts, settings, seed, seconds, identity)
    with seeded(seed):
        generator = Generator.pretrained(base, texts.vocabulary, settings)
    course.fine_tune(Network(generator, settings))
    if not kind.tunes_generator:
        generator.freeze()
    with seeded(seed):
        network = kind(generator, settings)
    course.estimate(network)
    course.steer(network)
    generator.freeze()
    return Fitted(texts, network, course.losses, course.finished)


@dataclass
class _Course:
    """The stages in turn. Each one's checkpoint is keyed by all that came before it."""

    logs: tuple[Log, Log]
    texts: Representation
    settings: Settings
    seed: int
    seconds: float
    identity: list[object]
    losses: dict[str, list[float]] = field(default_factory=dict)
    finished: bool = True

    def fine_tune(self, network: Network) -> None:
        settings, title = self.settings, "Fine-tuning the base model"
        rates = {"generator": settings.base_rate}
        plan = Plan(title, settings.base_epochs, settings.base_steps, rates, self.seed)
        self._run("base", network, self._examples(first_and_last), plan, settings.of_base)

    def estimate(self, network: Network) -> None:
        settings, title = self.settings, "Learning the knowledge state"
        rates = {"estimator": settings.state_rate}
        plan = Plan(title, settings.state_epochs, settings.state_steps, rates, self.seed)
        key = type(network).__name__, settings.window, astuple(plan)[1:]
        self._run("state", network, self._examples(submitted, Sketches), plan, key)

    def steer(self, network: Network) -> None:
        settings, gentle = self.settings, self.settings.base_rate * _RETUNING
        rates = {
            "": settings.rate,
            "estimator": gentle,
            "generator": gentle * network.tunes_generator,
        }
        plan = Plan("Steering the generator", settings.epochs, settings.steps, rates, self.seed)
        self._run("steering", network, self._examples(submitted), plan, astuple(settings)[1:])

    def _examples(
        self, rows: Callable[[Log], Ints], kind: type[Examples] = Examples
    ) -> list[Examples]:
        return [kind(log, rows(log), self.texts, self.settings, best_device()) for log in self.logs]

    def _run(
        self, stage: str, network: Network, examples: list[Examples], plan: Plan, key: object
    ) -> None:
        trainer = Trainer(network.to(best_device()), examples[0], examples[1], plan)
        self.identity += [*(each.digest() for each in examples), key, self.seed]
        self.finished &= trainer.run(checkpoint_name(*self.identity), self.seconds)
        self.identity.append(trainer.step)
        self.losses[stage] = trainer.losses


def split(cohort: Log, seed: int) -> tuple[Log, Log]:
    """Training and validation students, of those with a program. A lone student is both."""
    authors = sorted(set(cohort.student[submitted(cohort)]), key=lambda code: cohort.students[code])
    cohort = cohort.of_students(authors)
    held_out = student_folds(cohort, _HELD_OUT, seed) == 0
    training = held_out if held_out.all() else ~held_out
    return cohort.of_students(training), cohort.of_students(held_out)


def _base(settings: Settings) -> Checkpoint:
    base = Checkpoint.find(str(settings.base))
    needed = max(settings.program_tokens + SLOTS + 8, settings.prefix)  # 8 for padding
    if needed > base.positions:
        raise InputError(
            f"{base.source}: it has {base.positions} positions, and these settings need {needed}. "
            "Lower program_tokens or prefix."
        )
    return base
