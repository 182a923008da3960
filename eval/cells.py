"""A cell: one way of predicting, less every setting that can't change its predictions."""

from dataclasses import dataclass, replace
from typing import Any

from ..graph.settings import Settings
from ..llm import LLMOptions
from ..models import BASELINES
from ..nodes.state import DEFAULT_SHOTS
from ..nodes.tasks import Task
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
        if not uses_llm(settings) and settings.task_type.has_own_nodes:  # they may read anything
            idle = {"llm": None, "llm_options": LLMOptions(), "recipe": "grounded", "store": False}
        elif not uses_llm(settings):
            idle = {name: getattr(_DEFAULTS, name) for name in _FOR_AN_LLM}
            idle |= {"llm": None, "llm_options": LLMOptions()}
            select = idle["select"] = None if settings.shots is None else settings.select
            unfitted = settings.model == "evidence" and design.cohort == 0
            if (settings.model in BASELINES or unfitted) and select in _NO_DRAW:
                idle["seed"] = seed
        elif settings.recipe != "grounded":  # it sees the shots alone, and asks no model
            shots = DEFAULT_SHOTS if settings.shots is None else settings.shots
            idle = {"model": settings.task_type.simplest, "shots": shots}
        return cls(design, replace(settings, **idle))

    @property
    def task(self) -> Task[Any]:
        return self.settings.task_type

    @property
    def runs_graph(self) -> bool:
        """Whether it can't be predicted in bulk."""
        return self.asks_llm or self.task.has_own_nodes

    @property
    def asks_llm(self) -> bool:
        return uses_llm(self.settings)

    @property
    def blends(self) -> bool:
        """Whether it has both a model's probability and an LLM's."""
        return self.asks_llm and self.settings.recipe == "grounded"

    @property
    def view(self) -> "Cell":
        """Cells with the same view see the same answers."""
        drawn = self.settings.shots is not None and self.settings.select not in _NO_DRAW
        idle = {"model": "", "seed": self.settings.seed * drawn}
        return Cell(self.design, replace(self.settings, **idle))

    def without_llm(self, model: Any, seed: int) -> "Cell":
        return Cell.of(self.design, replace(self.settings, llm=None, model=model), seed)

    def baselines(self, seed: int) -> list["Cell"]:
        """In the task's order, on the same shots unless they ignore the student."""
        task = self.task.without_own_nodes()
        plain = Cell(self.design, replace(self.settings, task=task))
        return [
            Cell(self.design, Settings(task, model=name, seed=seed))
            if name in task.blind
            else plain.without_llm(name, seed)
            for name in task.baselines
        ]


def uses_llm(settings: Settings) -> bool:
    return settings.llm is not None and settings.llm != "none"


def check_recipes(chosen: list[Settings]) -> None:
    for settings in chosen:
        if settings.recipe != "grounded" and not any(map(uses_llm, chosen)):
            raise InputError(f"The {settings.recipe} recipe needs an LLM. Try --llm local.")


def idle_notes(chosen: list[Settings]) -> list[str]:
    """Says so where the user set something that plays no part."""
    if any(uses_llm(each) or each.task_type.has_own_nodes for each in chosen):
        return []
    notes = [
        f"--{name} changes nothing without --llm."
        for name in _FOR_AN_LLM
        if any(getattr(each, name) != getattr(_DEFAULTS, name) for each in chosen)
    ]
    if all(each.shots is None for each in chosen) and any(each.select for each in chosen):
        notes.append("--select changes nothing without --shots or --llm: all answers are used.")
    return notes
