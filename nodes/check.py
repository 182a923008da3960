"""check: hold what the LLM wrote against the records and the prediction."""

from dataclasses import replace

from .checker.facts import Facts
from .checker.faults import judge, level_faults
from .claims import needs_retry
from .state import Context, Recipe, State, Update
from .types import Claim


def check(state: State, context: Context) -> Update:
    """A fault gets one retry. After that the grounded recipe falls back, and the others show it."""
    if context.chat is None:
        return {}
    facts = facts_of(state, context.recipe, context.language)
    keys = ["explanation", *["interpretations"] * (context.recipe == "grounded")]
    judged = {key: [_judged(claim, facts, context) for claim in state[key]] for key in keys}
    retrying = not state["retrying"] and any(
        needs_retry(c) for part in judged.values() for c in part
    )
    if context.recipe == "grounded" and not retrying:
        judged = {key: list(map(_or_stand_in, judged[key])) for key in keys}
    update: Update = {**judged, "retrying": retrying}
    if context.recipe == "paper" and not retrying:  # a new sentence wouldn't mend a level
        faults = {each.concept: level_faults(each) for each in facts.knowledge}
        update["knowledge"] = [replace(s, faults=faults[s.concept]) for s in facts.knowledge]
        update["explanation"] = [
            _with_faults(claim, faults.get(claim.concept or "", ()))
            for claim in judged["explanation"]
        ]
    return update


def _judged(claim: Claim, facts: Facts, context: Context) -> Claim:
    judged = judge(claim, facts, claim.planned)
    if claim.status != "pending" or judged.status == "faulty":
        return judged
    return _with_faults(judged, tuple(context.task.faults(claim, claim.planned, facts)))


def facts_of(state: State, recipe: Recipe, language: str) -> Facts:
    rated = [] if recipe == "direct" else state["knowledge"]  # that LLM saw no levels
    return Facts(
        state["observation"], rated, state["target"].exercise, state["prediction"], language
    )


def _with_faults(claim: Claim, faults: tuple[str, ...]) -> Claim:
    return replace(claim, status="faulty", faults=claim.faults + faults) if faults else claim


def _or_stand_in(claim: Claim) -> Claim:
    if claim.status != "faulty":
        return claim
    return replace(claim.planned, status="replaced", faults=claim.faults)
