"""predict: the chance of a right answer, and what moved it."""

from dataclasses import replace

from ..models import FACTORS, Predictor
from ..models.blend import blend, llm_weight, log_odds
from ..records import Queries
from .asking import Question, ask_form, ask_probability, renderer
from .findings import EVIDENCE, Claim, Factor, Prediction, outcome
from .forms import Choice, Form, Writing
from .rendering import Renderer
from .state import Context, State, Update

FREE_EXPLANATION = Writing(600)
_DIRECT: Form = {
    "outcome": Choice(("right", "wrong")),
    "percent_sure": Choice((55, 65, 75, 85, 95)),
    "explanation": FREE_EXPLANATION,
}


def predict(state: State, context: Context) -> Update:
    if context.recipe == "direct":
        return _predict_and_explain(state, context)
    question = Question("predict", lambda view: evidence_for_target(state, context, view))
    if context.recipe == "paper":
        probability = ask_probability(state, context, question)
        return {
            "prediction": Prediction(probability, context.llm.name, llm_probability=probability)
        }
    prediction = _from_model(state, context)
    if context.chat:
        prediction = _blended(prediction, ask_probability(state, context, question), context)
    return {"prediction": prediction}


def evidence_for_target(state: State, context: Context, view: Renderer) -> dict[str, str]:
    """What the LLM may go on. The model's probability is not part of it."""
    observation = state["observation"]
    values = {
        "shots": view.shots(observation.shots),
        "target": view.exercise(state["target"].exercise),
        "others": view.others(observation),
    }
    if context.recipe == "grounded":
        needed = state["knowledge"][: len(observation.concepts)]
        values["knowledge"] = view.knowledge(needed, counts=True)
    elif context.recipe == "paper":
        readings = (claim for claim in state["interpretations"] if claim.sentence)
        values["knowledge"] = view.knowledge(state["knowledge"], counts=False)
        values["interpretations"] = view.interpretations(readings)
    return values


def _from_model(state: State, context: Context) -> Prediction:
    query = Queries.after(state["observation"].log, state["target"])
    return predictions(context.model, query, context.explain)[0]


def predictions(model: Predictor, queries: Queries, explained: bool = True) -> list[Prediction]:
    """A model's own prediction for each query."""
    effects = (model.factors(queries) if explained else None) or {}
    producer = EVIDENCE if model.name == "evidence" else f"{model.name} model"
    found = []
    for query, probability in enumerate(model.predict(queries).tolist()):
        factors = [Factor(k, FACTORS.get(k, k), float(v[query])) for k, v in effects.items()]
        found.append(Prediction(probability, producer, _ranked(factors or None), probability))
    return found


def _blended(own: Prediction, llm: float | None, context: Context) -> Prediction:
    weight = llm_weight(context.model, context.llm.name)
    if llm is None or not weight or own.probability is None:
        return replace(own, llm_probability=llm, llm_weight=weight)
    probability = float(blend(own.probability, llm, weight))
    shift = float(log_odds(probability) - log_odds(own.probability))
    factors = own.factors and [*own.factors, Factor("llm", "the LLM's judgement", shift)]
    producer = f"{own.producer} blended with {context.llm.name}"
    return Prediction(probability, producer, _ranked(factors), own.probability, llm, weight)


def _ranked(factors: list[Factor] | None) -> list[Factor] | None:
    return factors and sorted(factors, key=lambda factor: -abs(factor.effect))


def _predict_and_explain(state: State, context: Context) -> Update:
    question = Question("direct", lambda view: evidence_for_target(state, context, view))
    filled, name = ask_form(state, context, question, _DIRECT), context.llm.name
    if filled is None:
        return {"prediction": Prediction(None, name), "explanation": []}
    right = filled["outcome"] == "right"
    probability = (filled["percent_sure"] if right else 100 - filled["percent_sure"]) / 100
    sentence = renderer(state, context).restore(filled["explanation"])
    claim = Claim("free", sentence, outcome=outcome(right), producer=name, status="pending")
    prediction = Prediction(probability, name, llm_probability=probability)
    return {"prediction": prediction, "explanation": [claim]}
