"""For each student: what to practise next, and the explained prediction for the first of those."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from ...graph.commands import WithinBudget, run_approved
from ...graph.estimate import Approval
from ...graph.pipeline import Case, Pipeline
from ...models import Predictor
from ...nodes import Claim, Prediction, State
from ...nodes.analyse import analyse
from ...nodes.explain import explain
from ...nodes.observe import observe
from ...nodes.predict import predictions
from ...nodes.tasks import RightOrWrong
from ...records import Bank, Log, Queries, Target
from ...records.progress import progress
from ...retrieval import Cohort
from ..mastery_filter import ClassMasteryFilter
from ..recommender import Recommendation, Recommender


@dataclass(frozen=True)
class NextSteps:
    """What one student should practise, with the explained prediction for the first exercise.

    `interpretations` are an LLM's, of the student's answers. With no LLM there are none.
    """

    practice: list[Recommendation]
    prediction: Prediction
    explanation: list[Claim]
    interpretations: tuple[Claim, ...] = ()
    failures: tuple[str, ...] = ()


def without_texts(log: Log) -> Log:
    """The log without its exercises' texts, so that no model fitted on it downloads an embedder."""
    return replace(log, bank=Bank((replace(each, text="") for each in log.bank), log.bank.links))


def next_steps(
    log: Log,
    pipeline: Pipeline,
    tracker: ClassMasteryFilter,
    models: list[Predictor],
    avoid: list[str],
    approve: Approval | None,
) -> tuple[list[NextSteps], str | None]:
    """Each student's next steps, in order, and why the LLM stopped, if its budget ran out.

    `models` has a model for each student. The exercises to `avoid` are a last resort.
    Where no LLM wrote an explanation, templates do.
    """
    cohort = Cohort(log)
    context = replace(pipeline.context(log, models[0], cohort), filter=tracker)
    recommenders = {model: Recommender(log, model, avoid=avoid) for model in set(models)}
    practice, cases = list[list[Recommendation]](), list[Case]()
    for code, model in enumerate(progress(models, "Choosing practice")):
        first, *others = recommenders[model].recommend(log.students[code])
        practice.append([first, *(each for each in others if not each.full_marks)])
        own = replace(context, model=model, cohort=cohort.without(code))
        cases.append(Case(log.of_students([code]), Target(first.exercise), own))
    traces = WithinBudget(
        run_approved(pipeline, cases if pipeline.chat else [], len(cases), approve)
    )
    written = list(progress(traces, "Explaining", len(cases))) if pipeline.chat else []
    found = [
        NextSteps(
            own, trace.prediction, trace.claims, (*trace.interpretations,), (*trace.failures,)
        )
        for own, trace in zip(practice, written, strict=False)
    ]
    predicted = _predictions(log, cases)
    found += [
        NextSteps(practice[s], predicted[s], _from_templates(cases[s], predicted[s]))
        for s in progress(range(len(found), len(cases)), "Explaining")
    ]
    return found, traces.stopped


def _predictions(log: Log, cases: list[Case]) -> dict[int, Prediction]:
    """By student, from one call of each model."""
    targets = np.array([log.bank.codes[c.target.exercise.id] for c in cases], log.exercise.dtype)
    queries = Queries(log, np.arange(len(cases)), log.lengths, targets, np.full(len(cases), np.nan))
    found: dict[int, Prediction] = {}
    for model in {case.context.model for case in cases}:
        own = np.flatnonzero([case.context.model is model for case in cases])
        found.update(
            zip(own.tolist(), predictions(RightOrWrong(), model, queries.take(own)), strict=True)
        )
    return found


def _from_templates(case: Case, prediction: Prediction) -> list[Claim]:
    """The graph's own nodes, around a prediction that was made in bulk."""
    state, context = {**case.state(), "prediction": prediction}, replace(case.context, chat=None)
    for node in (observe, analyse, explain):
        state |= node(cast(State, state), context)
    return state["explanation"]
