"""Tracing every student of a log, as jobs: a fit for each fold, then students in lots."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from ..models import Predictor
from ..nodes import Context
from ..records import Log
from ..records.progress import progress
from . import fits
from .cluster import Workers
from .cluster.portable import portable
from .result import Trace
from .settings import Settings
from .tracer import Id, Tracer

STUDENTS_AT_ONCE = 50


class ClassTracer(Tracer):
    """It pickles as its log, settings and fits, so a worker can build the same tracer."""

    fold_models: dict[int, Predictor[Any]]

    def fit(self, workers: Workers) -> None:
        pipeline, log, self.fold_models = self.pipeline, workers.share(self.log), {}
        workers.share(pipeline.task)
        if pipeline.fitted is not None:
            return
        folds, seed = np.unique(self._folds).tolist(), pipeline.settings.seed
        jobs = [partial(_fit, pipeline.unfitted(), log, self._folds != n, seed) for n in folds]
        fitted = progress(workers.fit(jobs, len(log)), "Fitting", len(folds))
        self.fold_models.update(zip(folds, fitted, strict=True))

    def trace_class(self, workers: Workers, exercise: Id | None) -> Iterator[Trace]:
        """With an LLM the graph runs here, where the key, the budget and the cache are."""
        if self.pipeline.chat or not workers.remote:
            return self.pipeline.run_many(self.class_cases(exercise))
        students, size = self.log.students, STUDENTS_AT_ONCE
        lots = (students[start : start + size] for start in range(0, len(students), size))
        jobs = (partial(_trace, workers.share(self), lot.tolist(), exercise) for lot in lots)
        return map(self.pipeline.stored, chain.from_iterable(workers.map(jobs)))

    def _fit_without(self, fold: int) -> Context:
        cohort = self.log.of_students(self._folds != fold)
        return self.pipeline.context(cohort, self.fold_models.get(fold), self._cohort)

    def __reduce__(self) -> tuple[Any, ...]:
        pipeline = self.pipeline
        settings = portable(pipeline.settings, pipeline.selector, pipeline.fitted)
        return _rebuilt, (self.log, settings, self.fold_models)


def _rebuilt(log: Log, settings: Settings, fitted: dict[int, Predictor[Any]]) -> ClassTracer:
    tracer = ClassTracer(log, **vars(settings))
    tracer.fold_models = fitted
    return tracer


def _fit(blank: Predictor[Any], log: Log, learners: np.ndarray, seed: int) -> Predictor[Any]:
    return fits.fit(blank, log.of_students(learners), seed)


def _trace(tracer: Tracer, students: list[str], exercise: Id | None) -> list[Trace]:
    return list(tracer.pipeline.run_many(tracer.next_case(each, exercise) for each in students))
