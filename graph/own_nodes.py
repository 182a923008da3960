"""Running a task's own nodes, and refusing a result that would be lost or would go unscored."""

import reprlib
from dataclasses import replace
from typing import Any

from ..nodes import Claim, ConceptState, Context, Observation, Prediction, State
from ..nodes.state import Node, Update
from ..nodes.tasks.validation import Expected, list_of, misuse, one
from ..nodes.types import EVIDENCE

_KEYS: dict[str, Expected] = {
    "observation": ("an Observation", one(Observation)),
    "knowledge": ("a list of ConceptStates", list_of(ConceptState)),
    "interpretations": ("a list of Claims", list_of(Claim)),
    "prediction": ("made by context.task.prediction", one(Prediction)),
    "explanation": ("a list of Claims", list_of(Claim)),
    "retrying": ("True or False", one(bool)),
    "extras": ("a dict", one(dict)),
}
_GIVES = {
    "observe": "observation",
    "analyse": "knowledge",
    "interpret": "interpretations",
    "predict": "prediction",
    "explain": "explanation",
}
_OF_THE_LLM = ("model_probability", "llm_probability", "llm_weight", "llm_value", "alone")


def guarded(node: Node, stage: str, replaces: bool) -> Node:
    """`node`, as it runs in place of the built-in `stage`, or after it."""

    def run(state: State, context: Context) -> Update:
        before: dict[str, Any] = dict(state.items())  # which doesn't count as reading them
        if "observation" in before:
            state["past"] = before["observation"].log  # so that --shots holds here too
        update = node(state, context)
        fault = _malformed(update) or _misplaced(update, before, context, stage, replaces)
        if fault:
            raise misuse(node, fault)
        return _completed(update, before, f"{context.task.name} task")

    return run


def _malformed(update: Any) -> str | None:
    if not isinstance(update, dict):
        return "must return a dict of the state's keys, or {}"
    for key, value in update.items():
        if key not in _KEYS:
            return f"can't set {key!r}. Choose from {', '.join(_KEYS)}; put your own under extras"
        if not _KEYS[key][1](value):
            return f"returned {reprlib.repr(value)} as {key!r}, which must be {_KEYS[key][0]}"
    return None


def _misplaced(
    update: Update, before: dict[str, Any], context: Context, stage: str, replaces: bool
) -> str | None:
    if replaces and stage in _GIVES and _GIVES[stage] not in update:
        return f"must return {_GIVES[stage]!r}"
    if update.get("retrying") and before["retrying"] and stage == "check":
        return "asks for a second retry, and a trace has only one"
    if stage == "interpret" and context.recipe == "paper":
        least = min(len(before["interpretations"]) + replaces, len(before["observation"].shots))
        if len(update.get("interpretations", before["interpretations"])) < least:
            return "must add an interpretation each time, as the paper recipe goes shot by shot"
    if (made := update.get("prediction")) is None:
        return None
    if stage != "predict":
        return "can't set the prediction, which is scored as it stands after predict"
    remade = context.task.prediction(made.value, before["target"].exercise, "")
    if made.probability != remade.probability:
        return "must make its prediction with context.task.prediction"
    return None


def _completed(update: Update, before: dict[str, Any], producer: str) -> Update:
    """With the node's own findings signed, and the LLM's prediction kept beside a new one."""
    update = dict(update)
    for key in update.keys() & {"knowledge", "interpretations", "explanation"}:
        signed = (
            each
            if each.producer != EVIDENCE or each in before[key]
            else replace(each, producer=producer)
            for each in update[key]
        )
        update[key] = list(dict.fromkeys(signed))  # on a retry, a node adds its claim again
    if "prediction" in update and "prediction" in before:
        kept = {name: getattr(before["prediction"], name) for name in _OF_THE_LLM}
        update["prediction"] = replace(update["prediction"], **kept)
    return update
