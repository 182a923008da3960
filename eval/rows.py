"""The rows of a comparison: what each holds, before and after the cells have run."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ..nodes.tasks import Task
from ..records.arrays import Mask
from .bench import Bench
from .cells import LLM_ALONE, Cell
from .design import Design
from .grid import Grid, distinct
from .predictions import Forecast, Usage
from .statistics import Score

Kind = Literal["cell", "llm-alone", "mean", "external", "baseline"]


@dataclass(eq=False)
class Row:
    """One cell, the mean of cells that differ only in their seed, or another tool's predictions."""

    kind: Kind
    settings: dict[str, Any]
    design: Design
    seed: int  # of the resamples
    cells: list[Cell] = field(default_factory=list)
    forecasts: list[Forecast] = field(default_factory=list)
    alone: bool = False  # whether it takes the LLM's own probability from a blend

    def fill(self, cells: list[Cell], forecasts: list[Forecast]) -> None:
        own = (forecasts[cells.index(cell)] for cell in self.cells)
        self.forecasts += [each.llm_alone() if self.alone else each for each in own]

    @property
    def task(self) -> Task[Any]:
        return self.forecasts[0].task

    @cached_property
    def done(self) -> Mask:
        return np.all([each.done for each in self.forecasts], axis=0)

    @cached_property
    def score(self) -> Score:
        return Score.mean([each.score(self.seed, self.done) for each in self.forecasts])

    def score_on(self, among: Mask) -> Score:
        if np.array_equal(among, self.done):
            return self.score
        return Score.mean([each.score(self.seed, among) for each in self.forecasts])

    @property
    def total(self) -> Forecast:
        """The costs and failures of all of its forecasts."""
        first, forecasts = self.forecasts[0], self.forecasts
        usage = sum((each.usage for each in forecasts), Usage())
        stopped = next((each.stopped for each in forecasts if each.stopped), None)
        fit_stopped = next((each.fit_stopped for each in forecasts if each.fit_stopped), None)
        seconds = sum(each.seconds for each in forecasts)
        return replace(
            first, usage=usage, stopped=stopped, fit_stopped=fit_stopped, seconds=seconds
        )


def planned_rows(bench: Bench, grid: Grid, external: list[str]) -> list[Row]:
    """The cells asked for, their means over seeds, other tools, then the baselines."""
    rows, seed = [], grid.seed
    for cell in grid.cells:
        rows.append(Row("cell", bench.describe(cell), cell.design, seed, [cell]))
        if cell.blends:
            settings = rows[-1].settings | {"model": LLM_ALONE}
            rows.append(Row("llm-alone", settings, cell.design, seed, [cell], alone=True))
    rows += _means(rows)
    design = grid.cells[0].design
    unset = dict.fromkeys(rows[0].settings) | asdict(design.sampling)
    rows += [Row("external", unset | {"model": name}, design, seed) for name in external]
    for cell in _baselines(grid):
        rows.append(Row("baseline", bench.describe(cell), cell.design, seed, [cell]))
    return rows


def _means(rows: list[Row]) -> list[Row]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(repr(row.settings | {"seed": None}), []).append(row)
    return [
        replace(
            group[0],
            kind="mean",
            settings=group[0].settings | {"seed": "mean"},
            cells=[row.cells[0] for row in group],
            forecasts=[],
        )
        for group in groups.values()
        if len({row.settings["seed"] for row in group}) > 1
    ]


def _baselines(grid: Grid) -> list[Cell]:
    """With the model by itself, wherever an LLM is blended into it."""
    blended = (cell for cell in grid.cells if cell.blends)
    unaided = [cell.without_llm(cell.settings.model, grid.seed) for cell in blended]
    first = grid.cells[0].task  # tasks that are compared share its baselines
    alike = (Cell(cell.design, replace(cell.settings, task=first)) for cell in grid.cells)
    by_name = zip(*(cell.baselines(grid.seed) for cell in alike), strict=True)
    every = distinct([*unaided, *(cell for same in by_name for cell in same)])
    return [cell for cell in every if cell not in grid.cells]
