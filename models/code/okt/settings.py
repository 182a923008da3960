"""The hyperparameters of open-ended knowledge tracing."""

from dataclasses import dataclass, fields

from ....records import InputError

_MINIMA = {"vocabulary": 257, "program_tokens": 8, "width": 4}  # a vocabulary holds every byte
_MAXIMA = {"vocabulary": 8192, "prefix": 512, "width": 1024, "window": 1024, "batch": 1024}
HEADS = 4  # of the encoder's attention


@dataclass(frozen=True)
class Settings:
    """Each stage of training ends at its number of epochs or of steps, whichever comes first.

    Attributes:
        base: A GPT-2 model, as a hub name or a folder.
        vocabulary: The number of tokens to learn from the cohort's code.
        program_tokens: The most tokens of a program. A longer one is cut.
        width: The size of a text's vector, and of the knowledge state.
        batch: The number of programs in a batch.
        base_epochs, base_steps, base_rate: The limits and learning rate of fine-tuning the base.
        state_epochs, state_steps, state_rate: The same for training the state's estimator.
        prefix: The number of vectors in the prefix, the knowledge state included.
        window: How many of the latest submissions the state is estimated from.
        epochs, steps, rate: The limits and learning rate of the last stage, steering.

    Raises:
        InputError: A value is out of its range.

    Example:
        >>> Settings(base="openai-community/gpt2", prefix=20).prefix
        20
    """

    base: str = "distilbert/distilgpt2"
    vocabulary: int = 2000
    program_tokens: int = 192
    width: int = 128
    batch: int = 8
    base_epochs: float = 3.0
    base_steps: int = 1400
    base_rate: float = 4e-4
    state_epochs: float = 4.0
    state_steps: int = 2000
    state_rate: float = 2e-3
    prefix: int = 5
    window: int = 32
    epochs: float = 2.0
    steps: int = 600
    rate: float = 3e-3

    def __post_init__(self) -> None:
        for name, kind in ((field.name, field.type) for field in fields(self)[1:]):
            value, least, most = getattr(self, name), _MINIMA.get(name, 1), _MAXIMA.get(name, 10**9)
            if kind is int and not (type(value) is int and least <= value <= most):
                raise _invalid(name, value, f"a whole number from {least} to {most:,}")
            if kind is float and not (type(value) in (int, float) and 0 < value <= most):
                raise _invalid(name, value, "a number above 0")
        if self.width % HEADS:
            raise _invalid("width", self.width, f"a multiple of {HEADS}")

    @property
    def of_base(self) -> tuple[object, ...]:
        """The settings that the fine-tuned base depends on. Fits that agree on them share it."""
        sizes = self.vocabulary, self.program_tokens, self.width, self.batch
        return *sizes, float(self.base_epochs), self.base_steps, self.base_rate


def _invalid(name: str, value: object, expected: str) -> InputError:
    return InputError(f"the okt setting {name} is {value!r}, but has to be {expected}.")
