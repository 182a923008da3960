"""A comparison before it runs: its grid and its rows. A replay finds its row the same way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..records import LogSource, Source
from .bench import Bench
from .cells import Cell
from .grid import Grid, distinct, levels
from .paper import paper_grids
from .rows import Row, planned_rows
from .split import Split


@dataclass(frozen=True)
class Plan:
    bench: Bench
    rows: list[Row]
    notes: list[str]
    exhibits: dict[str, list[Cell]]  # the paper's, if they were asked for

    @classmethod
    def of(
        cls,
        sources: tuple[LogSource, LogSource | None, Source | None],
        options: dict[str, Any],
        paper: bool,
        external: Sequence[str],
    ) -> "Plan":
        """`sources` are the log, the test log and the exercises."""
        grid = None if paper else Grid.of(options)  # fails before anything is read
        bench = Bench(Split.read(*sources, levels("seed", options.get("seed", 0))[0]))
        exhibits = paper_grids(options, bench.split.test.bank) if paper else {}
        grid = grid or Grid(distinct(cell for each in exhibits.values() for cell in each), [])
        bench.parts.check_selectors(grid.cells[0].task, levels("select", options.get("select")))
        return cls(bench, planned_rows(bench, grid, list(external)), grid.notes, exhibits)
