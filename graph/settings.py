"""What a user can choose about a run."""

import os
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, cast, get_args

from .. import models
from ..llm import LLMOptions, LLMSpec
from ..models import Predictor
from ..nodes import Mode, Recipe
from ..nodes.tasks import DEFAULT_TASK, Task, TaskSpec, load_task
from ..records import Bank, InputError
from ..records.errors import unknown, whole_number
from ..retrieval import DEFAULT_EMBEDDER, SelectorSpec
from ..retrieval.server import OnServer

ModelSpec = str | os.PathLike[str] | Predictor[Any]

_MOST = {"shots": 4096, "peers": 100, "seed": 2**31 - 1}


@dataclass(frozen=True)
class Settings:
    """Each field is the command-line option of the same name. `None` lets the data decide."""

    task: TaskSpec = DEFAULT_TASK
    select: SelectorSpec = None
    shots: int | None = None
    mode: Mode | None = None
    recipe: Recipe = "grounded"
    model: ModelSpec = ""  # the task's; a name is fitted afresh, a file or an object is used as is
    llm: LLMSpec = None
    llm_options: LLMOptions = field(default_factory=LLMOptions)
    prompts: str | os.PathLike[str] | None = None
    language: str = "English"
    peers: int = 0
    embedder: str = DEFAULT_EMBEDDER
    chroma: str | None = None  # a Chroma server's URL, for the index
    seed: int = 0
    store: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "task", load_task(self.task))
        object.__setattr__(self, "model", self.model or self.task_type.model)
        if self.chroma is not None:
            object.__setattr__(self, "embedder", OnServer.at(self.embedder, self.chroma))
        if self.mode is not None and self.mode not in get_args(Mode):
            raise unknown("mode", self.mode, get_args(Mode))
        if self.recipe not in get_args(Recipe):
            raise unknown("recipe", self.recipe, get_args(Recipe))
        for name, most in _MOST.items():
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, whole_number(name, value, most=most))

    @property
    def task_type(self) -> Task[Any]:
        return cast(Task[Any], self.task)

    @classmethod
    def of(cls, options: dict[str, Any]) -> "Settings":
        known = [part.name for part in fields(cls)]
        for name in options.keys() - known:
            raise unknown("option", name, known)
        return cls(**options)


def fitted_model(spec: ModelSpec, task: TaskSpec = DEFAULT_TASK) -> Predictor[Any] | None:
    """The model that `spec` holds ready, or None if it names one that has yet to be fitted."""
    task = load_task(task)
    if isinstance(spec, Predictor):
        return task.accepted(spec)
    if isinstance(spec, str) and spec in task.predictor_names():
        return None
    path = Path(spec)
    if path.exists() or (":" not in path.name and (path.suffix or len(path.parts) > 1)):
        return task.accepted(models.load(path, task.predictors))
    task.predictor(str(spec))  # fails now, if it is going to
    return None


def mode_for(bank: Bank, wanted: Mode | None) -> Mode:
    """By default the richest mode that the exercises allow."""
    text = any(exercise.text for exercise in bank)
    if wanted == "moderate" and not text:
        raise InputError("The moderate mode needs exercise text. Give it with --exercises.")
    named = any(exercise.has_named_concepts for exercise in bank)
    return wanted or ("moderate" if text else "sparse" if named else "scant")
