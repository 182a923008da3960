"""Predictions with no LLM: the graph's selectors and models, on many targets at once."""

import hashlib
import math
from time import perf_counter

import numpy as np

from ..records.arrays import Ints
from ..records.progress import progress
from .cells import Cell
from .forecast import Forecast
from .parts import Parts
from .targets import Targets

ANSWERS_AT_ONCE = 500_000


def predict_in_bulk(
    parts: Parts, cells: list[Cell], targets: Targets, quiet: bool
) -> list[Forecast]:
    """For cells with the same view. Each is timed as if it had run alone."""
    view, shots = cells[0], cells[0].settings.shots
    forecasts = [Forecast.blank(cell.task, targets, done=True) for cell in cells]
    size = math.ceil(ANSWERS_AT_ONCE / (min(shots or 0, int(targets.seen.max())) or 1))
    picked, folds = hashlib.sha256(), set[int]()
    batches = parts.split.batches(view.design, targets, size)
    for batch in batches if quiet else progress(batches, "Predicting"):
        started, queries = perf_counter(), targets.queries(batch.index)
        if shots is not None:
            picks = parts.selector(view, batch.repeat).pick(queries, shots)
            queries = queries.limited_to(picks)
            picked.update(_unpadded(picks))
        picking = perf_counter() - started
        for cell, forecast in zip(cells, forecasts, strict=True):
            fitted, started = parts.fitted(cell, batch.fold), perf_counter()
            forecast.values[batch.index] = cell.task.predict(fitted.model, queries)
            forecast.seconds += picking + perf_counter() - started
            forecast.seconds += 0 if batch.fold in folds else fitted.seconds
        folds.add(batch.fold)
    for forecast in forecasts:
        forecast.shots = None if shots is None else picked.hexdigest()
    return forecasts


def _unpadded(picks: Ints) -> bytes:
    """The same bytes for the same picks, however they are padded or batched."""
    ended = np.column_stack([picks, np.full(len(picks), -2)]).astype(np.int32)
    return ended[ended != -1].tobytes()
