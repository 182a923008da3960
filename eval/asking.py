"""Predictions that are each a run of the graph: with an LLM, or with a task's own nodes."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from time import perf_counter
from typing import Any

import numpy as np

from ..graph.cluster import Workers
from ..graph.estimate import SAMPLE, Estimate, estimate
from ..graph.pipeline import Pipeline
from ..graph.result import Trace
from ..llm import BudgetSpent
from ..llm.metered import MeteredChat
from ..records.progress import progress
from .bulk import ANSWERS_AT_ONCE
from .cells import Cell
from .parts import Parts
from .predictions import Forecast, Usage
from .split import Batch, Targets
from .stage import Stage

RUNS_AT_ONCE = 250  # in one job


class Asker:
    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self.paid = 0  # calls that no cache answered: all cells share one budget

    def pipeline(self, cell: Cell, repeat: int = 0) -> Pipeline:
        """Its connection may make only the calls that earlier ones left."""
        settings, options = cell.settings, cell.settings.llm_options
        if options.max_calls is not None:
            options = replace(options, max_calls=max(options.max_calls - self.paid, 0))
        if options.temperature:  # at 0, the same prompt isn't worth paying for twice
            options = replace(options, repeat=options.repeat + repeat)
        select, model = self.parts.selector(cell, repeat), self.parts.ready(cell) or settings.model
        chosen = replace(settings, select=select, model=model, llm_options=options)
        return Pipeline(chosen, self.parts.split.test.bank)

    def estimate(self, cell: Cell, targets: Targets) -> Estimate:
        """From cases spread over the first batch, with no call."""
        batch = self._batches(cell, targets)[0]
        spread = np.unique(np.linspace(0, len(batch.index) - 1, SAMPLE).astype(int))
        stage = self._stage(cell, batch)
        cases = list(stage.cases(targets, batch.index[spread]))
        return estimate(stage.pipeline, cases, len(targets))

    def predict(self, cell: Cell, targets: Targets, title: str, workers: Workers) -> Forecast:
        """With an LLM the graph runs here, where the key, the budget and the cache are."""
        forecast, started = Forecast.blank(cell.task, targets, done=False), perf_counter()
        if cell.asks_llm:
            self._ask(cell, forecast, title)
        else:
            batches = self._batches(cell, targets)
            jobs = (job for batch in batches for job in self._jobs(cell, targets, batch, workers))
            values = progress(chain.from_iterable(workers.map(jobs)), title, len(targets))
            order = np.concatenate([batch.index for batch in batches])
            forecast.values[order], forecast.done[:] = cell.task.batch(list(values)), True
        forecast.seconds = perf_counter() - started
        return forecast

    def trace(self, cell: Cell, targets: Targets, index: int, note: str) -> Trace:
        """One target's run of the whole graph, explanation included."""
        one = targets.take(np.array([index]))
        [batch] = self._batches(cell, one)
        stage = self._stage(cell, batch)
        [case] = stage.cases(one, batch.index)
        context = replace(case.context, explain=True, unfinished=True)
        return stage.pipeline.run(replace(case, context=context, note=note))

    def _jobs(
        self, cell: Cell, targets: Targets, batch: Batch, workers: Workers
    ) -> Iterator[Callable[[], list[Any]]]:
        stage = workers.share(self._stage(cell, batch))
        for each in (targets, stage.model, cell.task):
            workers.share(each)
        for start in range(0, len(batch.index), RUNS_AT_ONCE):
            yield partial(Stage.values, stage, targets, batch.index[start : start + RUNS_AT_ONCE])

    def _ask(self, cell: Cell, forecast: Forecast, title: str) -> None:
        targets, forecast.llm_values = forecast.targets, forecast.values.copy()
        forecast.runs = np.full(len(targets), None, object) if cell.settings.store else None
        try:
            for index, trace in progress(self._traces(cell, targets), title, len(targets)):
                _record(forecast, index, trace)
        except BudgetSpent as error:
            limit = cell.settings.llm_options.max_calls
            spent = limit is not None and self.paid >= limit
            forecast.stopped = f"Reached the limit of {limit} calls." if spent else str(error)

    def _traces(self, cell: Cell, targets: Targets) -> Iterator[tuple[int, Trace]]:
        for batch in self._batches(cell, targets):
            stage = self._stage(cell, batch)
            traces = stage.traces(targets, batch.index)
            try:
                yield from zip(batch.index.tolist(), traces, strict=True)
            finally:
                chat = stage.pipeline.chat
                if isinstance(chat, MeteredChat) and chat is not cell.settings.llm:
                    self.paid += chat.calls

    def _batches(self, cell: Cell, targets: Targets) -> list[Batch]:
        return self.parts.split.batches(cell.design, targets, ANSWERS_AT_ONCE)

    def _stage(self, cell: Cell, batch: Batch) -> Stage:
        pipeline, fitted = self.pipeline(cell, batch.repeat), self.parts.fitted(cell, batch.fold)
        return Stage(pipeline, fitted.model, self.parts.split, cell.design, batch.fold)


def _record(forecast: Forecast, index: int, trace: Trace) -> None:
    own, llm = forecast.task.batch([trace.prediction.value, trace.prediction.llm_value])
    forecast.values[index] = own
    if forecast.llm_values is not None:
        forecast.llm_values[index] = llm
    forecast.done[index] = True
    forecast.hindered += bool(trace.failures) and trace.prediction.llm_value is not None
    if forecast.runs is not None:
        forecast.runs[index] = trace.run
    for call in (call for step in trace.steps for call in step.calls):
        served = [call.model] if call.reply else []
        forecast.usage += Usage(1, call.prompt_tokens, call.reply_tokens, served)
