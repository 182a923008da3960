"""explain: the prediction in plain language for a teacher, citing records."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from . import wording
from .claims import rewrite, write
from .context import Context, built_in
from .interpret import shots_with_earlier_records
from .state import State, Update
from .tasks import Grounds
from .types import Claim

# The factors, the overall tally and other students' results are the evidence model's to report.
FOR_LLM = ("concepts", "record", "state", "verdict", "reason")


@built_in
def explain(state: State, context: Context) -> Update:
    """Give the `explanation`. On the retry, ask again for each sentence that failed the check."""
    observation, target = state["observation"], state["target"].exercise
    values = {"shots": lambda view: view.shots(wording.related(observation, target))}
    if not state["retrying"]:
        return {"explanation": worded(context, planned_claims(state, context), values)}
    shots = shots_with_earlier_records(observation)
    return {
        "interpretations": rewrite(context, "interpret", shots, state["interpretations"]),
        "explanation": rewrite(context, "explain", values, state["explanation"]),
    }


def planned_claims(state: State, context: Context) -> list[Claim]:
    """The claims that a complete explanation makes, in the evidence model's wording."""
    prediction = state["prediction"]
    if prediction.value is None:
        return []
    observation, target = state["observation"], state["target"].exercise
    knowledge = state["knowledge"]
    grounds = Grounds(prediction.value, prediction, target, observation, knowledge, context.model)
    own = map(_with_basis, context.task.explain(grounds))
    return [*wording.background(observation, target, knowledge), *own]


def worded(context: Context, plans: list[Claim], values: Mapping[str, Any]) -> list[Claim]:
    """The plans, with the LLM's wording of those that are for it, if there is an LLM."""
    if not context.has_llm:
        return plans
    written = iter(write(context, "explain", values, [p for p in plans if p.topic in FOR_LLM]))
    return [next(written) if plan.topic in FOR_LLM else plan for plan in plans]


def _with_basis(plan: Claim) -> Claim:
    """An LLM's wording of a reason is checked against the finding, and shown beside it."""
    return replace(plan, basis=plan.basis or plan.sentence) if plan.topic == "reason" else plan
