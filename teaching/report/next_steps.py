"""For each student: what to practise next, and the explained prediction for the first of those."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...graph import Tracer
from ...graph.commands import WithinBudget
from ...graph.estimate import Approval, ask_approval
from ...graph.request import trace_request
from ...models import KnowledgeFilter, Predictor
from ...nodes import Claim, Context, Prediction
from ...nodes.analyse import knowledge_from
from ...nodes.corrections import state_factors
from ...nodes.explain import stated_facts
from ...nodes.influence import with_influences
from ...nodes.predict import predictions, with_factors
from ...nodes.types import Observation
from ...records import Bank, Exercise, Log, Queries, Target
from ...utils.progress import progress
from ...utils.translation import in_language
from ..ratings import Ratings
from ..recommender import Recommendation, Recommender

_BATCH = 1_000  # answers, of the students who share one call of their model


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
    state: pd.DataFrame,
    now: float | None,
    avoid: list[str],
    ratings: Ratings,
    approve: Approval | None,
) -> tuple[list[NextSteps], str | None]:
    """Each student's next steps, in order, and why the LLM stopped, if its budget ran out.

    `state` is the filter's, before any ratings. Nobody is sent to practise an exercise in `avoid`.
    """
    log, found = tracer.log, dict[str, NextSteps]()
    recommender = Recommender(log, None, now, avoid, filter, ratings)
    explainer = _TemplateExplainer(tracer, state, now, ratings)
    for model, some in progress(list(_batches(tracer)), "Choosing practice"):
        practice = [
            [first, *(each for each in others if not each.full_marks)]
            for first, *others in recommender.recommend_each(some, model)
        ]
        explained = explainer.explain(model, some, [own[0].exercise for own in practice])
        for student, own, explanation in zip(some.students, practice, explained, strict=True):
            found[student] = NextSteps(own, *explanation)
    requests = [
        trace_request(
            s, found[s].practice[0].exercise.id, now=now, rate=map(str, ratings.get(s, ()))
        )
        for s in log.students
    ]
    ask_approval(approve, tracer, requests)
    traces = WithinBudget(tracer.run_many(requests) if tracer.chat else ())
    for each in progress(traces, "Explaining", len(requests)):
        own = found[each.student].practice
        found[each.student] = NextSteps(own, each.prediction, each.claims, (*each.failures,))
    return [found[student] for student in log.students], traces.stopped


def _batches(tracer: Tracer) -> Iterator[tuple[Predictor, Log]]:
    """Each model, with a few of its students at a time."""
    log, by_model = tracer.log, defaultdict[Predictor, list[int]](list)
    for code, student in enumerate(log.students):
        by_model[tracer.model_for(student)].append(code)
    for model, codes in by_model.items():
        batch = np.cumsum(log.lengths[codes]) // _BATCH
        for some in np.split(codes, np.flatnonzero(np.diff(batch)) + 1):
            yield model, log.of_students(some)


class _TemplateExplainer:
    """Gives what a trace with no LLM would predict and say, for several students at once."""

    def __init__(
        self, tracer: Tracer, state: pd.DataFrame, now: float | None, ratings: Ratings
    ) -> None:
        self._tracer, self._now, self._ratings = tracer, now, ratings
        self._columns = {str(name): column.to_numpy() for name, column in state.items()}
        self._rows = state.groupby("student", sort=False).indices

    def explain(
        self, model: Predictor, students: Log, targets: Sequence[Exercise]
    ) -> list[tuple[Prediction, list[Claim]]]:
        task = self._tracer.task
        codes = np.array([students.bank.codes[each.id] for each in targets])
        queries = Queries.at_ends(students, np.arange(len(targets)), codes)
        with in_language(self._tracer.settings.language):
            contexts = [self._context(students.of_students([s]), t) for s, t in enumerate(targets)]
            moved = [
                with_factors(own, state_factors(context.state, context)[1], target, task)
                for own, context, target in zip(
                    predictions(task, model, queries), contexts, targets, strict=True
                )
            ]
            return [
                (own, stated_facts({**context.state, "prediction": own}, context))
                for own, context in zip(
                    with_influences(moved, queries, contexts), contexts, strict=True
                )
            ]

    def _context(self, past: Log, target: Exercise) -> Context:
        """The predict node's context, with no shots and knowledge of the target's concepts only."""
        student, concepts = str(past.students[0]), past.bank.concepts_of(target)
        context = self._tracer.context({"student": student, "earlier": len(past)}, bulk=True)
        others = context.cohort.tally(target)
        state: Any = {
            "target": Target(target, number=len(past) + 1),
            "observation": Observation([], [], others, [], concepts, past.answers(), past),
            "ratings": self._ratings.get(student, ()),
            "supposed": [],
            "today": self._now,
        }
        own, needed = self._rows[student], {each.name for each in concepts}
        rows = (
            {name: column[row] for name, column in self._columns.items()}
            for row, concept in zip(own, self._columns["concept"][own], strict=True)
            if concept in needed
        )
        state["knowledge"] = knowledge_from(rows, state, context)
        return replace(context, state=state)
