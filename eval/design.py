"""The design of an experiment: which answers are predicted, and who is learnt from."""

from dataclasses import dataclass, fields, replace
from typing import Any, Literal, get_args

from ..graph.settings import Settings
from ..records.errors import InputError, unknown, whole_number

Protocol = Literal["next", "paper"]

_LEAST = {"cohort": 0, "folds": 2, "sample": 1, "repeats": 1, "max_targets": 1}
_MOST_REPEATS = 100


@dataclass(frozen=True)
class Design:
    """Each field is the command-line option of the same name. `None` means all."""

    protocol: Protocol = "next"
    cohort: int | None = None  # learn from only the first N training students
    folds: int = 5
    sample: int | None = None  # test students drawn in each repeat
    repeats: int = 1
    max_targets: int | None = None  # answers drawn in each repeat

    def __post_init__(self) -> None:
        if self.protocol not in get_args(Protocol):
            raise unknown("protocol", self.protocol, get_args(Protocol))
        for name, least in _LEAST.items():
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, whole_number(name, value, least))
        if self.repeats > _MOST_REPEATS:
            raise InputError(f"repeats can be {_MOST_REPEATS} at most, not {self.repeats}.")

    @property
    def sampling(self) -> "Design":
        """The part that decides the targets. Designs that share it can be compared in pairs."""
        return replace(self, cohort=None, folds=Design.folds)


def configured(options: dict[str, Any]) -> tuple[Design, Settings]:
    """Share keyword arguments between their owners. `temperature` goes into `llm_options`."""
    design, settings = ({part.name for part in fields(kind)} for kind in (Design, Settings))
    known = sorted({*design, *settings, "temperature"})
    for name in options.keys() - known:
        raise unknown("option", name, known)
    chosen = Settings(**{name: options[name] for name in settings & options.keys()})
    if options.get("temperature") is not None:
        calls = replace(chosen.llm_options, temperature=options["temperature"])
        chosen = replace(chosen, llm_options=calls)
    return Design(**{name: options[name] for name in design & options.keys()}), chosen
