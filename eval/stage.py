"""The graph, set up to predict the targets of one fold."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ..graph.cluster.portable import portable
from ..graph.pipeline import Case, Pipeline
from ..graph.result import Trace
from ..graph.settings import Settings
from ..models import Predictor
from ..nodes import Context
from ..records.arrays import Ints
from .design import Design
from .split import Split, Targets


@dataclass(eq=False)
class Stage:
    """It pickles without its LLM, as what a worker needs to set up the same graph."""

    pipeline: Pipeline
    model: Predictor[Any]
    split: Split
    design: Design
    fold: int

    def cases(self, targets: Targets, index: Ints) -> Iterator[Case]:
        queries = targets.queries(index)
        for query in range(len(queries)):
            yield Case(queries.past(query), queries.target(query), self._context)

    def traces(self, targets: Targets, index: Ints) -> Iterator[Trace]:
        return self.pipeline.run_many(self.cases(targets, index))

    def values(self, targets: Targets, index: Ints) -> list[Any]:
        return [trace.prediction.value for trace in self.traces(targets, index)]

    @cached_property
    def _context(self) -> Context:
        context = self.pipeline.context(self.split.cohort(self.design, self.fold), self.model)
        return replace(context, explain=False)

    def __reduce__(self) -> tuple[Any, ...]:
        settings = portable(self.pipeline.settings, self.pipeline.selector, self.model)
        return _rebuilt, (settings, self.model, self.split, self.design, self.fold)


def _rebuilt(settings: Settings, model: Predictor[Any], split: Split, *fold: Any) -> Stage:
    return Stage(Pipeline(settings, split.test.bank), model, split, *fold)
