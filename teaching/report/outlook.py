"""For each student: what to practise next, and the explained prediction for the first of those."""

from collections.abc import Iterator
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
from ...records import Bank, Log, Queries, Target
from ...records.progress import progress
from ...retrieval import Cohort
from ..classwork import credit
from ..mastery import ClassFilter
from ..recommend import Recommendation, Recommender


@dataclass(frozen=True)
class Outlook:
    """`readings` are the interpretations from a run of the graph, which only an LLM needs."""

    practice: list[Recommendation]
    prediction: Prediction
    explanation: list[Claim]
    readings: tuple[Claim, ...] = ()
    failures: tuple[str, ...] = ()


def wordless(log: Log) -> Log:
    """A model fitted on this has no text to embed, so it downloads nothing."""
    return replace(log, bank=Bank((replace(each, text="") for each in log.bank), log.bank.links))


def outlooks(
    log: Log,
    pipeline: Pipeline,
    tracker: ClassFilter,
    doubted: list[str],
    approve: Approval | None,
) -> tuple[list[Outlook], str | None]:
    """In the log's order; and, if the LLM's budget ran out, why the rest have templates' wording.

    Every target lies after the whole log, so one fit on the whole class sees no answer to it.
    Nobody is sent to practise a `doubted` exercise.
    """
    model = pipeline.model(wordless(log))
    context, cohort = replace(pipeline.context(log, model), filter=tracker), Cohort(log)
    recommender = Recommender(log, model)
    exclude = doubted if 0 < len(doubted) < len(log.bank) else None
    practice = [
        _practice(recommender, each, exclude)
        for each in progress(log.students, "Choosing practice")
    ]
    cases = [
        Case(
            log.of_students([s]),
            Target(own[0].exercise),
            replace(context, cohort=cohort.without(s)),
        )
        for s, own in enumerate(practice)
    ]
    traces = WithinBudget(
        run_approved(pipeline, cases if pipeline.chat else [], len(cases), approve)
    )
    written = list(progress(traces, "Explaining", len(cases))) if pipeline.chat else []
    found = [
        Outlook(own, trace.prediction, trace.claims, (*trace.interpretations,), (*trace.failures,))
        for own, trace in zip(practice, written, strict=False)
    ]
    rest = _from_templates(log, model, cases[len(found) :])
    found += [Outlook(own, *parts) for own, parts in zip(practice[len(found) :], rest, strict=True)]
    return found, traces.stopped


def _practice(
    recommender: Recommender, student: str, exclude: list[str] | None
) -> list[Recommendation]:
    """Less what the student last got full marks on, unless that is all there is."""
    log, found = recommender.log, recommender.recommend(student, exclude=exclude)
    own = log.of_students([log.student_code(student)])
    latest = dict(zip(own.exercise.tolist(), credit(own).tolist(), strict=True))
    return [r for r in found if latest.get(log.bank.codes[r.exercise.id], 0) < 1] or found[:1]


def _from_templates(
    log: Log, model: Predictor, cases: list[Case]
) -> Iterator[tuple[Prediction, list[Claim]]]:
    """For the log's last students: the graph's own nodes, around one bulk prediction."""
    student = np.arange(len(log.students) - len(cases), len(log.students))
    targets = np.array(
        [log.bank.codes[case.target.exercise.id] for case in cases], log.exercise.dtype
    )
    queries = Queries(log, student, log.lengths[student], targets, np.full(len(cases), np.nan))
    for case, prediction in zip(cases, predictions(model, queries), strict=True):
        state, context = (
            {**case.state(), "prediction": prediction},
            replace(case.context, chat=None),
        )
        for node in (observe, analyse, explain):
            state |= node(cast(State, state), context)
        yield prediction, state["explanation"]
