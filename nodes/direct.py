"""The nodes of the direct recipe: an LLM predicts and explains from the shots in one reply."""

from dataclasses import replace
from typing import Any

from ..llm import CallFailed
from ..models.base import CORRECT
from .check import checked, facts_of, judged
from .claims import needs_retry, told_faults
from .context import Context
from .forms import Choice, Form, Writing
from .llm_call import reply_format
from .predict import as_llm_prediction, model_prediction
from .state import State, Update
from .types import Claim

_EXPLANATION: Form = {"explanation": Writing(600)}


def predict(state: State, context: Context) -> Update:
    task, target = context.task, state["target"].exercise
    own = model_prediction(state, context).value  # a baseline's, for the form's shape

    def read(filled: dict[str, Any]) -> tuple[Any, str]:
        return task.read(filled, target, own), filled["explanation"]

    wanted = reply_format(task.form(target, own) | _EXPLANATION).then(read)
    try:
        value, words = context.ask_with("direct", wanted, {})
    except CallFailed:
        value, words = None, ""
    prediction = as_llm_prediction(value, context)
    if value is None:
        return {"prediction": prediction, "explanation": []}
    plan = Claim("reason", "")
    if task.outcome == CORRECT:  # the checker knows how a verdict may be worded
        plan = Claim("free", "", outcome=prediction.verdict)
    claim = plan.written(prediction.producer, sentence=context.renderer().restore(words))
    return {"prediction": prediction, "explanation": [claim]}


def check(state: State, context: Context) -> Update:
    """A faulty explanation gets one retry, and is then shown with its faults."""
    claims = judged(state["explanation"], facts_of(state, [], context.language), context)
    return checked(state, claims)


def explain(state: State, context: Context) -> Update:
    """The retry: the same prompt with the faults, and no other guidance."""
    claims = state["explanation"]
    return {"explanation": [_again(c, state, context) if needs_retry(c) else c for c in claims]}


def _again(claim: Claim, state: State, context: Context) -> Claim:
    view = context.renderer()
    summary = view.finding(state["prediction"].summary)
    told = {"outcome": claim.outcome} if claim.outcome else {"prediction": summary}
    form: Form = {key: Choice((fact,)) for key, fact in told.items()}
    try:
        wanted = reply_format(form | _EXPLANATION)
        filled = context.ask_with("direct", wanted, {}, told_faults(claim, view))
    except CallFailed:
        return claim
    sentence = view.restore(filled["explanation"])
    outcome = filled.get("outcome")
    return replace(claim, sentence=sentence, outcome=outcome, status="pending", faults=())
