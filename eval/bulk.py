"""Predictions with no LLM: the graph's selectors and models, on many targets at once."""

import hashlib
import math
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from ..graph.cluster import Workers
from ..models import Predictor
from ..nodes.tasks import Task
from ..records import Queries
from ..records.arrays import Ints
from ..records.progress import progress
from ..retrieval import Selector
from .cells import Cell
from .leaks import check_blind
from .parts import Parts
from .predictions import Forecast
from .split import Batch, Targets

ANSWERS_AT_ONCE = 500_000

Predicted = tuple[bytes, list[tuple[np.ndarray, float]]]  # the picks; values and seconds by model


@dataclass(frozen=True)
class _Job:
    """One batch, for every model that sees it the same way."""

    targets: Targets
    index: Ints
    task: Task[Any]
    shots: tuple[Selector, int] | None
    embedder: str
    models: list[Predictor[Any]]

    def __call__(self) -> Predicted:
        started, queries, picked = perf_counter(), self.targets.queries(self.index), b""
        if self.shots:
            picks = _picks(queries, *self.shots)
            queries, picked = queries.limited_to(picks), _unpadded(picks)
        picking, results = perf_counter() - started, []
        for model in self.models:
            model.embedder, started = self.embedder, perf_counter()
            values = self.task.predict(model, queries)
            results.append((values, picking + perf_counter() - started))
            check_blind(model.predict, queries, values, partial(self.task.predict, model))
        return picked, results


class Group:
    """Cells with the same view. Each is timed as if it had run alone.

    The batches don't depend on the workers, so neither does the rounding in any prediction.
    """

    def __init__(self, parts: Parts, cells: list[Cell], targets: Targets) -> None:
        self.parts, self.cells, self.targets = parts, cells, targets
        self.forecasts = [Forecast.blank(cell.task, targets, done=True) for cell in cells]
        self._shots, self._picked = cells[0].settings.shots, hashlib.sha256()
        self._folds: set[int] = set()
        size = math.ceil(ANSWERS_AT_ONCE / (min(self._shots or 0, int(targets.seen.max())) or 1))
        self.batches = parts.split.batches(cells[0].design, targets, size)

    def job(self, batch: Batch, workers: Workers) -> _Job:
        view, share, shots = self.cells[0], workers.share, None
        if self._shots is not None:
            shots = share(self.parts.selector(view, batch.repeat)), self._shots
        models = [share(self.parts.fitted(cell, batch.fold).model) for cell in self.cells]
        embedder = view.settings.embedder
        return _Job(share(self.targets), batch.index, share(view.task), shots, embedder, models)

    def record(self, batch: Batch, predicted: Predicted) -> None:
        self._picked.update(predicted[0])
        results = zip(self.cells, self.forecasts, predicted[1], strict=True)
        for cell, forecast, (values, seconds) in results:
            fitting = (
                0 if batch.fold in self._folds else self.parts.fitted(cell, batch.fold).seconds
            )
            forecast.values[batch.index] = values
            forecast.seconds += seconds + fitting
            forecast.shots = None if self._shots is None else self._picked.hexdigest()
        self._folds.add(batch.fold)


def predict_in_bulk(groups: list[Group], workers: Workers) -> None:
    """Fill in the groups' forecasts."""
    work = [(group, batch) for group in groups for batch in group.batches]
    results = workers.map(group.job(batch, workers) for group, batch in work)
    for (group, batch), result in zip(
        work, progress(results, "Predicting", len(work)), strict=True
    ):
        group.record(batch, result)


def _picks(queries: Queries, selector: Selector, count: int) -> Ints:
    def padded(alone: Queries) -> Ints:
        own = selector.pick(alone, count)
        return np.pad(own, [(0, 0), (0, max(picks.shape[1] - own.shape[1], 0))], constant_values=-1)

    picks = selector.pick(queries, count)
    check_blind(selector.pick, queries, picks, padded)
    return picks


def _unpadded(picks: Ints) -> bytes:
    """The same bytes for the same picks, however they are padded or batched."""
    ended = np.column_stack([picks, np.full(len(picks), -2)]).astype(np.int32)
    return ended[ended != -1].tobytes()
