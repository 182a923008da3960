"""check: test what the LLM wrote against the records and the prediction."""

from collections.abc import Sequence
from dataclasses import replace

from .checker.facts import Facts
from .checker.faults import judge
from .claims import needs_retry
from .context import Context, built_in
from .state import State, Update
from .types import Claim, ConceptState


@built_in
def check(state: State, context: Context) -> Update:
    """Judge each of the LLM's sentences. A faulty one gets one retry, and then a template's."""
    if not context.has_llm:
        return {}
    facts = facts_of(state, state["knowledge"], context.language)
    explanation = judged(state["explanation"], facts, context)
    interpretations = judged(state["interpretations"], facts, context)
    retrying = wants_retry(state, [*explanation, *interpretations])
    if not retrying:
        explanation = list(map(_or_template, explanation))
        interpretations = list(map(_or_template, interpretations))
    return {"explanation": explanation, "interpretations": interpretations, "retrying": retrying}


def facts_of(state: State, knowledge: Sequence[ConceptState], language: str) -> Facts:
    """`knowledge` is the part of the knowledge state that the LLM was shown."""
    target = state["target"].exercise
    return Facts(state["observation"], knowledge, target, state["prediction"], language)


def judged(claims: Sequence[Claim], facts: Facts, context: Context) -> list[Claim]:
    """The claims with their status and faults, by the checker's rules and then the task's."""
    found = []
    for claim in claims:
        result = judge(claim, facts, claim.planned)
        if claim.status == "pending" and result.status != "faulty":
            result = result.with_faults(tuple(context.task.faults(claim, claim.planned, facts)))
        found.append(result)
    return found


def wants_retry(state: State, claims: Sequence[Claim]) -> bool:
    return not state["retrying"] and any(map(needs_retry, claims))


def _or_template(claim: Claim) -> Claim:
    if claim.status != "faulty":
        return claim
    return replace(claim.planned, status="replaced", faults=claim.faults)
