"""Asking the LLM for what it alone can add to an explanation: a few findings about the shots."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, Literal

from pydantic import BaseModel, create_model

from ..llm import CallFailed
from ..llm.bounded import bounded_list, bounded_text
from ..models.misconceptions import error_key
from ..records import Answer, Exercise
from .context import Context
from .llm_call import reply_format
from .rendering import Renderer
from .types import CitedAnswer, Claim, Finding

MOST_FINDINGS = 3
_OPTION_WORDS = 4

_CITED = create_model(
    "CitedAnswer",
    number=int,
    outcome=Literal["right", "wrong"],
    response=bounded_text(80),
)
_FINDING = create_model(
    "Finding",
    records=bounded_list(_CITED, 5),
    kind=Literal["misconception", "gap", "slip", "strength"],
    hypothesis=bounded_text(220),
    working=bounded_text(40),
    bearing=bounded_text(160),
    option=bounded_text(40),
    next_step=bounded_text(160),
)
Findings: type[BaseModel] = create_model("Findings", findings=bounded_list(_FINDING, MOST_FINDINGS))


def ask_for_findings(context: Context, faults: Sequence[str] = ()) -> list[Claim]:
    """A claim for each finding, not yet checked. There is none if the call fails."""
    state = context.state
    if not state["observation"].shots:
        return []
    values = {
        "shots": lambda view: view.latest(
            [_shot(s, view, context) for s in state["observation"].shots]
        ),
        "target": lambda view: _target(view, context),
        "factors": lambda view: _factors(context),
    }
    try:
        reply = context.ask_with("findings", reply_format(Findings), values, faults)
    except CallFailed:
        return []
    found = (_finding(each.model_dump(), context.renderer()) for each in reply.findings)
    return [
        Claim("finding", each.hypothesis, producer=context.llm.name, status="pending", finding=each)
        for each in dict.fromkeys(found)
    ]


def ask_again(context: Context, claims: Sequence[Claim]) -> list[Claim]:
    """The claims, with new findings for the faulty ones. The LLM is shown its rejected drafts."""
    rejected = [each for each in claims if each.finding and each.status == "faulty"]
    kept = [each for each in claims if each not in rejected]
    faults = [
        f"{json.dumps(asdict(each.finding), ensure_ascii=False)} was rejected: "
        + "; ".join(each.faults)
        for each in rejected
        if each.finding
    ]
    if not faults:
        return kept
    accepted = [each.finding for each in kept if each.finding]
    said = {(each.kind, frozenset(each.records)) for each in accepted}
    new = [
        each
        for each in ask_for_findings(context, faults)
        if each.finding and (each.finding.kind, frozenset(each.finding.records)) not in said
    ]
    return [*kept, *new[: MOST_FINDINGS - len(accepted)]]


def _finding(fields: dict[str, Any], view: Renderer) -> Finding:
    records = tuple(dict.fromkeys(CitedAnswer(**each) for each in fields.pop("records")))
    if len(fields["option"].split()) > _OPTION_WORDS:  # a sentence, which names no option
        fields["option"] = ""
    finding = Finding(records, **fields)
    texts = ("hypothesis", "bearing", "next_step")
    return replace(finding, **{name: view.restore(fields[name]) for name in texts})


def _shot(shot: Answer, view: Renderer, context: Context) -> str:
    """As the task renders it, with the class's rate and the error that the course names."""
    notes = _class_rate(shot.exercise, context)
    if view.mode == "moderate" and not shot.correct:
        error = error_key(shot.exercise, shot.response)
        notes += [f"named error {view.quote(error)}"] if error else []
    if shot.number in context.state["supposed"]:
        notes.append("only supposed")
    return view.shot(shot) + (f" [{'; '.join(notes)}]" if notes else "")


def _target(view: Renderer, context: Context) -> str:
    target, lines = context.state["target"].exercise, []
    if view.mode == "moderate":
        lines += [f"Its key: {view.quote(target.answer)}"] if target.answer else []
        chosen = context.cohort.wrong_responses(target)
        counts = ", ".join(f"{view.quote(response[:80])} by {count}" for response, count in chosen)
        lines += [f"Other students' wrong responses: {counts}"] if counts else []
        errors = ", ".join(f"{view.quote(a)}: {view.quote(b)}" for a, b in target.misconceptions)
        lines += [f"Its named errors: {errors}"] if errors else []
    rate = "".join(f" [{each}]" for each in _class_rate(target, context))
    return "\n".join([context.task.render_target(target, view) + rate, *lines])


def _class_rate(exercise: Exercise, context: Context) -> list[str]:
    right, tried = context.cohort.tally(exercise)
    if tried:
        return [f"class {right}/{tried}"]
    return [] if exercise.facility is None else [f"expected {exercise.facility:.0%} right"]


def _factors(context: Context) -> str:
    prediction = context.state["prediction"]
    factors = [each for each in prediction.factors or () if abs(each.points) >= 1]
    lines = [
        f"{each.points:{'' if each.name == 'base' else '+'}.0f} {each.description}"
        for each in sorted(factors, key=lambda each: each.name != "base")
    ]
    return "\n".join(lines)
