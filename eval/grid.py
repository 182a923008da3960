"""From options that hold lists to the cells of a grid."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

import numpy as np

from ..nodes.state import DEFAULT_SHOTS
from ..nodes.tasks import DEFAULT_TASK, Task, TaskSpec, load_task
from ..records import InputError
from .cells import Cell, check_recipes, idle_notes
from .design import configured

_MOST_CELLS = 1000


@dataclass(frozen=True)
class Grid:
    cells: list[Cell]
    notes: list[str]

    @classmethod
    def of(cls, options: dict[str, Any]) -> "Grid":
        """Every combination, in the order given, less those that repeat an earlier one."""
        axes, notes = {name: levels(name, value) for name, value in options.items()}, []
        axes["task"] = _comparable(axes.get("task", [DEFAULT_TASK]))
        if len(axes.get("select", ())) > 1 and "shots" not in axes:
            axes["shots"] = [DEFAULT_SHOTS]
            notes.append(f"Selectors differ only under --shots, so {DEFAULT_SHOTS} shots are used.")
        if (size := prod(map(len, axes.values()))) > _MOST_CELLS:
            raise InputError(f"This grid has {size:,} cells; the most is {_MOST_CELLS:,}.")
        chosen = [
            configured(dict(zip(axes, each, strict=True))) for each in product(*axes.values())
        ]
        settings = [each for _, each in chosen]
        check_recipes(settings)
        cells = distinct(Cell.of(*each, settings[0].seed) for each in chosen)
        return cls(cells, [*notes, *idle_notes(settings)])

    @property
    def seed(self) -> int:
        """The first seed draws the folds and the targets, so that every cell has the same."""
        return self.cells[0].settings.seed


def _comparable(specs: list[TaskSpec]) -> list[Task[Any]]:
    """Each task is loaded once, so that its cells are equal."""
    first, *others = map(load_task, specs)
    if other := next((each for each in others if each.metrics != first.metrics), None):
        raise InputError(f"The tasks {first} and {other} have other metrics. Compare each apart.")
    return [first, *others]


def levels(name: str, value: Any) -> list[Any]:
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if name == "llm_options" and isinstance(value, list | tuple):
        raise InputError("llm_options takes one value. `temperature` and `llm` can be lists.")
    found = list(value) if isinstance(value, list | tuple | range) else [value]
    if not found:
        raise InputError(f"{name} is an empty list.")
    return found


def distinct(cells: Iterable[Cell]) -> list[Cell]:
    kept: list[Cell] = []
    for cell in cells:
        if cell not in kept:
            kept.append(cell)
    return kept
