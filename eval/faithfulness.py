"""The deletion test: whether an explanation cites the records that its prediction rests on."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..graph import Trace, Tracer
from ..graph.state import TraceRequest
from ..nodes.influence import changed_histories
from ..nodes.observe import observe
from ..nodes.predict import query_of
from ..nodes.tasks.predictors import predict_chances
from ..utils.arrays import Floats

_ROWS = 500_000  # in the changed histories of one call of the model

# The chance of a right answer without each of some sets of records, given by their numbers.
Deleter = Callable[[Sequence[Collection[int]]], Floats]


class Deletion(NamedTuple):
    """How far the chance moves without the cited records, and without as many of the strongest."""

    cited: float
    strongest: float
    cites_the_strongest: bool


def deletion_test(tracer: Tracer, request: TraceRequest, trace: Trace) -> Deletion | None:
    """Each record is deleted in turn to rank them. None if there is no record, or no chance."""
    if trace.probability is None:
        return None
    records, without = (_by_model if by_model(tracer) else _by_graph)(tracer, request, trace)
    if not records:
        return None
    whole, *singly = without([(), *([number] for number in records)])
    order = np.argsort(-np.abs(whole - np.array(singly)).round(9)[::-1], kind="stable")
    ranked = np.array(records)[::-1][order].tolist()
    cited = set(records).intersection(map(int, re.findall(r"#(\d{1,9})", trace.explanation)))
    moved, most = np.abs(whole - without([cited, ranked[: len(cited)]])).tolist()
    return None if np.isnan(moved + most) else Deletion(moved, most, ranked[0] in cited)


def summarised(tests: Sequence[Deletion]) -> dict[str, Any]:
    """The means over explanations, and the ratio of the two moves."""
    cited, strongest, share = np.mean(tests, axis=0).tolist() if tests else [None] * 3
    return {
        "explanations": len(tests),
        "cited_move": cited,
        "strongest_move": strongest,
        "ratio": cited / strongest if cited is not None and strongest else None,
        "cites_the_strongest": share,
    }


def by_model(tracer: Tracer) -> bool:
    """Whether the model alone gives the probability, so that the graph needn't run again."""
    blended = tracer.chat is not None and tracer.has_llm_weight
    return tracer.settings.uses_model and not (tracer.builder.own_nodes or blended)


def _by_model(tracer: Tracer, request: TraceRequest, _: Trace) -> tuple[list[int], Deleter]:
    context = tracer.context(tracer.first_state(request), bulk=True)
    state: Any = {**context.state, **observe(context.state, context)}
    context, query = replace(context, state=state), query_of(state)
    row_of = {answer.number: row for row, answer in enumerate(state["observation"].answers)}

    def without(sets: Sequence[Collection[int]]) -> Floats:
        rows, step = [[row_of[n] for n in each] for each in sets], _ROWS // len(row_of) + 1
        starts, none_solved = range(0, len(rows), step), [np.zeros(0, int)]
        parts = (changed_histories(query, [rows[n : n + step]], none_solved) for n in starts)
        chances = (predict_chances(context.task, context.model, each) for each in parts)
        return np.concatenate([each[1:] for each in chances])

    return list(row_of), without


def _by_graph(tracer: Tracer, request: TraceRequest, trace: Trace) -> tuple[list[int], Deleter]:
    """The records tested are the shots, and any others that the trace gives an influence."""
    shots = {shot.number for shot in trace.shots}
    sees_all = tracer.settings.uses_model and tracer.settings.shots is None
    past = set(range(1, request.get("at") or 1)) if sees_all else shots
    predictor = tracer.varied(store=False, explain=False)

    def without(sets: Sequence[Collection[int]]) -> Floats:
        requests: Any = [{**request, "only": sorted(past.difference(each))} for each in sets]
        return np.array([each.probability for each in predictor.run_many(requests)], float)

    return sorted(shots | {each.record for each in trace.influences[: len(shots)]}), without
