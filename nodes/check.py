"""check: test what the LLM wrote against the records and the prediction."""

from collections.abc import Sequence

from .checker.facts import Facts
from .checker.faults import judge
from .checker.findings import judge_finding
from .claims import needs_retry
from .context import Context, built_in
from .state import State, Update
from .types import Claim, ConceptState


@built_in
def check(state: State, context: Context) -> Update:
    """Judge each of the LLM's findings. A faulty one gets one retry, and is then left out."""
    if not context.has_llm:
        return {}
    facts = facts_of(state, state["knowledge"], context.language)
    update = checked(state, judged(state["explanation"], facts, context))
    if update["retrying"]:
        return update
    faulty = [each for each in update["explanation"] if each.status == "faulty"]
    kept = [each for each in update["explanation"] if each not in faulty]
    return update | {"explanation": kept, "rejected": state["rejected"] + faulty}


def facts_of(state: State, knowledge: Sequence[ConceptState], language: str) -> Facts:
    """`knowledge` is the part of the knowledge state that the LLM was shown."""
    target = state["target"].exercise
    return Facts(state["observation"], knowledge, target, state["prediction"], language)


def judged(claims: Sequence[Claim], facts: Facts, context: Context) -> list[Claim]:
    """The claims with their status and faults, by the checker's rules and then the task's."""
    found = []
    for claim in claims:
        if claim.finding:
            result = judge_finding(claim, facts, _shows_responses(facts, context))
        else:
            result = judge(claim, facts, claim.planned)
        if claim.status == "pending" and result.status != "faulty":
            result = result.with_faults(tuple(context.task.faults(claim, claim.planned, facts)))
        found.append(result)
    return found


def checked(state: State, claims: list[Claim]) -> Update:
    """The update for judged claims. Faulty ones get the one retry, and are kept as `rejected`."""
    drafts = [] if state["retrying"] else list(filter(needs_retry, claims))
    rejected = {"rejected": state["rejected"] + drafts} if drafts else {}
    return {"explanation": claims, "retrying": bool(drafts), **rejected}


def _shows_responses(facts: Facts, context: Context) -> bool:
    """Whether the mode, or the task's way of rendering a record, shows the LLM the responses."""
    observation = facts.observation
    pairs = zip(observation.shots, observation.rendered, strict=False)
    quote = context.renderer().quote
    return context.mode == "moderate" or any(
        shot.response and (shot.verdicts or quote(shot.response) in line) for shot, line in pairs
    )
