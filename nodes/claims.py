"""Having the LLM write claims, first time or again after the check."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..llm import CallFailed
from .context import Context
from .forms import Choice, Form, Writing
from .llm_call import reply_format
from .rendering import Renderer
from .types import Claim

CAUSES = {"right": ("mastery", "guess"), "wrong": ("slip", "gap")}


def write(
    context: Context, template: str, values: Mapping[str, Any], plans: list[Claim]
) -> list[Claim]:
    """The LLM's version of each planned claim. Those that it fails to write come back empty."""
    if not plans:
        return []
    view = context.renderer()
    english = context.language.casefold() == "english"
    keys = [f"{plan.topic}_{n}" for n, plan in enumerate(plans, 1)]
    needs = ", ".join(
        view.concept(concept.name) for concept in context.state["observation"].concepts
    )
    form: Form = {
        key: _form(plan, view, needs, english) for key, plan in zip(keys, plans, strict=True)
    }
    named = zip(keys, plans, strict=True)
    faults = [f"{key}: {fault}" for key, plan in named for fault in told_faults(plan, view)]
    try:
        filled = context.ask_with(template, reply_format(form), values, faults)
    except CallFailed:
        filled = None
    claims = []
    for key, plan in zip(keys, plans, strict=True):
        fields = filled[key] if filled else {"sentence": ""}
        for reminder in ("needs", "finding"):  # it is the sentence that must state them
            fields.pop(reminder, None)
        fields = {name: view.restore(v) if isinstance(v, str) else v for name, v in fields.items()}
        claims.append(plan.written(context.llm.name, **fields))
    return claims


def told_faults(claim: Claim, view: Renderer) -> list[str]:
    """A claim's faults, for a prompt. A task words those of a reason, so the mode applies."""
    return [view.finding(fault) if claim.topic == "reason" else fault for fault in claim.faults]


def needs_retry(claim: Claim) -> bool:
    """An empty claim has had its retry already, as an unusable reply."""
    return claim.status == "faulty" and bool(claim.sentence)


def rewrite(
    context: Context, template: str, values: Mapping[str, Any], claims: list[Claim]
) -> list[Claim]:
    """Ask again for the faulty claims alone, naming their faults."""
    faulty = [n for n, claim in enumerate(claims) if needs_retry(claim)]
    again = [replace(claims[n].planned, faults=claims[n].faults) for n in faulty]
    rewritten = dict(zip(faulty, write(context, template, values, again), strict=True))
    return [new if (new := rewritten.get(n)) and new.sentence else c for n, c in enumerate(claims)]


def _form(plan: Claim, view: Renderer, needs: str, english: bool) -> Form:
    """One claim's form: each fact as a choice of one, and a sentence to write."""
    facts = {
        "needs": needs if plan.topic == "concepts" else None,
        "finding": view.finding(plan.basis) if plan.topic == "reason" else None,
        "record": plan.record,
        "concept": plan.concept and view.concept(plan.concept),
        "level": plan.level,
        "outcome": plan.outcome,
    }
    form: Form = {name: Choice((fact,)) for name, fact in facts.items() if fact is not None}
    if plan.topic == "cause":
        form["cause"] = Choice(CAUSES[str(plan.outcome)])
    room = 400 if plan.topic in ("concepts", "reason") else Writing.characters
    return form | {
        "sentence": Writing(room, _opening(plan, view) if english else "", dots="." in needs)
    }


def _opening(plan: Claim, view: Renderer) -> str:
    """How the sentence must start. It asserts nothing, and is safe in a regular expression."""
    concept = view.concept(plan.concept or "")
    return {
        "cause": "The student",
        "concepts": "The next exercise needs",
        "record": f"The student got #{plan.record}",
        "state": f"On {concept}," if re.fullmatch(r"[\w ,'-]{1,80}", concept) else "On",
        "verdict": "The student will probably get it",
    }.get(plan.topic, "")
