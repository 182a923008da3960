"""The nodes of the paper's recipe: an LLM rates and interprets shot by shot, then predicts."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..llm import CallFailed
from ..records import Answer
from .analyse import in_order, records_by_concept
from .check import checked, facts_of, judged
from .checker.facts import Facts
from .checker.faults import judge, level_faults
from .claims import needs_retry, rewrite, write
from .context import Context
from .explain import grounds_of
from .forms import Choice, Form
from .paper_plans import FOR_LLM, planned_claims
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
        for name, records in records_by_concept(replace(observation, answers=shots)).items()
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
    update = {"interpretations": state["interpretations"] + final}
    if rejected := list(filter(needs_retry, drafts)):
        update["rejected"] = state["rejected"] + rejected
    return update


def predict(state: State, context: Context) -> Update:
    own = model_prediction(state, context)  # a baseline's, which only gives the form its shape
    return {"prediction": llm_prediction(context, own, _all_levels(state))}


def explain(state: State, context: Context) -> Update:
    values = _all_levels(state)
    if state["retrying"]:
        return {"explanation": rewrite(context, "explain", values, state["explanation"])}
    if state["prediction"].value is None:
        return {"explanation": []}
    plans = planned_claims(grounds_of(state, context), context.task)
    written = iter(write(context, "explain", values, [p for p in plans if p.topic in FOR_LLM]))
    return {"explanation": [next(written) if plan.topic in FOR_LLM else plan for plan in plans]}


def check(state: State, context: Context) -> Update:
    """A faulty sentence gets one retry, and is then shown with its faults, as is a faulty level."""
    facts = facts_of(state, state["knowledge"], context.language)
    claims = judged(state["explanation"], facts, context)
    if (update := checked(state, claims))["retrying"]:
        return update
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
