"""explain: the prediction in plain language for a teacher, citing records."""

from dataclasses import replace
from functools import partial

from . import wording
from .claims import needs_retry, rewrite, told_faults, write
from .forms import Choice, Form
from .llm_call import Question, TaskQuestion, renderer
from .predict import FREE_EXPLANATION, evidence_for_target
from .rendering import Renderer
from .state import Context, State, Update
from .tasks import Grounds
from .types import Claim

# The factors, the overall tally and other students' results are the evidence model's to report.
_FOR_LLM = ("concepts", "record", "state", "verdict", "reason")


def explain(state: State, context: Context) -> Update:
    if context.recipe == "direct":  # predict wrote it, so this is its retry
        again = partial(_unguided_again, state, context)
        return {"explanation": [again(c) if needs_retry(c) else c for c in state["explanation"]]}
    question = Question("explain", lambda view: _values(state, context, view))
    if state["retrying"]:
        return {"explanation": rewrite(state, context, question, state["explanation"])}
    plans = _planned(state, context)
    if context.chat is None:
        return {"explanation": plans}
    written = iter(write(state, context, question, [p for p in plans if p.topic in _FOR_LLM]))
    return {"explanation": [next(written) if p.topic in _FOR_LLM else p for p in plans]}


def _planned(state: State, context: Context) -> list[Claim]:
    """The claims that a complete explanation makes, in the evidence model's wording."""
    prediction = state["prediction"]
    if prediction.value is None:
        return []
    observation, target = state["observation"], state["target"].exercise
    knowledge = state["knowledge"]
    grounds = Grounds(prediction.value, prediction, target, observation, knowledge, context.model)
    own = map(_with_basis, context.task.explain(grounds))
    plans = [*wording.background(observation, target, knowledge), *own]
    kept = (*_FOR_LLM, "prediction")
    return [plan for plan in plans if context.recipe == "grounded" or plan.topic in kept]


def _with_basis(plan: Claim) -> Claim:
    """An LLM's wording of a reason is checked against the finding, and shown beside it."""
    return replace(plan, basis=plan.basis or plan.sentence) if plan.topic == "reason" else plan


def _unguided_again(state: State, context: Context, claim: Claim) -> Claim:
    """The direct recipe's retry: its own prompt with the faults, and no other guidance."""
    values, view = partial(evidence_for_target, state, context), renderer(state, context)
    summary = view.finding(state["prediction"].summary)
    told = {"outcome": claim.outcome} if claim.outcome else {"prediction": summary}
    form: Form = {key: Choice((fact,)) for key, fact in told.items()}
    asking = TaskQuestion(state, context, Question("direct", values, told_faults(claim, view)))
    filled = asking.form(form | {"explanation": FREE_EXPLANATION}, dict)
    if filled is None:
        return claim
    sentence = view.restore(filled["explanation"])
    outcome = filled.get("outcome")
    return replace(claim, sentence=sentence, outcome=outcome, status="pending", faults=())


def _values(state: State, context: Context, view: Renderer) -> dict[str, str]:
    values, prediction = evidence_for_target(state, context, view), state["prediction"]
    summary = " ".join(view.finding(prediction.summary).split())
    values["prediction"] = summary[:1].lower() + summary[1:].removesuffix(".")
    if context.recipe == "grounded":
        values["shots"] = view.shots(
            wording.related(state["observation"], state["target"].exercise)
        )
    return values
