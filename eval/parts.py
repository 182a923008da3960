"""The selectors and models that cells name. Each is made once, and shared."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, partial
from time import perf_counter
from typing import Any

from ..graph.cluster import Workers
from ..graph.settings import ModelSpec, fitted_model
from ..llm import LLMOptions
from ..models import Predictor
from ..nodes.tasks import Task
from ..records import InputError, Log
from ..records.arrays import Ints
from ..records.progress import progress
from ..retrieval import DEFAULT_EMBEDDER, Selector, SelectorSpec
from .cells import Cell
from .split import Split


@dataclass(frozen=True)
class Fitted:
    model: Predictor[Any]
    seconds: float = 0


class Parts:
    def __init__(self, split: Split) -> None:
        self.split = split
        self._learners = cache(split.learners)
        self._selectors: dict[object, Selector] = {}
        self._ready: dict[object, Predictor[Any] | None] = {}
        self._fitted: dict[object, Fitted] = {}

    def selector(self, cell: Cell, repeat: int = 0) -> Selector:
        spec, embedder = cell.settings.select, cell.settings.embedder
        # Each repeat draws its own shots; the others share what they have embedded.
        seed = LLMOptions(seed=cell.settings.seed, repeat=repeat).sampling_seed
        named = spec if isinstance(spec, str) else id(spec)
        key = (type(cell.task), named, embedder, spec == "random" and seed)
        if key not in self._selectors:
            self._selectors[key] = cell.task.selector(spec, self.split.test.bank, seed, embedder)
        return self._selectors[key]

    def check_selectors(self, task: Task[Any], specs: Iterable[SelectorSpec]) -> None:
        """A wrong name is an error even where no shots are picked."""
        for spec in filter(None, specs):
            task.selector(spec, self.split.test.bank, 0, DEFAULT_EMBEDDER)

    def ready(self, cell: Cell) -> Predictor[Any] | None:
        """The cell's model if it came fitted, once it is clear that it may be tested."""
        spec = cell.settings.model
        if (key := (type(cell.task), spec)) not in self._ready:
            self._ready[key] = model = fitted_model(spec, cell.task)
            if model is not None and (known := int((model.learnt_from(self.split.test) > 0).sum())):
                raise InputError(
                    f"{model_name(spec)}: this model was fitted on {known:,} of the students in "
                    f"{self.split.test.source}, so it can't be scored on them. Test it on other "
                    "students, or name a model to fit afresh."
                )
        if self._ready[key] is not None and cell.design.cohort is not None:
            raise InputError(f"{model_name(spec)}: it is fitted already, so --cohort can't apply.")
        return self._ready[key]

    def fit(self, wanted: Iterable[tuple[Cell, int]], workers: Workers) -> None:
        """Make each fit that these cells' folds still lack."""
        keyed = {self._key(*each): each for each in wanted if self.ready(each[0]) is None}
        if new := {key: each for key, each in keyed.items() if key not in self._fitted}:
            jobs = [self._fit_job(*each) for each in new.values()]
            fitted = workers.fit(jobs, len(self.split.train))
            self._fitted.update(zip(new, progress(fitted, "Fitting", len(new)), strict=True))

    def fitted(self, cell: Cell, fold: int) -> Fitted:
        self.fit([(cell, fold)], Workers())
        ready = self.ready(cell)
        fitted = self._fitted[self._key(cell, fold)] if ready is None else Fitted(ready)
        fitted.model.embedder = cell.settings.embedder
        return fitted

    def stopped(self, cell: Cell) -> str | None:
        """Why any fit that the cell has used ended before it was done."""
        folds = set(self.split.folds(cell.design).tolist())
        fits = (self._fitted.get(self._key(cell, fold)) for fold in folds)
        used = [self.ready(cell), *(each.model for each in fits if each)]
        return next((model.stopped for model in used if model and model.stopped), None)

    def _key(self, cell: Cell, fold: int) -> object:
        settings, learners = cell.settings, self._learners(cell.design, fold).tobytes()
        return str(settings.model), settings.seed, settings.embedder, learners, type(cell.task)

    def _fit_job(self, cell: Cell, fold: int) -> partial[Fitted]:
        settings, learners = cell.settings, self._learners(cell.design, fold)
        model = cell.task.predictor(str(settings.model))
        model.embedder = settings.embedder
        return partial(_fit, model, self.split.train, learners, settings.seed)


def _fit(model: Predictor[Any], log: Log, learners: Ints, seed: int) -> Fitted:
    started = perf_counter()
    return Fitted(model.fit(log.of_students(learners), seed), perf_counter() - started)


def model_name(spec: ModelSpec) -> str:
    return spec.name if isinstance(spec, Predictor) else os.fspath(spec)
