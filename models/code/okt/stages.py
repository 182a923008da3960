"""Fitting: first the base model learns the cohort's code, then a knowledge state steers it."""

from collections.abc import Callable
from dataclasses import astuple, dataclass

from ....llm.checkpoint import Checkpoint
from ....records import InputError, Log
from ....records.arrays import Ints
from ....records.folds import student_folds
from ...neural.runtime import best_device, seeded
from .checkpoints import checkpoint_path
from .examples import Examples, first_and_last, submitted
from .generator import SLOTS, Generator
from .networks import Network
from .settings import Settings
from .training import Plan, Trainer
from .vectors import Representation

_HELD_OUT = 10  # one student in this many validates
_RETUNING = 0.2  # of the base's rate, where the generator goes on learning


@dataclass(frozen=True)
class Fitted:
    representation: Representation
    network: Network
    losses: dict[str, list[float]]  # on the validation students, for "base" and "state"
    finished: bool = True


def train(
    cohort: Log, kind: type[Network], settings: Settings, seed: int, seconds: float
) -> Fitted:
    """`seconds` limits each stage's CPU time. The cohort has at least one program."""
    base, device = _base(settings), best_device()
    logs = split(cohort, seed)
    texts = Representation.learn(logs[0], settings)

    def trainer(network: Network, rows: Callable[[Log], Ints], plan: Plan) -> Trainer:
        examples = [Examples(log, rows(log), texts, settings, device) for log in logs]
        return Trainer(network.to(device), examples[0], examples[1], plan)

    with seeded(seed):
        generator = Generator.pretrained(base, texts.vocabulary, settings)
    lengths, rate = (settings.base_epochs, settings.base_steps), settings.base_rate
    plan = Plan("Fine-tuning the base model", *lengths, rate, rate, seed)
    first = trainer(Network(generator, settings), first_and_last, plan)
    data = [texts.vocabulary.definition, first.training.digest(), first.validation.digest()]
    identity = [base.version, *data, settings.of_base, seed]
    finished = first.run(checkpoint_path(*identity), seconds)

    if not kind.tunes_generator:
        generator.freeze()
    with seeded(seed):
        network = kind(generator, settings)
    lengths = settings.epochs, settings.steps
    plan = Plan("Learning the knowledge state", *lengths, rate * _RETUNING, settings.rate, seed)
    second = trainer(network, submitted, plan)
    data = [second.training.digest(), second.validation.digest()]
    identity += [first.step, kind.__name__, *data, astuple(settings)[1:]]
    finished &= second.run(checkpoint_path(*identity), seconds)
    generator.freeze()
    return Fitted(texts, network, {"base": first.losses, "state": second.losses}, finished)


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
