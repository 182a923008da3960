"""For each student: what to practise next, and the explained prediction for the first of those."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...graph import Tracer
from ...graph.commands import WithinBudget
from ...graph.estimate import Approval, ask_approval
from ...graph.state import TraceRequest
from ...graph.tracer import trace_request
from ...models import KnowledgeFilter, Predictor
from ...nodes import Claim, Prediction
from ...nodes.analyse import analyse
from ...nodes.corrections import state_factors
from ...nodes.explain import stated_facts
from ...nodes.influence import with_influences
from ...nodes.observe import observe
from ...nodes.predict import predictions, query_of, with_factors
from ...records import Bank, Log, Queries
from ...utils.progress import progress
from ...utils.translation import in_language
from ..recommender import Recommendation, Recommender
from .ratings import Ratings


@dataclass(frozen=True)
class NextSteps:
    """What one student should practise, with the explained prediction for the first exercise."""

    practice: list[Recommendation]
    prediction: Prediction
    explanation: list[Claim]
    failures: tuple[str, ...] = ()


def without_texts(log: Log) -> Log:
    """The log without its exercises' texts, so that no model fitted on it downloads an embedder."""
    return replace(log, bank=Bank((replace(each, text="") for each in log.bank), log.bank.links))


def next_steps(
    tracer: Tracer,
    filter: KnowledgeFilter,
    now: float | None,
    avoid: list[str],
    ratings: Ratings,
    approve: Approval | None,
) -> tuple[list[NextSteps], str | None]:
    """Each student's next steps, in order, and why the LLM stopped, if its budget ran out.

    Nobody is sent to practise an exercise in `avoid`.
    """
    log = tracer.log
    models = list(map(tracer.model_for, log.students))
    recommender = Recommender(log, None, now, avoid, filter)
    practice, requests = list[list[Recommendation]](), list[TraceRequest]()
    for student, model in zip(progress(log.students, "Choosing practice"), models, strict=True):
        recommender.model = model
        first, *others = recommender.recommend(student)
        practice.append([first, *(each for each in others if not each.full_marks)])
        rate = list(map(str, ratings.get(student, ())))
        requests.append(trace_request(student, first.exercise.id, now=now, rate=rate))
    ask_approval(approve, tracer, requests)
    traces = WithinBudget(tracer.run_many(requests) if tracer.chat else ())
    found = [
        NextSteps(own, each.prediction, each.claims, (*each.failures,))
        for each, own in zip(progress(traces, "Explaining", len(requests)), practice, strict=False)
    ]
    predicted = _predictions(tracer, models, [own[0].exercise.id for own in practice])
    found += [
        NextSteps(practice[s], *_from_templates(tracer, requests[s], predicted[s]))
        for s in progress(range(len(found), len(requests)), "Explaining")
    ]
    return found, traces.stopped


def _predictions(
    tracer: Tracer, models: list[Predictor], targets: list[str]
) -> dict[int, Prediction]:
    """By student, from one call of each model."""
    log, found = tracer.log, dict[int, Prediction]()
    codes = np.array([log.bank.codes[each] for each in targets], log.exercise.dtype)
    queries = Queries.at_ends(log, np.arange(len(codes)), codes)
    for model in set(models):
        own = np.flatnonzero([each is model for each in models])
        with in_language(tracer.settings.language):
            made = predictions(tracer.task, model, queries.take(own))
        found.update(zip(own.tolist(), made, strict=True))
    return found


def _from_templates(
    tracer: Tracer, request: TraceRequest, prediction: Prediction
) -> tuple[Prediction, list[Claim]]:
    """What explain says with no LLM, around a prediction that was made in bulk."""
    context = tracer.context(tracer.first_state(request), bulk=True)
    state: Any = dict(context.state)
    for node in (observe, analyse):
        state |= node(state, context)
    factors = state_factors(state, context)[1]
    context, target = replace(context, state=state), state["target"].exercise
    with in_language(context.language):
        prediction = with_factors(prediction, factors, target, context.task)
        state["prediction"] = with_influences(prediction, query_of(state), context)
        return state["prediction"], stated_facts(state, context)
