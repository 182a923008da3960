"""An experiment is one way of predicting under one design. Lists in options make a grid of them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, fields, replace
from itertools import product
from math import prod
from typing import Any, TypedDict, TypeVar

import numpy as np

from ..graph.settings import GraphSpec, RecipeName, Settings, TraceOptions
from ..llm import LLMOptions, LLMSpec
from ..models import BASELINES
from ..nodes import Mode
from ..nodes.state import DEFAULT_SHOTS
from ..nodes.tasks import Task, TaskSpec, load_task
from ..nodes.tasks.predictors import ModelSpec, simplest_predictor
from ..records import InputError
from ..retrieval import SelectorSpec
from ..retrieval.registry import is_seeded
from ..utils.errors import unknown
from ..utils.output import FilePath
from .split import Design, ProtocolName

T = TypeVar("T")
Axis = T | Sequence[T]

LLM_ALONE = "llm"  # a row's `model`, where it scores the LLM's own prediction
NO_HISTORY_MODELS = ("majority", "exercise-mean", "option-frequency")  # so shots don't matter
NONE_IS_ALL = ("shots", "cohort", "sample", "max_targets")

_LLM_SETTINGS = ("mode", "recipe", "prompts", "language", "peers")
_DEFAULTS = Settings()
_MOST_EXPERIMENTS = 1000


class EvaluationOptions(TraceOptions, total=False):
    """The keywords of `evaluate` and `fit`: the fields of `Settings` and of `Design`."""

    protocol: ProtocolName
    cohort: int | None
    folds: int
    sample: int | None
    repeats: int
    max_targets: int | None
    temperature: float | None


class ComparisonOptions(TypedDict, total=False):
    """The keywords of `compare`: those of `evaluate`, where a list is an axis."""

    task: Axis[TaskSpec]
    graph: Axis[GraphSpec]
    recipe: Axis[RecipeName]
    select: Axis[SelectorSpec]
    shots: Axis[int | None]
    mode: Axis[Mode | None]
    model: Axis[ModelSpec]
    llm: Axis[LLMSpec]
    prompts: Axis[FilePath | None]
    language: Axis[str]
    peers: Axis[int]
    embedder: Axis[str]
    seed: Axis[int]
    protocol: Axis[ProtocolName]
    cohort: Axis[int | None]
    folds: Axis[int]
    sample: Axis[int | None]
    repeats: Axis[int]
    max_targets: Axis[int | None]
    temperature: Axis[float | None]
    llm_options: LLMOptions
    chroma: str | None
    store: bool


@dataclass(frozen=True)
class Experiment:
    """One way of predicting (`settings`), with the answers that it is scored on (`design`)."""

    design: Design
    settings: Settings

    @classmethod
    def of(cls, design: Design, settings: Settings, seed: int) -> "Experiment":
        """Resets each setting that can't change the predictions, so that duplicates are equal.

        `seed` replaces the settings' own where nothing random depends on it.
        """
        unused: dict[str, Any] = {}
        if not settings.has_llm:
            unused = {"llm": None, "llm_options": LLMOptions()}
            if settings.has_own_nodes:  # they may read any other setting
                unused |= {"recipe": None, "store": False}
            else:
                unused |= _unused_in_bulk(design, settings, seed)
        elif not settings.uses_model:  # the LLM sees the shots alone
            shots = DEFAULT_SHOTS if settings.shots is None else settings.shots
            unused = {"model": simplest_predictor(settings.task_type), "shots": shots}
        return cls(design, replace(settings, **unused))

    @property
    def task(self) -> Task[Any]:
        return self.settings.task_type

    @property
    def runs_graph(self) -> bool:
        """Whether the graph runs for each target. If not, the model predicts them in bulk."""
        return self.settings.has_llm or self.settings.has_own_nodes

    @property
    def blends(self) -> bool:
        """Whether it has both a model's probability and an LLM's."""
        return self.settings.has_llm and self.settings.uses_model

    def has_same_inputs_as(self, other: "Experiment") -> bool:
        """Whether both predict the same targets from the same answers."""
        return self._without_model() == other._without_model()

    def without_llm(self, seed: int, **changes: Any) -> "Experiment":
        """The same with no LLM, and with any other `changes` to its settings."""
        return Experiment.of(self.design, replace(self.settings, llm=None, **changes), seed)

    def baselines(self, seed: int, task: Task[Any] | None = None) -> list["Experiment"]:
        """The task's baselines, with no user's node. Those that read a history get its shots."""
        task = task or self.task
        if task.replace or task.after:
            task = copy(task)
            task.replace, task.after = {}, {}
        own = [predictor.name for predictor in task.predictors]
        return [
            Experiment(self.design, Settings(task, model=name, seed=seed))
            if name in NO_HISTORY_MODELS and name not in own
            else self.without_llm(seed, task=task, graph=None, model=name)
            for name in task.baselines
        ]

    def _without_model(self) -> "Experiment":
        draws = self.settings.shots is not None and is_seeded(self.settings.select)
        seed = self.settings.seed if draws else 0
        return Experiment(self.design, replace(self.settings, model="", seed=seed))


def _unused_in_bulk(design: Design, settings: Settings, seed: int) -> dict[str, Any]:
    """Neutral values for the settings that a model which predicts in bulk never reads."""
    unused = {name: getattr(_DEFAULTS, name) for name in _LLM_SETTINGS}
    unused["select"] = None if settings.shots is None else settings.select
    unfitted = settings.model == "evidence" and design.cohort == 0
    if (settings.model in BASELINES or unfitted) and not is_seeded(unused["select"]):
        unused["seed"] = seed
    return unused


def design_and_settings(options: Mapping[str, Any]) -> tuple[Design, Settings]:
    """Sort keyword arguments into the two. `temperature` goes into `llm_options`."""
    design, settings = ({part.name for part in fields(kind)} for kind in (Design, Settings))
    known = sorted({*design, *settings, "temperature"})
    for name in options.keys() - known:
        raise unknown("option", name, known)
    chosen = Settings(**{name: options[name] for name in settings & options.keys()})
    if options.get("temperature") is not None:
        calls = replace(chosen.llm_options, temperature=options["temperature"])
        chosen = replace(chosen, llm_options=calls)
    return Design(**{name: options[name] for name in design & options.keys()}), chosen


def grid(options: Mapping[str, Any]) -> tuple[list[Experiment], list[str]]:
    """An experiment for each distinct combination of values, and notes for the user."""
    axes, notes = {name: levels(name, value) for name, value in options.items()}, []
    # Each task and graph is loaded once, so that the experiments which share it can be equal.
    axes["task"] = [each and load_task(each) for each in axes.get("task", [None])]
    axes["graph"] = _labelled_apart(
        [Settings(graph=each).graph for each in axes.get("graph", [None])]
    )
    if len(axes.get("select", ())) > 1 and "shots" not in axes:
        axes["shots"] = [DEFAULT_SHOTS]
        notes.append(f"Selectors differ only under --shots, so {DEFAULT_SHOTS} shots are used.")
    if (size := prod(map(len, axes.values()))) > _MOST_EXPERIMENTS:
        raise InputError(f"This grid has {size:,} cells; the most is {_MOST_EXPERIMENTS:,}.")
    chosen = [
        design_and_settings(dict(zip(axes, each, strict=True))) for each in product(*axes.values())
    ]
    settings = [each for _, each in chosen]
    first = settings[0].task_type
    if other := next((s.task for s in settings if s.task_type.metrics != first.metrics), None):
        raise InputError(f"The tasks {first} and {other} have other metrics. Compare each apart.")
    if not any(each.has_llm for each in settings):
        for each in settings:
            each.check_llm()
    experiments = distinct(Experiment.of(*each, settings[0].seed) for each in chosen)
    return experiments, [*notes, *unused_option_notes(settings)]


def _labelled_apart(graphs: list[GraphSpec]) -> list[GraphSpec]:
    """Graphs with the same nodes have the same label, so later ones get a number."""
    found, counts = [], Counter[str]()
    for graph in dict.fromkeys(graphs):
        if graph is not None:
            counts[graph.label] += 1
            if (number := counts[graph.label]) > 1:
                graph = graph.copy()
                graph.source = f"{graph.label} ({number})"
        found.append(graph)
    return found


def levels(name: str, value: Any) -> list[Any]:
    """The values of an option that may be an axis."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if name == "llm_options" and isinstance(value, list | tuple):
        raise InputError("llm_options takes one value. `temperature` and `llm` can be lists.")
    found = list(value) if isinstance(value, list | tuple | range) else [value]
    if not found:
        raise InputError(f"{name} is an empty list.")
    return found


def distinct(experiments: Iterable[Experiment]) -> list[Experiment]:
    """Without repeats, in order. Settings can't be hashed, so this is no `dict.fromkeys`."""
    kept: list[Experiment] = []
    for each in experiments:
        if each not in kept:
            kept.append(each)
    return kept


def unused_option_notes(chosen: list[Settings]) -> list[str]:
    """A note for each option that the user set and that changes nothing."""
    if any(each.has_llm or each.has_own_nodes for each in chosen):
        return []
    notes = [
        f"--{name} changes nothing without --llm."
        for name in _LLM_SETTINGS
        if any(getattr(each, name) != getattr(_DEFAULTS, name) for each in chosen)
    ]
    if all(each.shots is None for each in chosen) and any(each.select for each in chosen):
        notes.append("--select changes nothing without --shots or --llm: all answers are used.")
    return notes
