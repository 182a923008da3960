"""A cell: one way of predicting, less every setting that can't change its predictions."""

from dataclasses import dataclass, replace
from typing import Any

from ..graph.settings import Settings
from ..llm import LLMOptions
from ..models import BASELINES
from ..nodes.state import DEFAULT_SHOTS
from ..records import InputError
from .design import Design

LLM_ALONE = "llm"  # what a table calls the model where an LLM's probability stands by itself

_FOR_AN_LLM = ("mode", "recipe", "prompts", "language", "peers")
_DEFAULTS = Settings()
_NO_DRAW = (None, "first", "recent", "similar", "retrieval")


@dataclass(frozen=True)
class Cell:
    design: Design
    settings: Settings

    @classmethod
    def of(cls, design: Design, settings: Settings, seed: int) -> "Cell":
        """Two cells that must predict alike come out equal. `seed` stands in for an idle one."""
        idle: dict[str, Any] = {}
        if not uses_llm(settings):
            idle = {name: getattr(_DEFAULTS, name) for name in _FOR_AN_LLM}
            idle |= {"llm": None, "llm_options": LLMOptions()}
            select = idle["select"] = None if settings.shots is None else settings.select
            unfitted = settings.model == "evidence" and design.cohort == 0
            if (settings.model in BASELINES or unfitted) and select in _NO_DRAW:
                idle["seed"] = seed
        elif settings.recipe != "grounded":  # it sees the shots alone, and asks no model
            shots = DEFAULT_SHOTS if settings.shots is None else settings.shots
            idle = {"model": "majority", "shots": shots}
        return cls(design, replace(settings, **idle))

    @property
    def asks_llm(self) -> bool:
        return uses_llm(self.settings)

    @property
    def blends(self) -> bool:
        """Whether it has both a model's probability and an LLM's."""
        return self.asks_llm and self.settings.recipe == "grounded"

    @property
    def view(self) -> "Cell":
        """The mean of this cell's shots. Cells with the same view see the same answers."""
        return self.without_llm("mean-of-shots", self.settings.seed)

    def without_llm(self, model: Any, seed: int) -> "Cell":
        return Cell.of(self.design, replace(self.settings, llm=None, model=model), seed)

    def baselines(self, seed: int) -> list["Cell"]:
        """In the order of `BASELINES`. Only the mean of the shots depends on the shots."""
        blind = [Cell(self.design, Settings(model=name, seed=seed)) for name in BASELINES[:2]]
        return [*blind, self.without_llm("mean-of-shots", seed)]


def uses_llm(settings: Settings) -> bool:
    return settings.llm is not None and settings.llm != "none"


def check_recipes(chosen: list[Settings]) -> None:
    for settings in chosen:
        if settings.recipe != "grounded" and not any(map(uses_llm, chosen)):
            raise InputError(f"The {settings.recipe} recipe needs an LLM. Try --llm local.")


def idle_notes(chosen: list[Settings]) -> list[str]:
    """Says so where the user set something that plays no part."""
    if any(map(uses_llm, chosen)):
        return []
    notes = [
        f"--{name} changes nothing without --llm."
        for name in _FOR_AN_LLM
        if any(getattr(each, name) != getattr(_DEFAULTS, name) for each in chosen)
    ]
    if all(each.shots is None for each in chosen) and any(each.select for each in chosen):
        notes.append("--select changes nothing without --shots or --llm: all answers are used.")
    return notes
