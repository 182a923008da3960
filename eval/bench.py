"""Runs cells on one split: checks them all, says what they will cost, then predicts."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..graph.cluster import Workers, workers_at
from ..graph.cluster.portable import ON_THIS_MACHINE
from ..graph.estimate import Approval, Estimate
from ..graph.settings import mode_for
from ..nodes.tasks import Task
from ..records.arrays import Ints
from ..retrieval.selectors import Retrieval
from .bulk import Group, predict_in_bulk
from .cells import LLM_ALONE, Cell
from .design import Design
from .parts import Parts, model_name
from .predictions import Forecast
from .split import Split, Targets

if TYPE_CHECKING:
    from .asking import Asker


class Bench:
    def __init__(self, split: Split) -> None:
        self.split, self.parts = split, Parts(split)
        self._targets: dict[Design, Targets] = {}
        self._suited: set[Task[Any]] = set()

    def targets(self, design: Design) -> Targets:
        if design.sampling not in self._targets:
            self._targets[design.sampling] = Targets.draw(self.split.test, design, self.split.seed)
        return self._targets[design.sampling]

    def narrow(self, design: Design, index: Ints) -> None:
        """From now on, predict only these of a design's targets."""
        self._targets[design.sampling] = self.targets(design).take(index)

    def describe(self, cell: Cell) -> dict[str, Any]:
        """A cell's settings by name, None where one plays no part. Fails if one is unusable."""
        settings, asks = cell.settings, cell.asks_llm
        self.parts.ready(cell)
        self._check_logs(cell.task)
        chosen = (
            self.parts.selector(cell) if cell.runs_graph or settings.shots is not None else None
        )
        pipeline = self.asker.pipeline(cell) if asks else None
        of_llm = {
            "llm": pipeline and pipeline.chat and pipeline.chat.name,
            "recipe": settings.recipe,
            "mode": mode_for(self.split.test.bank, settings.mode),
            "prompts": pipeline and str(settings.prompts or "built-in"),
            "prompts_hash": pipeline and pipeline.prompts.digest,
            "language": settings.language,
            "peers": settings.peers,
            "temperature": settings.llm_options.temperature,
        }
        return {
            "task": cell.task.name,
            "model": LLM_ALONE if asks and not cell.blends else model_name(settings.model),
            "select": chosen and chosen.name,
            "shots": settings.shots,
            **(of_llm if asks else dict.fromkeys(of_llm)),
            "embedder": settings.embedder if isinstance(chosen, Retrieval) else None,
            "seed": settings.seed,
            **asdict(cell.design),
        }

    def run(
        self, cells: Sequence[Cell], approve: Approval | None = None, ray: str | None = None
    ) -> list[Forecast]:
        """A forecast for each cell. `ray` is the address of a cluster to use."""
        for cell in cells:
            self.describe(cell)
        with workers_at(ray) as workers:
            asking = [cell for cell in cells if cell.asks_llm]
            if asking and workers.remote:
                logging.getLogger(__name__).warning(ON_THIS_MACHINE)
            if approve:
                approve(*self._spending(asking))
            for each in (self.split.train, self.split.test, self.split):
                workers.share(each)
            self.parts.fit(self._fits(cells), workers)
            forecasts = self._predict(cells, workers)
        for cell, forecast in zip(cells, forecasts, strict=True):
            forecast.fit_stopped = self.parts.stopped(cell)
        return forecasts

    def _fits(self, cells: Sequence[Cell]) -> Iterator[tuple[Cell, int]]:
        """Each cell, with each fold that has a target."""
        for design in dict.fromkeys(cell.design for cell in cells):
            counts = np.bincount(self.split.folds(design)[self.targets(design).student])
            folds = np.flatnonzero(counts).tolist()
            yield from ((cell, fold) for cell in cells if cell.design == design for fold in folds)

    def _predict(self, cells: Sequence[Cell], workers: Workers) -> list[Forecast]:
        """Those with no LLM come first, as they cost nothing."""
        forecasts, groups = dict[int, Forecast](), list[Group]()
        for numbers in _by_view(cells):
            members = [cells[number] for number in numbers]
            groups.append(Group(self.parts, members, self.targets(members[0].design)))
            forecasts.update(zip(numbers, groups[-1].forecasts, strict=True))
        predict_in_bulk(groups, workers)
        running = [number for number, cell in enumerate(cells) if cell.runs_graph]
        for turn, number in enumerate(running, 1):
            cell, title = cells[number], f"Graph run {turn} of {len(running)}"
            forecasts[number] = self.asker.predict(cell, self.targets(cell.design), title, workers)
        return [forecasts[n] for n in range(len(cells))]

    def _check_logs(self, task: Task[Any]) -> None:
        if task not in self._suited:
            for log in dict.fromkeys([self.split.train, self.split.test]):
                task.check_log(log)
            self._suited.add(task)

    def _spending(self, cells: list[Cell]) -> tuple[Estimate, bool]:
        estimates = [self.asker.estimate(cell, self.targets(cell.design)) for cell in cells]
        chats = (self.asker.pipeline(cell).chat for cell in cells)
        return sum(estimates, Estimate()), any(chat and chat.remote for chat in chats)

    @cached_property
    def asker(self) -> "Asker":
        from .asking import Asker  # LangGraph loads only if it runs

        return Asker(self.parts)


def _by_view(cells: Sequence[Cell]) -> list[list[int]]:
    views, groups = [cell.view for cell in cells], dict[int, list[int]]()
    for number, cell in enumerate(cells):
        if not cell.runs_graph:
            groups.setdefault(views.index(views[number]), []).append(number)
    return list(groups.values())
