"""explain: the prediction in plain language for a teacher, citing records."""

from dataclasses import replace
from functools import partial

from . import claims, wording
from .asking import Question, ask_form, renderer
from .findings import Claim
from .forms import Choice, Form
from .predict import FREE_EXPLANATION, evidence_for_target
from .rendering import Renderer
from .state import Context, State, Update

# The factors, the overall tally and other students' results are the evidence model's to report.
_FOR_LLM = ("concepts", "record", "state", "verdict")


def explain(state: State, context: Context) -> Update:
    if context.recipe == "direct":
        return {"explanation": [_unguided_again(state, context)]}
    plans = planned(state, context)
    if context.chat is None:
        return {"explanation": plans}
    question = Question("explain", lambda view: _values(state, context, view))
    if state["retrying"]:
        return {
            "explanation": claims.rewrite(state, context, question, state["explanation"], plans)
        }
    written = iter(
        claims.write(state, context, question, [p for p in plans if p.topic in _FOR_LLM])
    )
    return {"explanation": [next(written) if p.topic in _FOR_LLM else p for p in plans]}


def planned(state: State, context: Context) -> list[Claim]:
    """The claims that a complete explanation makes, in the evidence model's wording."""
    prediction = state["prediction"]
    if prediction.probability is None:
        return []
    if context.recipe == "direct":
        return [Claim("free", "", outcome=prediction.verdict)]
    observation, target = state["observation"], state["target"].exercise
    plans = wording.explanation(observation, target, state["knowledge"], prediction)
    return [plan for plan in plans if context.recipe == "grounded" or plan.topic in _FOR_LLM]


def _unguided_again(state: State, context: Context) -> Claim:
    """The direct recipe's retry: its own prompt with the faults, and no other guidance."""
    [claim] = state["explanation"]
    values = partial(evidence_for_target, state, context)
    form: Form = {"outcome": Choice((str(claim.outcome),)), "explanation": FREE_EXPLANATION}
    filled = ask_form(state, context, Question("direct", values, claim.faults), form)
    if filled is None:
        return claim
    sentence = renderer(state, context).restore(filled["explanation"])
    return replace(claim, sentence=sentence, outcome=filled["outcome"], status="pending", faults=())


def _values(state: State, context: Context, view: Renderer) -> dict[str, str]:
    values, prediction = evidence_for_target(state, context, view), state["prediction"]
    chance = wording.percent(prediction.probability or 0)
    values["prediction"] = (
        f"probably {prediction.verdict}, with a {chance} chance of a right answer"
    )
    if context.recipe == "grounded":
        values["shots"] = view.shots(
            wording.related(state["observation"], state["target"].exercise)
        )
    return values
