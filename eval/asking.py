"""Predictions that are each a run of the graph: with an LLM, or with a task's own nodes."""

from collections.abc import Iterator
from dataclasses import replace
from time import perf_counter

import numpy as np

from ..graph.estimate import SAMPLE, Estimate, estimate
from ..graph.pipeline import Case, Pipeline
from ..graph.result import Trace
from ..llm import BudgetSpent
from ..llm.metered import MeteredChat
from ..records.progress import progress
from .bulk import ANSWERS_AT_ONCE
from .cells import Cell
from .forecast import Forecast, Usage
from .parts import Parts
from .split import Batch
from .targets import Targets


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
        batch, pipeline = self._batches(cell, targets)[0], self.pipeline(cell)
        spread = np.unique(np.linspace(0, len(batch.index) - 1, SAMPLE).astype(int))
        sample = replace(batch, index=batch.index[spread])
        return estimate(pipeline, list(self._cases(cell, pipeline, targets, sample)), len(targets))

    def predict(self, cell: Cell, targets: Targets, title: str) -> Forecast:
        forecast, started = Forecast.blank(cell.task, targets, done=False), perf_counter()
        forecast.llm_values = forecast.values.copy() if cell.asks_llm else None
        forecast.runs = np.full(len(targets), None, object) if cell.settings.store else None
        try:
            for index, trace in progress(self._traces(cell, targets), title, len(targets)):
                _record(forecast, index, trace)
        except BudgetSpent as error:
            limit = cell.settings.llm_options.max_calls
            spent = limit is not None and self.paid >= limit
            forecast.stopped = f"Reached the limit of {limit} calls." if spent else str(error)
        forecast.seconds = perf_counter() - started
        return forecast

    def _traces(self, cell: Cell, targets: Targets) -> Iterator[tuple[int, Trace]]:
        for batch in self._batches(cell, targets):
            pipeline = self.pipeline(cell, batch.repeat)
            traces = pipeline.run_many(self._cases(cell, pipeline, targets, batch))
            try:
                yield from zip(batch.index.tolist(), traces, strict=True)
            finally:
                chat = pipeline.chat
                if isinstance(chat, MeteredChat) and chat is not cell.settings.llm:
                    self.paid += chat.calls

    def _batches(self, cell: Cell, targets: Targets) -> list[Batch]:
        return self.parts.split.batches(cell.design, targets, ANSWERS_AT_ONCE)

    def _cases(
        self, cell: Cell, pipeline: Pipeline, targets: Targets, batch: Batch
    ) -> Iterator[Case]:
        cohort = self.parts.split.cohort(cell.design, batch.fold)
        context = pipeline.context(cohort, self.parts.fitted(cell, batch.fold).model)
        context, queries = replace(context, explain=False), targets.queries(batch.index)
        for query in range(len(queries)):
            yield Case(queries.past(query), queries.target(query), context)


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
