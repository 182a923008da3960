"""explain: the prediction in plain language for a teacher, citing records."""

from typing import Any

from .context import Context, built_in
from .findings import ask_again, ask_for_findings
from .reasons import closing_claims, leading_claims
from .state import State, Update
from .tasks import Grounds
from .types import Claim
from .wording import with_articles


@built_in
def explain(state: State, context: Context) -> Update:
    """Give the `explanation`: the facts from templates, and then any findings of an LLM's.

    On the retry, ask again for the findings that failed the check.
    """
    if state["retrying"]:
        return {"explanation": ask_again(context, state["explanation"])}
    facts = stated_facts(state, context)
    findings = ask_for_findings(context) if context.has_llm and facts else []
    return {"explanation": [*facts, *findings]}


def stated_facts(state: State, context: Context) -> list[Claim]:
    """The whole explanation that needs no LLM."""
    if (prediction := state["prediction"]).value is None:
        return []
    grounds = grounds_of(state, context)
    own = [
        claim
        for claim in context.task.explain(grounds)
        if claim.topic != "verdict" and with_articles(claim.sentence) != prediction.summary
    ]
    return [*leading_claims(grounds, context.cohort), *own, *closing_claims(prediction)]


def grounds_of(state: State, context: Context) -> Grounds[Any]:
    prediction, target = state["prediction"], state["target"].exercise
    found = state["observation"], state["knowledge"], context.model, state["supposed"]
    return Grounds(prediction.value, prediction, target, *found)
