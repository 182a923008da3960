"""What can be set about open-ended knowledge tracing."""

from dataclasses import dataclass, fields

from ....records import InputError

_LEAST = {"vocabulary": 257, "program_tokens": 8, "width": 4}  # a vocabulary holds every byte
_MOST = {"vocabulary": 8192, "prefix": 512, "width": 1024, "window": 1024, "batch": 1024}
HEADS = 4  # of the encoder's attention


@dataclass(frozen=True)
class Settings:
    base: str = "distilbert/distilgpt2"  # a GPT-2 model: a hub name or a folder
    vocabulary: int = 2000  # tokens, learnt from the cohort's code
    program_tokens: int = 192  # a longer program is cut
    width: int = 128  # of a text's vector, and of the knowledge state
    batch: int = 8  # programs
    base_epochs: float = 3.0
    base_steps: int = 1400  # at most
    base_rate: float = 4e-4
    state_epochs: float = 4.0
    state_steps: int = 2000  # at most
    state_rate: float = 2e-3
    prefix: int = 5  # vectors, the knowledge state included
    window: int = 32  # the latest submissions, from which the state is estimated
    epochs: float = 2.0
    steps: int = 600  # at most
    rate: float = 3e-3

    def __post_init__(self) -> None:
        for name, kind in ((field.name, field.type) for field in fields(self)[1:]):
            value, least, most = getattr(self, name), _LEAST.get(name, 1), _MOST.get(name, 10**9)
            if kind is int and not (type(value) is int and least <= value <= most):
                raise _refusal(name, value, f"a whole number from {least} to {most:,}")
            if kind is float and not (type(value) in (int, float) and 0 < value <= most):
                raise _refusal(name, value, "a number above 0")
        if self.width % HEADS:
            raise _refusal("width", self.width, f"a multiple of {HEADS}")

    @property
    def of_base(self) -> tuple[object, ...]:
        """Those that the fine-tuned base depends on. Runs that agree on them share it."""
        sizes = self.vocabulary, self.program_tokens, self.width, self.batch
        return *sizes, float(self.base_epochs), self.base_steps, self.base_rate


def _refusal(name: str, value: object, expected: str) -> InputError:
    return InputError(f"the okt setting {name} is {value!r}, but has to be {expected}.")
