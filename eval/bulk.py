"""Predictions with no LLM: the graph's selectors and models, on many targets at once."""

import hashlib
import math
from time import perf_counter

import numpy as np

from ..models import Predictor
from ..records import InputError, Queries
from ..records.arrays import Floats, Ints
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
    forecasts = [Forecast.blank(targets, done=True) for _ in cells]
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
            forecast.p[batch.index] = _checked(fitted.model, queries)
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


def _checked(model: Predictor, queries: Queries) -> Floats:
    p = np.asarray(model.predict(queries), dtype=float)
    if p.shape != (len(queries),) or not ((p >= 0) & (p <= 1)).all():
        raise InputError(f"The model {model.name} must give each query a probability from 0 to 1.")
    return p
