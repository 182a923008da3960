"""The nodes of the paper's recipe: an LLM rates and interprets shot by shot, then predicts."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..llm import CallFailed
from ..records import Answer
from .analyse import in_order, records_by_concept
from .check import facts_of, judged, wants_retry
from .checker.facts import Facts
from .checker.faults import judge, level_faults
from .claims import rewrite, write
from .context import Context
from .explain import FOR_LLM, planned_claims, worded
from .forms import Choice, Form
from .predict import llm_prediction, model_prediction
from .state import State, Update
from .types import Claim, outcome


def analyse(state: State, context: Context) -> Update:
    """Equation 4: new levels for the concepts of one more shot."""
    observation, shots, llm = state["observation"], _shots_so_far(state), context.llm.name
    levels = {each.concept: each.level for each in state["knowledge"]}
    if shots:
        view, concepts = context.renderer(), observation.concepts_of(shots[-1].exercise)
        form: Form = {view.concept(name): Choice(("good", "fair", "fail")) for name in concepts}
        with suppress(CallFailed):
            filled = context.ask("analyse", form, **_known_so_far(state))
            levels |= {name: filled[view.concept(name)] for name in concepts}
    found = [
        replace(records, level=levels.get(name, "unknown"), producer=llm)
        for name, records in records_by_concept(observation, shots).items()
    ]
    return {"knowledge": in_order(observation, found, llm)}


def interpret(state: State, context: Context) -> Update:
    """Equation 8. Later shots build on it, so its one retry comes now and not after `check`."""
    shots, values = _shots_so_far(state), _known_so_far(state)
    plans = [Claim("cause", "", shot.number, outcome(shot.correct)) for shot in shots[-1:]]
    rated = [each for each in state["knowledge"] if each.records]
    facts = Facts(replace(state["observation"], answers=shots), rated, language=context.language)
    drafts = [judge(each, facts, plans[0]) for each in write(context, "interpret", values, plans)]
    final = [judge(each, facts, plans[0]) for each in rewrite(context, "interpret", values, drafts)]
    return {"interpretations": state["interpretations"] + final}


def predict(state: State, context: Context) -> Update:
    own = model_prediction(state, context)  # a baseline's, which only gives the form its shape
    return {"prediction": llm_prediction(context, own, _all_levels(state))}


def explain(state: State, context: Context) -> Update:
    values = _all_levels(state)
    if state["retrying"]:
        return {"explanation": rewrite(context, "explain", values, state["explanation"])}
    plans = [p for p in planned_claims(state, context) if p.topic in (*FOR_LLM, "prediction")]
    return {"explanation": worded(context, plans, values)}


def check(state: State, context: Context) -> Update:
    """A faulty sentence gets one retry, and is then shown with its faults, as is a faulty level."""
    facts = facts_of(state, state["knowledge"], context.language)
    claims = judged(state["explanation"], facts, context)
    if wants_retry(state, claims):
        return {"explanation": claims, "retrying": True}
    faults = {each.concept: level_faults(each) for each in facts.knowledge}
    return {
        "explanation": [claim.with_faults(faults.get(claim.concept or "", ())) for claim in claims],
        "retrying": False,
        "knowledge": [replace(each, faults=faults[each.concept]) for each in facts.knowledge],
    }


def _shots_so_far(state: State) -> list[Answer]:
    """Those already interpreted, and the one now being looked at."""
    return state["observation"].shots[: len(state["interpretations"]) + 1]


def _known_so_far(state: State) -> dict[str, Any]:
    """Placeholders with no target in them, so traces with the same first shots share calls."""
    rated = sorted((s for s in state["knowledge"] if s.records), key=lambda s: s.concept)
    return {
        "shots": lambda view: view.shots(_shots_so_far(state)),
        "knowledge": lambda view: view.knowledge(rated, counts=False),
    }


def _all_levels(state: State) -> dict[str, Any]:
    return {"knowledge": lambda view: view.knowledge(state["knowledge"], counts=False)}
